"""Answers and explains in the calling process, with no job."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from textkin.client.feeding import questions
from textkin.client.sources import open_source
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.relabelling import current_names
from textkin_graphstore.layout import open_store
from textkin_graphstore.model import trained
from textkin_schema.examples import attributes_in
from textkin_schema.names import checked_text, learnt_name
from textkin_schema.options.abstain import AbstainOptions
from textkin_schema.payloads import Question
from textkin_schema.records.explanation import Explanation
from textkin_schema.records.upkeep import TextDetails
from textkin_schema.rows import Prediction, ReadOptions, Row
from textkin_schema.settings import Settings

if TYPE_CHECKING:
    from textkin_graphstore.explore.notebook import Subgraph
    from textkin_models.classifier import Classifier as Classifier


def load(settings: Settings, project: str, model: int | None) -> "Classifier":
    """Load a model, or take it from those that this process keeps loaded."""
    # Loading a model may import torch, which most commands never need.
    from textkin_workers.classifier import load_classifier

    return load_classifier(open_store(settings), project, model)


def classify(
    store: Store,
    project: str,
    texts: Sequence[object],
    reading: ReadOptions,
    model: int | None,
    options: Mapping[str, object] | None,
    abstain: AbstainOptions,
) -> list[Prediction]:
    classifier = load(store.settings, project, model)
    if not texts:
        return []
    with open_source(texts, reading.preferring(classifier.info.text_columns)) as table:
        asked = questions(table.rows(), classifier.info.recipe.linked_columns)
        return classifier.answer(list(asked), options, abstain=abstain)


def explain(
    store: Store,
    project: str,
    text: str | TextDetails | None,
    columns: Mapping[str, object],
    label: str | None,
    model: int | None,
    options: Mapping[str, object] | None = None,
) -> Explanation:
    classifier = load(store.settings, project, model)
    info, linked = classifier.info, classifier.info.recipe.linked_columns
    if isinstance(text, TextDetails):
        cells = {**text.extra, **columns}
        question = Question(text.id, text.text, None, attributes_in(cells, linked))
    else:
        (question,) = questions([Row(1, checked_text(text), extra=dict(columns))], linked)
    if label is not None:
        label = learnt_name(label, info.labels, current_names(store, project, info.number))
    return classifier.explain(question, label, options)


def subgraph(
    store: Store, project: str, of: TextDetails | Explanation, hops: int, model: int | None
) -> "Subgraph":
    from textkin_graphstore.explore import notebook

    if isinstance(of, TextDetails):
        graph = trained.find_model(store, project, model).graph
        if (found := notebook.around(store, project, of.id, graph.id, hops)) is not None:
            return found
        # The text is newer than the graph, or is a path through the word digraph.
        of = explain(store, project, of, {}, None, model)
    return notebook.of_evidence(store, of, trained.find_model(store, project, of.model).graph.id)
