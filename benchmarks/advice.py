"""Measures calibration, novelty and labelling advice, each beside a baseline."""

import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from statistics import median

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from benchmarks import splits
from benchmarks.lab import Lab
from benchmarks.results import Results
from benchmarks.splits import SEEDS, Row
from benchmarks.standalone import Figures, Setup
from benchmarks.stopwatch import empty_bench
from textkin import Project
from textkin_models.advice import auditing, suggesting
from textkin_models.evaluation.calibration import calibrated
from textkin_models.evaluation.metrics import calibration_error
from textkin_models.evaluation.validation import Folds, OutOfFold
from textkin_models.hgat.learner import HgatLearner
from textkin_models.hgat.model import TrainedHgat
from textkin_models.hin.new_texts import place_texts
from textkin_models.hin.novelty import blended
from textkin_models.labels import TrainingSet
from textkin_schema.arrays import Floats
from textkin_schema.examples import Examples, Scored, Text
from textkin_schema.keys import normalise
from textkin_schema.options.abstain import FAR_ABOVE, AbstainOptions
from textkin_schema.payloads import Question
from textkin_workers.steps import survey

SETS = ["snippets", "tagmynews", "ohsumed", "banking77"]
PARTS = ["calibration", "names", "novelty", "audit", "suggestions"]
_SHOTS = {"banking77": 5}
_PICKED_PER_CLASS, _FLIPPED, _TIMED = 10, 0.1, 200


def measure(data: Path, setup: Setup, results: Results, only: list[str]) -> None:
    for name in only or SETS:
        one = _OneSet(name, splits.read_set(data, name), setup)
        for part, seed in ((part, seed) for part in PARTS for seed in SEEDS):
            if (key := f"{part} {name} {seed}") not in results:
                results[key] = getattr(one, part)(seed)


def measure_speed(data: Path, results: Results) -> None:
    """Each call has a text of its own, and the two kinds of call take turns."""
    if "explain speed" in results:
        return
    split = splits.few(splits.read_set(data, "agnews"), 0)
    with empty_bench() as bench:
        project = Project("explained", settings=bench.settings)
        project.ingest(splits.records(split.known, split.pool + split.new[3 * _TIMED :]))
        project.train(evaluate=False)
        texts = [row["text"] for row in split.new]
        project.classify(texts[:_TIMED])
        project.explain(texts[0])
        calls = {"classify": lambda text: project.classify([text]), "explain": project.explain}
        spent: dict[str, list[float]] = {name: [] for name in calls}
        for number, text in enumerate(texts[_TIMED : 3 * _TIMED]):
            name, began = list(calls)[number % 2], time.perf_counter()
            calls[name](text)
            spent[name].append(1000 * (time.perf_counter() - began))
    results["explain speed"] = {name: median(times) for name, times in spent.items()}


