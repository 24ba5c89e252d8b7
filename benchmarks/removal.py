"""Compares the effect shown for a text's deciding word with classifying the text without it."""

import re
import time
from pathlib import Path

import numpy as np

from benchmarks import splits
from benchmarks.results import Results, markdown
from benchmarks.splits import Row
from benchmarks.standalone import Figures, Setup
from textkin_models import standalone
from textkin_models.classifier import Classifier
from textkin_models.text.tokens import FUNCTION_WORDS
from textkin_schema.options.training import TrainOptions
from textkin_schema.payloads import Question
from textkin_schema.records.explanation import Explanation

SETS = ["banking77", "tagmynews", "ohsumed"]
_STORED, _LABELLED, _EXPLAINED = 1000, 300, 100
_LONG_TEXTS, _JOINED = 5, 20
_ROWS = {
    "within 5": "The effect shown is within 5 points of the real one, % of texts",
    "largest gap": "The largest gap, points",
    "effect": "The mean real effect, points",
    "named": "The sentence names a word, % of texts",
    "filler": "The first word that it names is a function word, % of texts",
    "median": "A warm `explain`, median ms",
    "slowest": "The slowest, ms",
    "long": f"The slowest for {_JOINED} texts joined into one, ms",
}


def measure(data: Path, setup: Setup, results: Results, only: list[str]) -> None:
    for name in only or SETS:
        if (key := f"removal {name}") not in results:
            rows = splits.shuffled(splits.for_figures(splits.read_set(data, name)), 0)
            model = trained(setup, rows)
            results[key] = faithfulness(model, rows) | speed(model, rows)


def trained(setup: Setup, rows: list[Row]) -> Classifier:
    """Train with calibration, and with no cache of vectors, which would flatter the timings."""
    texts = [row["text"] for row in rows[:_STORED]]
    labels = [row["label"] if n < _LABELLED else None for n, row in enumerate(rows[:_STORED])]
    return standalone.train(
        texts, labels, TrainOptions.of("hgat", setup.encoder, 0, setup.defaults)
    )


def faithfulness(model: Classifier, rows: list[Row]) -> Figures:
    """Half the texts are stored, and half are new."""
    asked = rows[_STORED - _EXPLAINED // 2 : _STORED + _EXPLAINED // 2]
    found = [model.explain(Question("", row["text"])) for row in asked]
    shown, real = 100 * np.array([_shown_and_real(model, one) for one in found]).T
    firsts = [word for one in found for word in one.deciding_words[:1]]
    return {
        "within 5": 100 * np.mean(abs(shown - real) <= 5),
        "largest gap": abs(shown - real).max(),
        "effect": real.mean(),
        "named": 100 * len(firsts) / len(found),
        "filler": 100 * sum(word in FUNCTION_WORDS for word in firsts) / len(found),
    }


def speed(model: Classifier, rows: list[Row]) -> Figures:
    def milliseconds(text: str) -> float:
        began = time.perf_counter()
        model.explain(Question("", text))
        return 1000 * (time.perf_counter() - began)

    texts = [row["text"] for row in rows[_STORED + _EXPLAINED :]]
    milliseconds(texts.pop())
    short = list(map(milliseconds, texts[:_EXPLAINED]))
    long = [" ".join(texts[n * _JOINED :][:_JOINED]) for n in range(_LONG_TEXTS)]
    return {"median": np.median(short), "slowest": max(short), "long": max(map(milliseconds, long))}


def tables(results: Results) -> str:
    names = [name for name in SETS if f"removal {name}" in results]
    rows = [
        [title, *(f"{results[f'removal {name}'][figure]:.1f}" for name in names)]
        for figure, title in _ROWS.items()
    ]
    return f"Explanations\n\n{markdown(['', *names], rows)}"


def _shown_and_real(model: Classifier, found: Explanation) -> tuple[float, float]:
    """The word is cut out by a pattern of this file's own, and each text is classified alone."""
    word = next(iter(found.deciding_words), found.words[0].word)
    text, label = found.prediction.text, found.label or ""
    edited = re.sub(rf"(?i)(?<!\w)(?<!\w'){re.escape(word)}(?!'?\w)", "", text)
    whole, without = (model.classify([one])[0].scores.get(label, 0) for one in (text, edited))
    return next(one.effect for one in found.words if one.word == word), whole - without
