"""Graph nodes. A graph is written under a new id, published last, and never changed."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from textkin_graphstore import members
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import listing_pages
from textkin_graphstore.members import delete_nodes
from textkin_schema.arrays import Ints
from textkin_schema.errors import TextkinError
from textkin_schema.keys import uid
from textkin_schema.records.reports import GraphInfo

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BEGIN = """
MERGE (g:Textkin {uid: $uid})
SET g:Graph, g.id = $id, g.project = $project, g.job = $job, g.published = false,
    g.created = datetime()
"""
_PUBLISH = """
MATCH (g:Textkin {uid: $uid}) WHERE g.deleting IS NULL
SET g.published = true, g.fingerprint = $fingerprint, g.info = $info
RETURN g.id
"""
_BEING_BUILT = (
    "MATCH (g:Textkin {uid: $uid, published: false}) WHERE g.deleting IS NULL RETURN g.id"
)
# Finding a graph and holding it are one write, so that it cannot be pruned in between.
_HOLD = """
MATCH (g:Graph:Textkin {project: $project, fingerprint: $fingerprint, published: true})
WITH g ORDER BY g.created DESC LIMIT 1
SET g.job = g.job
WITH g WHERE g.published
MATCH (j:Job:Textkin {id: $job})
SET j.holds = g.id
RETURN g.info AS info
"""
_LIST = """
MATCH (g:Graph:Textkin {project: $project})
RETURN g.id AS id, g.published AS published,
       EXISTS { MATCH (j:Job:Textkin) WHERE j.state IN ['queued', 'running']
                AND (j.holds = g.id OR j.id = g.job) } AS held,
       EXISTS { (g)<-[:TRAINED_ON]-(:Textkin) } AS used
ORDER BY g.created DESC
"""
_WITHDRAW = """
MATCH (g:Textkin {uid: $uid})
SET g.job = g.job
WITH g
WHERE NOT EXISTS { (g)<-[:TRAINED_ON]-(:Textkin) }
  AND NOT EXISTS { MATCH (j:Job:Textkin {holds: g.id}) WHERE j.state IN ['queued', 'running'] }
SET g.published = false, g.deleting = true
RETURN g.id
"""
_DELETE_EDGES = """
UNWIND $uids AS uid
MATCH (:Textkin {uid: uid})-[r {graph: $graph}]->(:Textkin)
WITH r LIMIT $limit
DELETE r
RETURN count(*)
"""
_PUBLISHED = """
MATCH (g:Graph:Textkin {project: $project, published: true}) RETURN g.info ORDER BY g.created DESC
"""
_ERASURES = "MATCH (g:Textkin {uid: $uid}) RETURN coalesce(g.erasures, 0)"
# A count would repeat itself after a restore. With no fingerprint, no training reuses the graph.
_NOTE_ERASURE = """
MATCH (g:Textkin {uid: $uid})
SET g.erasures = $mark
REMOVE g.fingerprint
"""
EDGES_PER_WRITE = 30_000
_TEXTS_PER_DELETE = 1000
_EDGES_PER_DELETE = 50_000


@dataclass(frozen=True)
class GraphUse:
    """A graph's id, and what keeps it from being deleted."""

    id: str
    published: bool
    #: A job that has not ended holds the graph.
    held: bool
    #: A model uses the graph.
    used: bool


def graph_uid(graph: str) -> int:
    return uid("graph", graph)


def begin_graph(store: Store, project: str, job: str) -> str:
    graph = f"g{secrets.token_hex(5)}"
    store.write(_BEGIN, uid=graph_uid(graph), id=graph, project=project, job=job)
    return graph


def edge_pages(sources: Ints, targets: Ints, links: "csr_array") -> Iterator[tuple[list[Any], int]]:
    """Yield pages of rows (source, targets, weights), each with the count of edges so far."""
    rows, written, ends = [], 0, links.indptr.tolist()
    for source, start, end in zip(sources.tolist(), ends, ends[1:], strict=False):
        if start < end:
            linked = targets[links.indices[start:end]]
            rows.append((source, linked.tolist(), links.data[start:end].tolist()))
        if rows and (end - written >= EDGES_PER_WRITE or end == links.nnz):
            yield rows, end
            rows, written = [], end


def is_being_built(store: Store, graph: str) -> bool:
    return bool(store.read(_BEING_BUILT, uid=graph_uid(graph)))


def publish_graph(store: Store, info: GraphInfo, fingerprint: str) -> None:
    text = info.model_dump_json()
    if not store.write(_PUBLISH, uid=graph_uid(info.id), fingerprint=fingerprint, info=text):
        raise TextkinError("The graph was given up as abandoned while it was built. Train again.")


def hold_graph(store: Store, project: str, fingerprint: str, job: str) -> GraphInfo | None:
    """Find a published graph of the same texts and options, and keep it while the job lasts."""
    found = store.write(_HOLD, project=project, fingerprint=fingerprint, job=job)
    return GraphInfo.model_validate_json(found[0]["info"]) if found else None


def list_graphs(store: Store, project: str) -> list[GraphUse]:
    """List a project's graphs, the newest first."""
    return [GraphUse(**record.data()) for record in store.read(_LIST, project=project)]


def published_graphs(store: Store, project: str) -> list[GraphInfo]:
    return [GraphInfo.model_validate_json(g[0]) for g in store.read(_PUBLISHED, project=project)]


def newest_graph(store: Store, project: str) -> GraphInfo | None:
    return next(iter(published_graphs(store, project)), None)


def erasures(store: Store, graph: str) -> int:
    """Return a mark that changes whenever texts are erased, which makes earlier reads stale."""
    return max((found[0] for found in store.read(_ERASURES, uid=graph_uid(graph))), default=0)


def note_erasure(store: Store, graph: str) -> None:
    store.write(_NOTE_ERASURE, uid=graph_uid(graph), mark=secrets.randbits(62))


def delete_graph(store: Store, project: str, graph: str) -> None:
    """Delete a graph unless it has come into use. An interrupted call can be repeated."""
    if not store.write(_WITHDRAW, uid=graph_uid(graph)):
        return
    # Edges between texts are found only from the texts' side.
    for retired in (False, True):
        for page in listing_pages(store, project, retired=retired):
            for uids in members.in_pages(page.uids, _TEXTS_PER_DELETE):
                asked = {"uids": uids, "graph": graph, "limit": _EDGES_PER_DELETE}
                while store.write(_DELETE_EDGES, **asked)[0][0] == _EDGES_PER_DELETE:
                    pass
    delete_nodes(store, members.of_graphs(store, [graph]))
    delete_nodes(store, [graph_uid(graph)])
