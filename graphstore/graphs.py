"""Graph nodes. A graph is written under a new id, published last, and never changed."""

import secrets
from dataclasses import dataclass

from textkin.graphstore.blobs import delete_owner
from textkin.graphstore.connection import Store
from textkin.graphstore.texts import listing_pages
from textkin.schema.errors import TextkinError
from textkin.schema.keys import uid
from textkin.schema.reports import GraphInfo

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
DELETE r
"""
_DELETE_NODES = """
MATCH (n:Textkin {graph: $graph})
WITH n LIMIT 2000
DETACH DELETE n
RETURN count(*)
"""
_ERASURES = "MATCH (g:Textkin {uid: $uid}) RETURN coalesce(g.erasures, 0)"
_NOTE_ERASURE = "MATCH (g:Textkin {uid: $uid}) SET g.erasures = coalesce(g.erasures, 0) + 1"
_TEXTS_PER_DELETE = 1000


@dataclass(frozen=True)
class GraphUse:
    id: str
    published: bool
    #: By a job that has not ended.
    held: bool
    #: By a model.
    used: bool


def graph_uid(graph: str) -> int:
    return uid("graph", graph)


def begin_graph(store: Store, project: str, job: str) -> str:
    graph = f"g{secrets.token_hex(5)}"
    store.write(_BEGIN, uid=graph_uid(graph), id=graph, project=project, job=job)
    return graph


def publish_graph(store: Store, info: GraphInfo, fingerprint: str) -> None:
    text = info.model_dump_json()
    if not store.write(_PUBLISH, uid=graph_uid(info.id), fingerprint=fingerprint, info=text):
        raise TextkinError("The graph was given up as abandoned while it was built. Train again.")


def hold_graph(store: Store, project: str, fingerprint: str, job: str) -> GraphInfo | None:
    """Find a published graph of the same texts and options, and keep it while the job lasts."""
    found = store.write(_HOLD, project=project, fingerprint=fingerprint, job=job)
    return GraphInfo.model_validate_json(found[0]["info"]) if found else None


def list_graphs(store: Store, project: str) -> list[GraphUse]:
    """The newest first."""
    return [GraphUse(**record.data()) for record in store.read(_LIST, project=project)]


def erasures(store: Store, graph: str) -> int:
    """How often texts have been erased from a graph. What was fetched before that is stale."""
    return max((found[0] for found in store.read(_ERASURES, uid=graph_uid(graph))), default=0)


def note_erasure(store: Store, graph: str) -> None:
    store.write(_NOTE_ERASURE, uid=graph_uid(graph))


def delete_graph(store: Store, project: str, graph: str) -> None:
    """Delete a graph unless it has come into use. An interrupted call can be repeated."""
    if not store.write(_WITHDRAW, uid=graph_uid(graph)):
        return
    # Edges go first, from the texts' side: one hub's edges may not fit into a transaction.
    for retired in (False, True):
        for page in listing_pages(store, project, retired=retired):
            for start in range(0, len(page.uids), _TEXTS_PER_DELETE):
                uids = page.uids[start : start + _TEXTS_PER_DELETE].tolist()
                store.write(_DELETE_EDGES, uids=uids, graph=graph)
    while store.write(_DELETE_NODES, graph=graph)[0][0]:
        pass
    delete_owner(store, graph_uid(graph))
