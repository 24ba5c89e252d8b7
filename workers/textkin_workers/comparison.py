"""Sets two models' answers side by side, in today's names, allowing for a label that was split."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.corpus.relabelling import current_names
from textkin_graphstore.model import trained
from textkin_graphstore.projects import label_counts
from textkin_models.cleaning.cleaner import Cleaner
from textkin_schema.jobs import TEXTS_PER_PART
from textkin_schema.keys import body_digest, label_key
from textkin_schema.names import names_today
from textkin_schema.records.reports import Agreement, ModelInfo, PairedScores, Split
from textkin_schema.records.upkeep import Disagreement
from textkin_schema.rows import Prediction, Row

logger = logging.getLogger("textkin.workers")

SAMPLE = 1000
_DISAGREEMENTS_LISTED = 10
_TEXTS_PER_PART_OF_A_SPLIT = 200

Answer = tuple[str, ...]
Classify = Callable[[ModelInfo, Sequence[Row]], Sequence[Prediction]]


def sample(store: Store, project: str) -> Iterator[Row]:
    """Sample unlabelled texts, or any if there are none. The lowest hashes are a steady sample."""
    listing = texts.list_texts(store, project)
    unlabelled = np.setdiff1d(listing.uids, np.array(list(listing.labels), np.int64))
    chosen = (unlabelled if len(unlabelled) else np.sort(listing.uids))[:SAMPLE]
    return (
        Row(row.line, row.text, extra=row.extra)
        for row in stored_rows(store, project, chosen.tolist())
    )


def stored_rows(store: Store, project: str, uids: list[int]) -> list[Row]:
    found = enumerate(texts.with_labels(store, project, uids), 1)
    return [Row(line, text.text, text.id, tuple(text.labels), text.extra) for line, text in found]


@dataclass(frozen=True)
class Side:
    """A side gives one model's answers in today's names, so that a rename is no disagreement."""

    model: ModelInfo
    classify: Classify
    renamed: Mapping[str, str | None]
    #: This maps the key of each label that the model knows, by any name, to its name today.
    today: Mapping[str, str]
    #: These are the digests of the bodies that the model was trained on.
    learnt: set[int]
    cleaner: Cleaner

    @classmethod
    def load(cls, store: Store, project: str, model: ModelInfo, classify: Classify) -> Self:
        renamed = current_names(store, project, model.number)
        today = names_today(model.labels, renamed, label_counts(store, project))
        arrays = trained.model_arrays(store, project, model.number)
        learnt = set(arrays["trained_on"].tolist())
        return cls(model, classify, renamed, today, learnt, Cleaner.of(arrays))

    def answers(self, rows: Sequence[Row]) -> list[Answer]:
        return [self.named(answer.labels) for answer in self.classify(self.model, rows)]

    def named(self, labels: Iterable[str]) -> Answer:
        return tuple(sorted({self.renamed.get(name) or name for name in labels}))

    def has_learnt(self, row: Row) -> bool:
        return body_digest(self.cleaner.read(row.text or "")) in self.learnt


@dataclass(frozen=True)
class Pair:
    """A pair compares two models. The parts of a split label count as that one label."""

    store: Store
    project: str
    sides: tuple[Side, Side]

    def compare(self, rows: Iterable[Row]) -> tuple[Agreement, list[Disagreement]]:
        """Return how far the models agree on these rows, and their commonest disagreements."""
        differing: Counter[tuple[Answer, Answer]] = Counter()
        examples: dict[tuple[Answer, Answer], str] = {}
        right: Counter[tuple[bool, bool]] = Counter()
        seen: Counter[int] = Counter()
        count, readable = 0, (row for row in rows if not row.fault)
        while batch := list(islice(readable, TEXTS_PER_PART)):
            count += len(batch)
            for row, one, other in zip(batch, *(s.answers(batch) for s in self.sides), strict=True):
                if self._joined(one) != self._joined(other):
                    differing[one, other] += 1
                    examples.setdefault((one, other), row.text or "")
                if row.labels:
                    right[self.judge(row, one, other)] += 1
                    seen.update({side.model.number for side in self.sides if side.has_learnt(row)})
        for number, learnt in sorted(seen.items()):
            logger.warning(
                "Model %d was trained on %d of these %d labelled texts, which flatters it.",
                *(number, learnt, right.total()),
            )
        agreed, scores = count - differing.total(), paired_scores(right)
        return Agreement(texts=count, agreed=agreed, splits=self.splits, scores=scores), [
            Disagreement(answers=(list(pair[0]), list(pair[1])), texts=n, example=examples[pair])
            for pair, n in differing.most_common(_DISAGREEMENTS_LISTED)
        ]

    def judge(self, row: Row, one: Answer, other: Answer) -> tuple[bool, bool]:
        """Say whether each model's answer is right."""
        first, second = (
            self._joined(side.today.get(label_key(name), name) for name in row.labels)
            for side in self.sides
        )
        return self._joined(one) == first, self._joined(other) == second

    @cached_property
    def splits(self) -> list[Split]:
        return [*self._splits(*self.sides), *self._splits(*self.sides[::-1])]

    def _splits(self, coarse: Side, fine: Side) -> Iterator[Split]:
        theirs = fine.named(fine.model.labels)
        parts = defaultdict(list)
        for name in (name for name in theirs if label_key(name) not in coarse.today):
            if whole := self._whole_of(name, coarse, _keys(theirs)):
                parts[whole].append(name)
        for whole, into in sorted(parts.items()):
            stays = [name for name in theirs if label_key(name) == label_key(whole)]
            yield Split(label=whole, into=stays + into, model=coarse.model.number)

    def _whole_of(self, name: str, coarse: Side, others: set[str]) -> str | None:
        """Return the label that the coarser model gives to most of the texts that now have this.

        It takes a new kind of text for some old one too. So it must also have learnt such texts,
        which have since been relabelled, or the old label must be gone from the `others`.
        """
        uids = self._labelled.get(label_key(name), [])[:_TEXTS_PER_PART_OF_A_SPLIT]
        rows, taken_for = stored_rows(self.store, self.project, uids), defaultdict(list)
        for row, answer in zip(rows, coarse.answers(rows) if rows else (), strict=True):
            for label in (one for one in answer if label_key(one) not in _keys(row.labels)):
                taken_for[label].append(row)
        for label, taken in sorted(taken_for.items(), key=lambda pair: -len(pair[1]))[:1]:
            was_split = label_key(label) not in others or any(map(coarse.has_learnt, taken))
            if was_split and 2 * len(taken) > len(rows):
                return label
        return None

    @cached_property
    def _labelled(self) -> dict[str, list[int]]:
        """List each label's texts, the first ingested first, since those are the first learnt."""
        found = defaultdict(list)
        for text, names in texts.list_texts(self.store, self.project).labels.items():
            for name in names:
                found[label_key(name)].append(text)
        return found

    @cached_property
    def _wholes(self) -> dict[str, str]:
        return {key: label_key(split.label) for split in self.splits for key in _keys(split.into)}

    def _joined(self, labels: Iterable[str]) -> set[str]:
        return {self._wholes.get(key, key) for key in _keys(labels)}


def paired_scores(right: Counter[tuple[bool, bool]]) -> PairedScores | None:
    """Score two models by the counts of the rows that each got right and wrong, if any."""
    if not right:
        return None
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


def _keys(labels: Iterable[str]) -> set[str]:
    return set(map(label_key, labels))
