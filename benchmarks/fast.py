"""Measures the accuracy and the speed of `--method fast`, beside fastText and encoder + LR."""

import hashlib
import time
from collections.abc import Callable
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks import speed, splits
from benchmarks.accuracy import MAIN_SETS
from benchmarks.lab import Lab
from benchmarks.pathwalk_accuracy import trained_fasttext
from benchmarks.results import Results, markdown, spread
from benchmarks.splits import SEEDS, Row
from benchmarks.standalone import Setup
from benchmarks.stopwatch import empty_bench
from textkin import FastModel
from textkin_models.evaluation.calibration import calibrated
from textkin_models.hgat.cascade import ASKED_THE_GRAPH
from textkin_models.hgat.distillation import StudentLearner
from textkin_models.learner import Learner
from textkin_models.text.language import ENGLISH_ENCODER

_CASCADE, _ROWS, _TRIES = 0.6, (1_000_000, 100_000), 3
_FIGURES = {
    "fastText": "fastText",
    "peer": "Encoder + LR",
    "student": "`fast`",
    "cascade": f"`fast` with `cascade={_CASCADE}`",
    "sent": "Texts that this sends to the graph, %",
    "teacher": "Its teacher",
}


def measure(data: Path, setup: Setup, results: Results, only: list[str]) -> None:
    for name in only or MAIN_SETS:
        rows = splits.read_set(data, name)
        stored, new = ([row for row in rows if _is_stored(row) == kept] for kept in (True, False))
        lab = cache(partial(Lab.of, setup, stored))
        for seed in SEEDS:
            if (key := f"fast {name} {seed}") not in results:
                results[key] = _compare(lab(), splits.for_figures(new), seed)


def _is_stored(row: Row) -> bool:
    return hashlib.sha256(f"stored:{row['id']}".encode()).digest()[0] < 0.7 * 256


def _compare(lab: Lab, new: list[Row], seed: int) -> dict[str, float]:
    rows = splits.few(lab.stored, seed).known
    known, asked = lab.examples(rows), lab.examples(new)
    teachers = lab.learner(seed)
    learners: dict[str, Learner] = {
        "teacher": teachers,
        "student": StudentLearner(teachers, lab.graph, lab.corpus),
    }
    found = {}
    for name, learner in learners.items():
        model = learner.fit(known, None, False, "Training")
        calibration = lab.corrected(model, known)
        raw = model.score(asked.texts, lab.recipe.answer).scores
        found[name] = calibrated(raw, calibration, False)
    mixed = model.score(asked.texts, lab.recipe.answer.model_copy(update={"cascade": _CASCADE}))
    found["cascade"] = calibrated(mixed.scores, calibration, False)
    found["peer"] = lab.regression(known, asked.texts, seed)
    guesses = _fasttext(rows)([text.body for text in asked.texts])
    found["fastText"] = np.array(guesses)[:, None] == np.array(lab.names)
    accuracies = {name: lab.figures(asked, scores)["accuracy"] for name, scores in found.items()}
    return accuracies | {"sent": 100 * mixed.flags[ASKED_THE_GRAPH].mean()}


def _fasttext(rows: list[Row]) -> Callable[[list[str]], list[str]]:
    return trained_fasttext([row["text"] for row in rows], [row["label"] for row in rows])


def measure_speed(data: Path, results: Results) -> None:
    """Time each model when it is loaded, and then the whole command with a stored student."""
    if "fast peer speed" in results:
        return
    split, new = splits.few(splits.read_set(data, "agnews"), 0), speed.new_texts(data, "agnews")
    asked = [row["text"] for row in new]
    with empty_bench() as bench:
        records = splits.records(split.known, split.pool + split.new)
        splits.write_csv(bench.folder / "all.csv", records)
        training = ["--method", "fast", "--encoder", ENGLISH_ENCODER, "--no-evaluate"]
        bench.textkin("run", "all.csv", *training)
        bench.textkin("models", "export", "model")
        results["fast loaded"] = {
            "student": _rate(FastModel(bench.folder / "model").predict, asked),
            "fastText": _rate(_fasttext(split.known), asked),
        }
        for count in _ROWS:
            texts = enumerate(islice(cycle(asked), count))
            splits.write_csv(
                bench.folder / "many.csv", ({"id": n, "text": f"{t} {n}"} for n, t in texts)
            )
            for key in (f"fast command {count} {n}" for n in range(_TRIES)):
                if key not in results:
                    results[key] = bench.textkin("classify", "many.csv", "--out", "out.csv")
    results["fast peer speed"] = {"peer": _rate(_peer(split.known), asked[:500])}


def _peer(known: list[Row]) -> Callable[[list[str]], object]:
    from sentence_transformers import SentenceTransformer
    from sklearn.linear_model import LogisticRegression

    encode = partial(SentenceTransformer(ENGLISH_ENCODER).encode, normalize_embeddings=True)
    vectors = encode([row["text"] for row in known])
    head = LogisticRegression().fit(vectors, [row["label"] for row in known])
    return lambda texts: head.predict(encode(texts))


def _rate(predict: Callable[[list[str]], object], asked: list[str]) -> float:
    predict(asked[:100])
    times = []
    for _ in range(_TRIES):
        began = time.perf_counter()
        predict(asked)
        times.append(time.perf_counter() - began)
    return len(asked) / float(np.median(times))


def tables(results: Results) -> str:
    def row(figure: str) -> list[str]:
        runs = np.array([results.over_seeds(f"fast {name}", figure) for name in MAIN_SETS])
        return [_FIGURES[figure], *map(spread, [*runs, runs.mean(axis=0)])]

    found = ["fast: new texts", markdown(["", *MAIN_SETS, "mean"], list(map(row, _FIGURES)))]
    if "fast peer speed" in results:
        loaded = results["fast loaded"] | results["fast peer speed"]

        def beside_fasttext(rate: float) -> list[str]:
            return [f"{rate:,.0f}", f"{rate / loaded['fastText']:.3f}"]

        def command(count: int) -> list[str]:
            runs = [results[f"fast command {count} {n}"] for n in range(_TRIES)]
            seconds, gb = (
                float(np.median([run[key] for run in runs])) for key in ("seconds", "gb")
            )
            return [
                f"{count:,}",
                f"{seconds:.0f} s",
                f"{gb:.2f} GB",
                *beside_fasttext(count / seconds),
            ]

        rates = [[_FIGURES[name], *beside_fasttext(rate)] for name, rate in loaded.items()]
        speed_columns = ["Texts a second", "Against fastText"]
        found += [
            markdown(["Loaded", *speed_columns], rates),
            markdown(
                ["Rows", "Time", "Peak memory", *speed_columns], [*map(command, sorted(_ROWS))]
            ),
        ]
    return "\n\n".join(found)
