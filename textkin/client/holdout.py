"""Scores a model's predictions against a file's labels."""

import logging
from array import array
from collections import Counter
from collections.abc import Iterable

import numpy as np

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.relabelling import current_names
from textkin_graphstore.model import trained
from textkin_graphstore.projects import label_counts
from textkin_models.cleaning.cleaner import Cleaner
from textkin_models.evaluation import metrics
from textkin_models.evaluation.answering import Answering
from textkin_models.evaluation.breakdown import Given, add_groups
from textkin_schema.errors import InputError
from textkin_schema.keys import body_digest, label_key
from textkin_schema.names import names_today
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.records.reports import Evaluation, ModelInfo
from textkin_schema.rows import Prediction, Row
from textkin_workers.grouping import groups_of, values_in

logger = logging.getLogger(__name__)


def scorable(rows: Iterable[Row]) -> Iterable[Row]:
    return (row for row in rows if row.labels and not (row.fault or row.repeats))


def score(
    store: Store,
    project: str,
    model: ModelInfo,
    rows: Iterable[Row],
    predictions: Iterable[Prediction],
    abstain: AbstainOptions = NO_ABSTAINING,
    by: str | None = None,
) -> Evaluation:
    """`predictions` has one answer for each of the scorable rows, given without abstaining."""
    arrays = trained.model_arrays(store, project, model.number)
    trained_on = set(arrays["trained_on"].tolist())
    answering = Answering(list(model.labels), model.calibration, model.thresholds, arrays["lines"])
    needed = answering.report(model.number, abstain)
    scores, right, kept = array("d"), bytearray(), bytearray()
    renamed = current_names(store, project, model.number)
    names = names_today(model.labels, renamed, label_counts(store, project))
    known = {names[label_key(renamed.get(name) or name)] for name in model.labels}
    outcomes: Counter[tuple[metrics.Labels, metrics.Labels]] = Counter()
    each: list[tuple[metrics.Labels, metrics.Labels]] = []
    values, owners = [], array("q")
    seen, read = 0, Cleaner.of(arrays).read
    for row, prediction in zip(scorable(rows), predictions, strict=True):
        labels = {names.setdefault(label_key(name), name) for name in row.labels}
        answer = [names[label_key(renamed.get(name) or name)] for name in prediction.labels]
        outcomes[outcome := (tuple(sorted(labels)), tuple(sorted(set(answer))))] += 1
        if by:
            owners.extend([len(each)] * len(answer))
            each.append(outcome)
            values.append(values_in(row.extra, by))
        scores.extend(prediction.scores[name] for name in prediction.labels)
        kept.extend(
            prediction.scores[name] >= needed.raised.get(name, needed.min_score or 0)
            for name in prediction.labels
        )
        right.extend(name in labels for name in answer)
        seen += body_digest(read(prediction.text)) in trained_on
    if not outcomes:
        raise InputError(
            "No row of the file has a label to compare with. Name the column with --label-column."
        )
    if seen:
        logger.warning(
            "The model was trained on %d of these %d texts, which flatters its figures.",
            seen,
            outcomes.total(),
        )
    if unknown := sorted(set(names.values()) - known):
        logger.warning(
            "The model cannot give these labels of the file: %s.", ", ".join(unknown[:20])
        )
    several = any(len(labels) > 1 for labels, _ in outcomes)
    if several and model.thresholds is None:
        logger.warning("Some rows have several labels, and this model gives a text only one.")
    figures = metrics.evaluate(outcomes, several or model.thresholds is not None)
    figures.seen_in_training = seen
    hits = np.array(right, bool)
    metrics.add_coverage(figures, np.array(scores), hits)
    if needed.min_score is not None and len(hits):
        figures.at_line = metrics.coverage_at(needed.min_score, np.array(kept, bool), hits)
    if by:
        given, figures.by = Given(np.array(owners), np.array(kept, bool), hits), by
        add_groups(figures, groups_of(values, by), dict(enumerate(each)), given)
    return figures
