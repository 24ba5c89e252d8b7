"""Compares a model that has just been trained with the one in service."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, islice

from textkin_graphstore.connection import Store
from textkin_graphstore.model import service, trained
from textkin_models.training import Training
from textkin_schema.examples import attributes_in
from textkin_schema.payloads import Question
from textkin_schema.progress import report_progress
from textkin_schema.records.reports import Contest, ModelInfo
from textkin_schema.rows import Prediction, Row
from textkin_workers import comparison
from textkin_workers.classifier import load_classifier
from textkin_workers.comparison import Answer, Pair, Side

_MOST_SCORED = 5000


def contest(store: Store, project: str, number: int, training: Training) -> Contest | None:
    """Return None unless another model has been promoted."""
    serving = service.serving(store, project)
    if not serving.promoted or serving.model == number:
        return None
    report_progress("Comparing with the model in service")

    def classify(model: ModelInfo, rows: Sequence[Row]) -> list[Prediction]:
        linked = model.recipe.linked_columns
        asked = [Question("", r.text or "", None, attributes_in(r.extra, linked)) for r in rows]
        return load_classifier(store, project, model.number).answer(asked, stored=True)

    old, new = (
        Side.load(store, project, trained.find_model(store, project, one), classify)
        for one in (serving.model, number)
    )
    pair = Pair(store, project, (old, new))
    agreement, _ = pair.compare(comparison.sample(store, project))
    # The old model never saw these labels, and the new one answers from folds that did not.
    unseen = (
        found for found in _held_out(store, project, training) if not old.has_learnt(found[0])
    )
    if scored := list(islice(unseen, _MOST_SCORED)):
        rows, held_out = zip(*scored, strict=True)
        right = Counter(map(pair.judge, rows, old.answers(rows), held_out))
        agreement.scores = comparison.paired_scores(right)
    figures = old.model.evaluation
    return Contest(**dict(agreement), model=old.model.number, accuracy=figures and figures.accuracy)


def _held_out(store: Store, project: str, training: Training) -> Iterator[tuple[Row, Answer]]:
    """Yield each stored text that cross-validation counts, with the answer that it got there."""
    if not training.options.evaluate or (tried := training.validation.nested) is None:
        return
    labels = training.labels
    chosen = tried.chosen(labels.multi_label, training.options.recipe.answer.at_least_one)
    holders = zip(labels.holders(training.corpus), chosen, tried.folds.counted, strict=True)
    answers = {text: row for text, row, counts in holders if counts and text is not None}
    # The lowest hashes are a fair sample, should there be too many.
    uids = sorted(answers)
    for row, text in zip(comparison.stored_rows(store, project, uids), uids, strict=True):
        yield row, tuple(compress(labels.names, answers[text]))
