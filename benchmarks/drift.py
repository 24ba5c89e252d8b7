"""Measures how often `drift` reports a class that is new, and how often it raises a false alarm."""

import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Self

from benchmarks import splits
from benchmarks.results import Results, markdown
from benchmarks.splits import Row
from benchmarks.standalone import Setup, corpus_with
from textkin_models.drift.baseline import Baseline, Batch
from textkin_models.drift.comparison import Comparison
from textkin_models.standalone import learner_in_memory
from textkin_schema.keys import body_digest, normalise
from textkin_schema.payloads import Question

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
#: Each trial has a set, an encoder, a number of models, and of draws for each model.
TRIALS = [
    ("banking77", MINILM, 2, 20),
    ("banking77", "none", 1, 20),
    ("tagmynews", MINILM, 7, 3),
    ("agnews", MINILM, 4, 5),
]
ROWS, STORED, BATCH, NEW, SURGE = 6000, 3000, 600, 30, 90
#: A model of a set with many classes lacks this many of them, and each batch brings one.
LACKING = 10
COLUMNS = ["reported", "false alarm", "surge", "expected", "precision"]


def measure(data: Path, setup: Setup, results: Results, sets: list[str]) -> None:
    for name, encoder, models, draws in TRIALS:
        for seed in range(models if name in (sets or [name]) else 0):
            if (key := f"drift {name} {encoder} {seed}") not in results:
                trial = Trial.of(splits.fixed_sample(data, name, ROWS), setup, seed, encoder)
                results[key] = trial.figures(draws)


def tables(results: Results) -> str:
    rows = []
    for name, encoder, models, draws in TRIALS:
        keys = [f"drift {name} {encoder} {seed}" for seed in range(models)]
        if all(key in results for key in keys):
            *counts, expected, true = (sum(results[k][one] for k in keys) for one in COLUMNS)
            cells = [f"{count:.0f} of {models * draws}" for count in counts]
            cells += [f"{n / (models * draws):.1%}" if expected else "" for n in (expected, true)]
            rows.append([name + ", by words" * (encoder == "none"), *cells])
    header = ["New class reported", "False alarms", "Surge taken for new"]
    return markdown(["", *header, "Expected precision", "True precision"], rows)


@dataclass
class Trial:
    """A model that lacks some classes, and rows of all classes that it has not seen."""

    baseline: Baseline
    known: list[Row]
    lacking: list[list[Row]]
    chance: random.Random

    @classmethod
    def of(cls, rows: list[Row], setup: Setup, seed: int, encoder: str) -> Self:
        chance, rows = random.Random(seed), splits.shuffled(rows, seed)
        names = sorted(name for name, n in Counter(r["label"] for r in rows).items() if n >= NEW)
        many = len(names) > 2 * LACKING
        lacking = chance.sample(names, LACKING) if many else [names[seed % len(names)]]
        known = [row for row in rows if row["label"] not in lacking]
        stored = known[: min(STORED, len(known) - 2 * BATCH)]
        labelled = splits.few(stored, seed, shots=5 if many else 20).known
        options = setup.options("hgat", {"entities": "none"}, seed, encoder)
        # Only cross-validation gives an expected precision, and it makes a model thrice as slow.
        options = options.model_copy(update={"evaluate": many})
        corpus = corpus_with(stored, labelled)
        learner = learner_in_memory(corpus, options, setup.resources(corpus, options))
        classifier = setup.classifier(corpus, [], learner, options)
        baseline = Baseline(
            classifier,
            _questions(stored),
            list(zip(_questions(labelled), (row["label"] for row in labelled), strict=True)),
            {body_digest(normalise(row["text"])) for row in labelled},
        )
        new = [[row for row in rows if row["label"] == name] for name in lacking]
        return cls(baseline, known[len(stored) :], new, chance)

    def figures(self, draws: int) -> dict[str, float]:
        """Return each figure's sum over the draws."""
        found = [self._draw(self.lacking[draw % len(self.lacking)]) for draw in range(draws)]
        return dict(zip(COLUMNS, map(sum, zip(*found, strict=True)), strict=True))

    def _draw(self, lacking: list[Row]) -> list[float]:
        usual, new = self.chance.sample(self.known, BATCH), self.chance.sample(lacking, NEW)
        changed = self.compared(rows := new + usual[NEW:])
        label_of = {row["id"]: row["label"] for row in rows}
        name = self.chance.choice(usual)["label"]
        spare = [row for row in self.known if row["label"] == name and row not in usual]
        surge = self.chance.sample(spare, min(SURGE, len(spare)))
        return [
            _is_a_group(changed, new),
            bool(self.compared(usual).drift().alarms),
            _is_a_group(self.compared(surge + usual[len(surge) :]), surge),
            precision.now if (precision := changed.drift().precision) else 0,
            mean(one.best == label_of[one.id] for one in changed.batch.answers),
        ]

    def compared(self, rows: list[Row]) -> Comparison:
        classifier, asked = self.baseline.classifier, _questions(rows)
        batch = Batch.of(len(rows), classifier.answer(asked), classifier.features(asked))
        return Comparison(self.baseline, batch)


def _is_a_group(comparison: Comparison, rows: list[Row]) -> bool:
    """Say whether these rows make up at least half of a group that is reported."""
    ids, answers = {row["id"] for row in rows}, comparison.batch.answers
    return any(mean(answers[at].id in ids for at in group) >= 0.5 for group in comparison.groups)


def _questions(rows: list[Row]) -> list[Question]:
    return [Question(row["id"], row["text"]) for row in rows]