class _OneSet:
    """Every text is in the graph. Figures leave out the texts that designs were chosen on."""

    def __init__(self, name: str, rows: list[Row], setup: Setup) -> None:
        self._name, self._rows, self._setup = name, rows, setup

    def calibration(self, seed: int) -> Figures:
        lab, (rows, asked_rows) = self._lab, self._split(seed)
        model, asked = lab.classifier(rows, [], seed, evaluate=True), lab.examples(asked_rows)
        questions = [Question("", text.body, None) for text in asked.texts]

        def answers(scores: Floats) -> tuple[Floats, np.ndarray]:
            return scores.max(axis=1), scores.argmax(axis=1) == asked.classes.argmax(axis=1)

        found = model.answer(questions, abstain=AbstainOptions(target_precision=0.9))
        best, right = answers(
            np.array([[one.scores.get(n, 0) for n in lab.names] for one in found])
        )
        kept = np.array([bool(one.labels) for one in found])
        return {
            "raw error": calibration_error(*answers(self._scores(model.model, asked))),
            "peer error": calibration_error(*answers(self._peer(lab.examples(rows), asked))),
            "error": calibration_error(best, right),
            "precision": right[kept].mean(),
            "coverage": kept.mean(),
        }

    def names(self, seed: int) -> Figures:
        lab, asked = self._lab, self._lab.examples(splits.for_figures(self._rows))
        named = TrainingSet(lab.names, lab.examples([]), None, dict.fromkeys(lab.names, ""))
        learner = HgatLearner(lab.graph, lab.recipe, seed, named.prompts)
        model = learner.fit(named.examples, None, False, "Training")
        vectors = lab.vectors([Text(prompt.text) for prompt in named.prompts])
        cosines = lab.vectors(asked.texts) @ vectors.T
        found = {"ours": self._scores(model, asked), "cosine": cosines}
        return {name: lab.figures(asked, scores)["accuracy"] for name, scores in found.items()}

    def novelty(self, seed: int) -> Figures:
        lab, (rows, asked_rows) = self._lab, self._split(seed)
        count = round(len(lab.names) / 4)
        unseen = set(np.random.default_rng(seed).permutation(lab.names)[:count])
        known = _own_classes([row for row in rows if row["label"] not in unseen])
        asked = lab.examples(asked_rows)
        stray = asked.classes[:, np.isin(lab.names, list(unseen))].any(axis=1)
        # Novelty does not depend on the network, so that need not be trained for long.
        model = lab.learner(seed, steps=1, self_training_rounds=0).fit(known, None, False, "")
        ours = model.score(asked.texts, lab.recipe.answer).novelty
        assert ours is not None
        vectors, own = (lab.vectors(examples.texts) for examples in (asked, known))
        found = {
            "ours": ours,
            "top score": -self._peer(known, asked).max(axis=1),
            "nearest": -(vectors @ own.T).max(axis=1),
        }
        flagged = ours > FAR_ABOVE
        return {name: 100 * roc_auc_score(stray, scores) for name, scores in found.items()} | {
            "strays flagged": 100 * flagged[stray].mean(),
            "others flagged": 100 * flagged[~stray].mean(),
        }

    def audit(self, seed: int) -> Figures:
        from cleanlab.rank import get_label_quality_scores

        true, random = self._lab.examples(self._split(seed)[0]), np.random.default_rng(seed)
        given, classes = true.classes.argmax(axis=1), true.classes.shape[1]
        flipped = random.permutation(len(true)) < round(_FLIPPED * len(true))
        given[flipped] = (given[flipped] + random.integers(1, classes, flipped.sum())) % classes
        known = Examples(true.texts, given[:, None] == np.arange(classes))

        tried = self._out_of_fold(known, seed)
        ours = auditing.label_scores(tried.scores, tried.classes, False)
        ours[~tried.folds.scored] = 1
        theirs = np.zeros(known.classes.shape)
        for _, held in StratifiedKFold(5, shuffle=True, random_state=seed).split(given, given):
            out = np.isin(np.arange(len(known)), held)
            theirs[out] = self._peer(known.take(~out), known.take(out))
        found = {"ours": ours, "cleanlab": get_label_quality_scores(given, theirs)}
        return {name: 100 * average_precision_score(flipped, -s) for name, s in found.items()}

    def suggestions(self, seed: int) -> Figures:
        """Half the labels are picked with no model, and half with a model of those."""
        lab, rows = self._lab, splits.shuffled(self._rows, seed)
        size, budget = min(len(rows) // 2, survey.SAMPLE), _PICKED_PER_CLASS * len(lab.names)
        pool = list({normalise(row["text"]): row for row in rows[:size]}.values())
        asked, first = lab.examples(splits.for_figures(rows[size:])), budget // 2
        texts = [Text(normalise(row["text"])) for row in pool]
        points = blended(lab.graph, place_texts(lab.graph, texts).nodes)

        def learnt(picks: np.ndarray) -> Callable[[list[Text]], Floats]:
            chosen = [pool[row] for row in picks]
            known = _own_classes(chosen)
            model = self._fit(known, seed)
            calibration = lab.corrected(model, known)
            columns = np.isin(lab.names, [row["label"] for row in chosen])

            def scores(some: list[Text]) -> Floats:
                raw, found = (
                    model.score(some, lab.recipe.answer),
                    np.zeros((len(some), len(columns))),
                )
                found[:, columns] = calibrated(raw.scores, calibration, False)
                return found

            return scores

        def doubts(picks: np.ndarray) -> tuple[np.ndarray, Floats]:
            rest = np.setdiff1d(np.arange(len(pool)), picks)
            return rest, suggesting.doubts(learnt(picks)(texts)[rest], None)

        ours = suggesting.pick(points, points[:0], None, first)[0]
        rest, doubt = doubts(ours)
        more = suggesting.pick(points[rest], points[ours], doubt, budget - first)[0]
        picked = {"ours": np.append(ours, rest[more]), "random": np.arange(budget)}
        rest, doubt = doubts(np.arange(first))
        picked["uncertainty"] = np.append(
            np.arange(first), rest[np.argsort(-doubt)[: budget - first]]
        )
        return {
            name: lab.figures(asked, learnt(picks)(asked.texts))["accuracy"]
            for name, picks in picked.items()
        }

    def _split(self, seed: int) -> tuple[list[Row], list[Row]]:
        split = splits.few(self._rows, seed, _SHOTS.get(self._name, 20))
        return split.known, splits.for_figures(split.pool + split.new)

    def _fit(self, known: Examples, seed: int) -> TrainedHgat:
        return self._lab.learner(seed).fit(known, None, False, "Training")

    def _scores(self, model: TrainedHgat, asked: Examples) -> Floats:
        return model.score(asked.texts, self._lab.recipe.answer).scores

    def _out_of_fold(self, known: Examples, seed: int) -> OutOfFold:
        def held_out(held: np.ndarray, title: str) -> Scored:
            model = self._fit(known.take(~held), seed)
            return model.score(known.take(held).texts, self._lab.recipe.answer)

        return OutOfFold.of(Folds.of(known, seed), held_out)

    def _peer(self, known: Examples, asked: Examples) -> Floats:
        return self._lab.regression(known, asked.texts)

    @cached_property
    def _lab(self) -> Lab:
        return Lab.of(self._setup, self._rows)


def _own_classes(rows: list[Row]) -> Examples:
    """Return examples with only the classes that these rows have, as in a project of them."""
    labelled = ((Text(normalise(row["text"])), [row["label"]]) for row in rows)
    return Examples.of(labelled, sorted({row["label"] for row in rows}))
