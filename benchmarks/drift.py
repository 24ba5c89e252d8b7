"""Measures how often `drift` reports a class that is new, and how often it raises a false alarm."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from benchmarks import splits
from benchmarks.results import Results
from benchmarks.splits import Row
from benchmarks.standalone import Setup, corpus_with
from textkin_models.drift.baseline import Baseline, Batch
from textkin_models.drift.comparison import Comparison
from textkin_models.standalone import learner_in_memory
from textkin_schema.keys import body_digest
from textkin_schema.payloads import Question

#: Each set has this many models. Each model lacks other classes, and is given this many batches.
SETS = {"banking77": (2, 20), "snippets": (8, 3), "tagmynews": (7, 3), "agnews": (4, 5)}
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
STORED, BATCH, NEW, SURGE = 3000, 600, 30, 90
#: A model of a set with many classes lacks this many of them, and each batch brings one.
LACKING = 10


def measure(data: Path, setup: Setup, results: Results, sets: list[str]) -> None:
    for name in sets or SETS:
        for seed in range(SETS[name][0]):
            if f"drift {name} {seed}" not in results:
                trial = Trial.of(splits.for_figures(splits.read_set(data, name)), setup, seed)
                results[f"drift {name} {seed}"] = trial.figures(SETS[name][1])


@dataclass
class Trial:
    """A model that lacks some classes, and rows of all classes that it has not seen."""

    baseline: Baseline
    known: list[Row]
    lacking: list[list[Row]]
    chance: random.Random

    @classmethod
    def of(
        cls, rows: list[Row], setup: Setup, seed: int, method: str = "hgat", encoder: str = ENCODER
    ) -> "Trial":
        chance, rows = random.Random(seed), splits.shuffled(rows, seed)
        names = sorted(name for name, n in Counter(r["label"] for r in rows).items() if n >= NEW)
        many = len(names) > 2 * LACKING
        lacking = chance.sample(names, LACKING) if many else [names[seed % len(names)]]
        known = [row for row in rows if row["label"] not in lacking]
        stored = known[: min(STORED, len(known) - BATCH - 2 * SURGE)]
        labelled = splits.few(stored, seed, shots=5 if many else 20).known
        options = setup.options(method, {"entities": "none"}, seed, encoder)
        # Stopping early gives the held-out scores that calibrate a model, at a third of the cost.
        options = options.model_copy(update={"evaluate": True})
        corpus = corpus_with(stored, labelled)
        learner = learner_in_memory(corpus, options, setup.resources(corpus, options))
        classifier = setup.classifier(corpus, [], learner, options)
        baseline = Baseline(
            classifier,
            _questions(stored),
            list(zip(_questions(labelled), (row["label"] for row in labelled), strict=True)),
            {body_digest(row["text"]) for row in labelled},
        )
        new = [[row for row in rows if row["label"] == name] for name in lacking]
        return cls(baseline, known[len(stored) :], new, chance)

    def figures(self, draws: int) -> dict[str, float]:
        found: dict[str, list[float]] = {}
        for draw in range(draws):
            for name, value in self._draw(self.lacking[draw % len(self.lacking)]):
                found.setdefault(name, []).append(value)
        return {name: mean(values) for name, values in found.items()} | {"draws": draws}

    def _draw(self, lacking: list[Row]) -> Iterator[tuple[str, float]]:
        usual = self.chance.sample(self.known, BATCH)
        yield "false alarm", bool(self.compared(usual).drift().alarms)

        rows = self.chance.sample(lacking, NEW) + usual[NEW:]
        comparison = self.compared(rows)
        drift, answers = comparison.drift(), comparison.batch.answers
        is_new = self._in_a_group(comparison, rows[:NEW])
        yield "reported", is_new(0.5)
        yield "any alarm", bool(drift.alarms)
        label_of = {row["id"]: row["label"] for row in rows}
        yield "precision", mean(one.best == label_of[one.id] for one in answers)
        if drift.precision:
            yield "expected", drift.precision.now

        name = self.chance.choice(usual)["label"]
        spare = [row for row in self.known if row["label"] == name and row not in usual]
        surge = self.chance.sample(spare, min(SURGE, len(spare)))
        yield "surge", self._in_a_group(self.compared(surge + usual[len(surge) :]), surge)(0.5)

    def compared(self, rows: list[Row]) -> Comparison:
        classifier, asked = self.baseline.classifier, _questions(rows)
        batch = Batch.of(len(rows), classifier.answer(asked), classifier.features(asked))
        return Comparison(self.baseline, batch)

    @staticmethod
    def _in_a_group(comparison: Comparison, rows: list[Row]) -> Callable[[float], bool]:
        ids, answers = {row["id"] for row in rows}, comparison.batch.answers
        shares = [mean(answers[at].id in ids for at in group) for group in comparison.groups]
        return lambda least: max(shares, default=0) >= least


def _questions(rows: list[Row]) -> list[Question]:
    return [Question(row["id"], row["text"]) for row in rows]
