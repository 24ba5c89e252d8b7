"""What the store holds of a project, found without the code that is under test."""

import itertools
from contextlib import closing

from textkin import Project, Settings
from textkin_graphstore.connection import connect

_NODES = """
MATCH (n:Textkin)
WHERE n.project = $project OR n.graph IN $graphs OR (n:Project AND n.name = $project)
UNWIND [n] + [(n)-[:STORED_IN]->(c) | c] AS node
WITH node WHERE NOT (node:Job|Hold|Checkpoint OR EXISTS { (:Checkpoint)-->(node) })
RETURN node.uid, labels(node), properties(node),
       [(node)-[r]->(other) | [type(r), other.uid, properties(r)]]
"""
_UNUSED_SIZES = itertools.count(1000)
_GRAPHS = "MATCH (g:Graph:Textkin {project: $project}) RETURN collect(g.id)"


def snapshot(store, name):
    """Labels, properties and outgoing edges, by uid. Values are spelt out, so that NaN is equal."""
    graphs = store.read(_GRAPHS, project=name)[0][0]
    return {
        uid: (sorted(labels), _spelt(own), sorted((e[0], e[1], _spelt(e[2])) for e in edges))
        for uid, labels, own, edges in store.read(_NODES, project=name, graphs=graphs)
    }


def surviving(store, uids):
    query = "UNWIND $uids AS uid MATCH (n:Textkin {uid: uid}) RETURN labels(n)"
    return [found[0] for found in store.read(query, uids=list(uids))]


def fresh_answers(project, texts, model=None):
    """Answer with a model read from the store, and not one that this process has loaded before."""
    # Settings that differ at all get a store of their own, and loaded models belong to a store.
    settings = Settings(upload_mb=next(_UNUSED_SIZES))
    with closing(connect(settings)):
        return Project(project.name, settings=settings).classify(texts, model=model)


def _spelt(properties):
    return sorted((name, repr(value)) for name, value in properties.items())
