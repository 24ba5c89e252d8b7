"""Sets two models side by side: their settings, and their answers for the same texts."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol, Self

import numpy as np

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.corpus.relabelling import current_names
from textkin_graphstore.model import trained
from textkin_graphstore.projects import label_counts
from textkin_models.cleaning.cleaner import Cleaner
from textkin_schema.examples import attributes_in
from textkin_schema.jobs import TEXTS_PER_PART
from textkin_schema.keys import body_digest, label_key
from textkin_schema.names import names_today
from textkin_schema.options.training import NO_ENCODER
from textkin_schema.records.upkeep import Comparison, Disagreement, KeptModel, PairedScores
from textkin_schema.rows import Prediction, Row

logger = logging.getLogger(__name__)

SAMPLE = 1000
_DISAGREEMENTS_LISTED = 10

Answer = tuple[str, ...]


class Classify(Protocol):
    """The part of `Project.classify` that a comparison calls."""

    def __call__(
        self, source: Any, *, model: int, text_column: str, no_labels: bool
    ) -> list[Prediction]: ...


def sample(store: Store, project: str) -> Iterator[Row]:
    """Sample unlabelled texts, or any if there are none. The lowest hashes are a steady sample."""
    listing = texts.list_texts(store, project)
    unlabelled = np.setdiff1d(listing.uids, np.array(list(listing.labels), np.int64))
    chosen = (unlabelled if len(unlabelled) else np.sort(listing.uids))[:SAMPLE]
    for line, text in enumerate(texts.with_labels(store, chosen.tolist()), 1):
        yield Row(line, text.text, extra=text.extra)


def compare(
    store: Store,
    project: str,
    models: tuple[KeptModel, KeptModel],
    rows: Iterable[Row],
    classify: Classify,
) -> Comparison:
    sides = [_Side.load(store, project, model, classify) for model in models]
    differing: Counter[tuple[Answer, Answer]] = Counter()
    examples: dict[tuple[Answer, Answer], str] = {}
    right: Counter[tuple[bool, bool]] = Counter()
    count = 0
    readable = (row for row in rows if not row.fault)
    while batch := list(islice(readable, TEXTS_PER_PART)):
        count += len(batch)
        for row, one, other in zip(batch, *(side.answers(batch) for side in sides), strict=True):
            if _keys(one) != _keys(other):
                differing[one, other] += 1
                examples.setdefault((one, other), row.text or "")
            if row.labels:
                right[sides[0].is_right(row, one), sides[1].is_right(row, other)] += 1
    for side in sides:
        side.warn_of_seen(right.total())
    first, second = map(_settings, models)
    return Comparison(
        models=models,
        settings={
            name: (value, second[name])
            for name, value in first.items()
            if second.get(name, value) != value
        },
        texts=count,
        agreed=count - differing.total(),
        disagreements=[
            Disagreement(answers=(list(pair[0]), list(pair[1])), texts=n, example=examples[pair])
            for pair, n in differing.most_common(_DISAGREEMENTS_LISTED)
        ],
        scores=_scores(right) if right else None,
    )


@dataclass
class _Side:
    """A side gives one model's answers in today's names, so that a rename is no disagreement."""

    _model: KeptModel
    _classify: Classify
    _renamed: Mapping[str, str | None]
    _today: Mapping[str, str]
    #: These are the digests of the bodies that the model was trained on.
    _learnt: set[int]
    _cleaner: Cleaner
    _seen: int = 0

    @classmethod
    def load(cls, store: Store, project: str, model: KeptModel, classify: Classify) -> Self:
        renamed = current_names(store, project, model.number)
        today = names_today(model.labels, renamed, label_counts(store, project))
        arrays = trained.model_arrays(store, project, model.number)
        learnt = set(arrays["trained_on"].tolist())
        return cls(model, classify, renamed, today, learnt, Cleaner.of(arrays))

    def answers(self, rows: Sequence[Row]) -> list[Answer]:
        columns = self._model.recipe.linked_columns
        records = [{"text": row.text or ""} | _linked_cells(row, columns) for row in rows]
        number = self._model.number
        found = self._classify(records, model=number, text_column="text", no_labels=True)
        return [
            tuple(sorted({self._renamed.get(name) or name for name in answer.labels}))
            for answer in found
        ]

    def is_right(self, row: Row, answer: Answer) -> bool:
        self._seen += body_digest(self._cleaner.read(row.text or "")) in self._learnt
        return _keys(answer) == _keys(self._today.get(label_key(n), n) for n in row.labels)

    def warn_of_seen(self, labelled: int) -> None:
        if self._seen:
            logger.warning(
                "Model %d was trained on %d of these %d labelled texts, which flatters it.",
                *(self._model.number, self._seen, labelled),
            )


def _linked_cells(row: Row, columns: Sequence[str]) -> dict[str, Any]:
    found = attributes_in(row.extra, columns)
    return {column: [value for name, value in found if name == column] for column in columns}


def _keys(labels: Iterable[str]) -> set[str]:
    return set(map(label_key, labels))


def _settings(model: KeptModel) -> dict[str, Any]:
    return {
        "method": model.method,
        "encoder": model.graph.encoder.name if model.graph.encoder else NO_ENCODER,
        "seed": model.seed,
        **model.recipe.settings(),
    }


def _scores(right: Counter[tuple[bool, bool]]) -> PairedScores:
    # SciPy's statistics are slow to import.
    from scipy.stats import binomtest

    from textkin_models.evaluation.metrics import share

    both, first, second = right[True, True], right[True, False], right[False, True]
    return PairedScores(
        texts=right.total(),
        accuracy=(share(both + first, right.total()), share(both + second, right.total())),
        only_right=(first, second),
        p_value=float(binomtest(first, first + second).pvalue) if first + second else 1.0,
    )
