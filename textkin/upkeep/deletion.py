"""Deletes a project or a label column, or erases texts and every copy of them."""

import logging
from collections.abc import Sequence

import numpy as np

from textkin.upkeep.quotations import Quotations
from textkin_graphstore import members, projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import history, relabelling
from textkin_graphstore.corpus.caches import Annotations, all_vectors
from textkin_graphstore.corpus.texts import list_texts, text_key
from textkin_graphstore.graph import graphs
from textkin_graphstore.members import delete_nodes, delete_together
from textkin_graphstore.model import service, trained
from textkin_graphstore.model.uploads import delete_originals, prune_uploads
from textkin_graphstore.upkeep import erasure
from textkin_graphstore.work import jobs
from textkin_schema.keys import body_digest
from textkin_workers.encoding import forget_tuned
from textkin_workers.methods import METHODS
from textkin_workers.pruning import bodies_read, delete_unused
from textkin_workers.runner.holding import ALL_JOBS, holding

logger = logging.getLogger(__name__)


def delete_project(store: Store, project: str) -> None:
    with holding(store, project, "a deletion", ALL_JOBS, unfinished=True):
        wipe_project(store, project)


def delete_column(store: Store, project: str, cause: history.Cause) -> None:
    """Delete a target's models, and then its labels, which an undo can bring back."""
    with holding(store, project, "a deletion", ALL_JOBS):
        numbers = [model.number for model in trained.list_models(store, project)]
        for number in numbers:
            trained.pin_model(store, project, number, False)
        service.demote(store, project)
        service.release(store, project, numbers)
        trained.withdraw_models(store, project, numbers)
        prune_uploads(store, project)
        delete_unused(store, project)
        for name in projects.label_counts(store, project):
            relabelling.delete_label(store, project, cause, name)
        projects.drop_target(store, project)


def wipe_project(store: Store, project: str) -> None:
    """No node goes before those that are found through it, so a repeat finds what is left."""
    projects.begin_deletion(store, project)
    forget_tuned(store, project)
    of_graphs = members.of_graphs(store, [graph.id for graph in graphs.list_graphs(store, project)])
    delete_nodes(store, of_graphs, "Deleting graphs")
    delete_nodes(store, members.of_project(store, project, ["Hold"]), "Deleting texts and models")
    delete_nodes(store, np.array([projects.project_uid(project)], np.int64))


def delete_texts(store: Store, project: str, ids: Sequence[str], bodies: dict[int, str]) -> None:
    """Erase texts while no job is at work. `bodies` has all nodes of these ids, by uid.

    The nodes go last, so after an interruption the texts are still there to be deleted again.
    """
    # Half-built graphs have the texts' words too.
    for graph in graphs.list_graphs(store, project):
        if not graph.published:
            graphs.delete_graph(store, project, graph.id)
    published = graphs.published_graphs(store, project)
    digests = np.unique(np.array([body_digest(body) for body in bodies.values()], np.int64))
    last_copies = erasure.held_by_no_other(store, project, digests, ids)
    quotations = Quotations(ids, bodies.values())
    _empty_jobs(store, project, quotations)
    for job, words in erasure.job_words(store, project):
        if (left := quotations.taken_out_of(words)) != words:
            erasure.reword_job(store, job, left)
    delete_originals(store, project, erasure.sources_of(store, list(bodies)))
    history.forget_texts(store, project, {text_key(project, text_id) for text_id in ids})
    for info in published:
        METHODS[info.family].erase(store, project, info, bodies)
        graphs.note_erasure(store, info.id)
    # Caches know a text by what was read of it, under cleanings that may be gone by now.
    held = [list_texts(store, project, retired=retired).digests for retired in (False, True)]
    needed = np.union1d(
        np.setdiff1d(np.concatenate(held), last_copies), bodies_read(store, project)
    )
    for vectors in all_vectors(store, project):
        vectors.keep_only(needed)
    Annotations(store, project).keep_only(needed)
    delete_together(store, np.array(sorted(bodies), np.int64))
    for info in published:
        # A model that was loaded in the meantime has seen the edges.
        graphs.note_erasure(store, info.id)


def _empty_jobs(store: Store, project: str, quotations: Quotations) -> None:
    """An ended job keeps its input for a retry, and its predictions until they are fetched."""
    for job, findings in erasure.job_findings(store, project).items():
        if quotations.has_copy(findings):
            jobs.delete_job(store, job)
    for job in erasure.jobs_with_groups(store, project):
        jobs.delete_job(store, job)
    for job in erasure.ended_jobs_with_parts(store, project):
        if any(map(quotations.has_copy, erasure.job_contents(store, job))):
            jobs.mark_collected(store, job)
            logger.warning(
                "Job %s had a copy of a deleted text, so its input and predictions were dropped. "
                "If they are still wanted, repeat its command.",
                job,
            )
