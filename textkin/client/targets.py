"""Brings a project's further label columns into a run, a classification and an export."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TypeVar

from textkin.client.requests import TrainRequest
from textkin.client.verbs import Opening, Verbs
from textkin.files.cells import LABEL_SEPARATOR, join_labels
from textkin.files.guess.spelling import fragile_labels
from textkin.files.table import Table
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.model import service
from textkin_schema.errors import InputError
from textkin_schema.jobs import Job
from textkin_schema.keys import label_key
from textkin_schema.rows import StoredText
from textkin_schema.scope import MAIN, scope, target_of
from textkin_workers.submission import OpenJob

logger = logging.getLogger(__name__)

Stored = TypeVar("Stored", bound=StoredText)


def run_targets(
    store: Store, first: Job, table: Table, training: TrainRequest, stack: ExitStack
) -> dict[str, OpenJob]:
    """Train each target as `first` has trained the main column, with jobs that stay on the stack.

    A target that has too little to learn from is passed over, unless this call has named it.
    """
    named = set(map(label_key, training.reading.further_columns))
    # These two hold the main column's labels.
    training, jobs = replace(training, label_names={}, dev=None), {}
    for target in _further(store, first.project):
        logger.info("Next comes the column %r.", target)
        verbs = Verbs(store, scope(first.project, target))
        try:
            job = stack.enter_context(verbs.run_after(first, table, training))
            job.complete("classify")
        except InputError as error:
            if label_key(target) in named:
                raise InputError(f"The column {target!r} got no answers. {error}") from error
            logger.warning("The column %r gets no answers. %s", target, error)
        else:
            jobs[target] = job
    return jobs


def classify_targets(
    store: Store, project: str, opening: Callable[[Verbs], Opening], stack: ExitStack
) -> dict[str, OpenJob]:
    """Classify for each target that has a model, with jobs that stay on the stack."""
    jobs = {}
    for target in trained_targets(store, project):
        jobs[target] = stack.enter_context(opening(Verbs(store, scope(project, target))))
        try:
            jobs[target].complete("classify")
        except InputError as error:
            raise InputError(f"The column {target!r} got no answers. {error}") from error
    return jobs


def trained_targets(store: Store, project: str) -> list[str]:
    further = _further(store, project)
    return [target for target in further if service.serving(store, scope(project, target)).model]


def require_one_column(further: Sequence[str], instead: str) -> None:
    """Refuse to leave one job to the workers where the call would cover further columns."""
    if further:
        raise InputError(
            f"One job answers for one label column, and {further[0]!r} would get no answers, so "
            f"nothing was started. Leave out --detach, or {instead}."
        )


def exported(
    store: Store, project: str, found: Iterable[Stored]
) -> tuple[Iterator[Stored], Sequence[str], Sequence[str]]:
    """Return the texts with all their label columns, the other columns' names, and the main labels.

    An export is of the whole project, so that each label goes back to its column when it is read.
    """
    main, targets = scope(project, MAIN), projects.targets(store, project)
    labels = {target: texts.labels_by_id(store, scope(main, target)) for target in targets}
    fragile = {t: fragile_labels(projects.label_counts(store, scope(main, t))) for t in targets}
    main_labels = texts.labels_by_id(store, main) if target_of(project) else None

    def whole(text: Stored) -> Stored:
        if main_labels is not None:
            text.labels = main_labels.get(text.id, [])
        for target in targets:
            if names := labels[target].get(text.id):
                text.extra[target] = join_labels(names, LABEL_SEPARATOR, fragile[target])
        return text

    columns = dict.fromkeys([*targets, *projects.extra_columns(store, main)])
    return map(whole, found), list(columns), list(projects.label_counts(store, main))


def _further(store: Store, project: str) -> list[str]:
    """A call that is addressed to one target is about that alone."""
    return [] if target_of(project) else projects.targets(store, project)
