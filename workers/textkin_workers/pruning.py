"""Deletes the models, graphs and retired texts that nothing needs any more."""

import numpy as np

from textkin_graphstore.blobs import read_arrays
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import history, ingestion, texts
from textkin_graphstore.corpus.caches import all_vectors
from textkin_graphstore.graph import graphs
from textkin_graphstore.model import checkpoints, trained
from textkin_graphstore.upkeep import erasure
from textkin_graphstore.work import jobs
from textkin_models.hin.nodes import NodeTable
from textkin_schema.arrays import Ints
from textkin_schema.jobs import STEPS, Job
from textkin_workers.encoding import delete_unused_tuned, tuned_graphs

MODELS_KEPT = 3
_JOBS_LOOKED_AT = 1000


def prune(store: Store, job: Job) -> None:
    trained.withdraw_models(store, job.project, keep=MODELS_KEPT)
    checkpoints.prune_checkpoints(store, job.project, finished=job.id)
    delete_unused(store, job.project, job.id)


def delete_unused(store: Store, project: str, job: str | None = None) -> None:
    """Delete what no model or running job needs. `job` is the caller's own, if any."""
    found = graphs.list_graphs(store, project)
    # The next training starts from the untuned encoder again.
    tuned = tuned_graphs(store, project)
    newest = next((graph for graph in found if graph.published and graph.id not in tuned), None)
    unused = [graph for graph in found if not (graph is newest or graph.used or graph.held)]
    were_read = _bodies_in(store, unused)
    for graph in unused:
        graphs.delete_graph(store, project, graph.id)
    # Another training may be building a graph, from texts that it listed before they retired or
    # with an encoder that it has just tuned.
    others = (one for one in jobs.list_jobs(store, project, _JOBS_LOOKED_AT) if one.id != job)
    if not any("plan" in STEPS[other.kind] and not other.ended for other in others):
        _delete_unused_texts(store, project, were_read)
        delete_unused_tuned(store, project)
    # Drafts go last, since a draft is what shows that a deletion has not ended.
    trained.delete_drafts(store, project)


def bodies_read(store: Store, project: str) -> Ints:
    """Return the digests of what the project's graphs have read of its texts."""
    return _bodies_in(store, graphs.list_graphs(store, project))


def _bodies_in(store: Store, some: list[graphs.GraphUse]) -> Ints:
    found = (read_arrays(store, graphs.graph_uid(one.id), "nodes") for one in some if one.published)
    # A word digraph has no digests, since it caches nothing for a body.
    tables = (NodeTable(**arrays) for arrays in found if "digests" in arrays)
    return np.concatenate([np.empty(0, np.int64), *(t.digests[t.bodies_left] for t in tables)])


def _delete_unused_texts(store: Store, project: str, were_read: Ints) -> None:
    retired = texts.list_texts(store, project, retired=True)
    if not (len(retired.uids) or len(were_read)):
        return
    unused = np.ones(len(retired.uids), bool)
    for graph in graphs.list_graphs(store, project):
        if graph.published:
            members = read_arrays(store, graphs.graph_uid(graph.id), "nodes")["uids"]
            unused &= ~np.isin(retired.uids, members)
    needed = np.union1d(texts.list_texts(store, project).digests, retired.digests[~unused])
    needed = np.union1d(needed, bodies_read(store, project))
    gone = np.setdiff1d(np.append(retired.digests, were_read), needed)
    for vectors in all_vectors(store, project):
        vectors.delete(gone)
    erasure.delete_annotations(store, project, gone)
    for_an_undo = np.array(history.retired_texts(store, project), np.int64)
    ingestion.delete_retired(store, np.setdiff1d(retired.uids[unused], for_an_undo))
