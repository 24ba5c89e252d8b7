"""Measures the choice of encoder, and the flag, on English sets and on a mix of languages."""

from pathlib import Path

import numpy as np

from benchmarks import splits
from benchmarks.requests_abroad import REQUESTS
from benchmarks.results import Results, markdown
from benchmarks.splits import Row
from benchmarks.standalone import Figures, Setup
from textkin_models import standalone
from textkin_models.encoder.languages import ReadLanguages
from textkin_models.text.language import ENGLISH, ENGLISH_ENCODER, SAMPLE, default_encoder
from textkin_schema.options.abstain import UNREAD_LANGUAGE

ENGLISH_SETS = [
    *("agnews", "banking77", "cr", "goemotions", "mpqa", "mr", "ohsumed", "snippets", "sst2"),
    *("subj", "tagmynews", "trec", "tweet_emoji", "twitter"),
]
_ENGLISH_PER_INTENT, _LABELLED_PER_INTENT = 42, 10
_SIZES, _DRAWS = (100, 400, SAMPLE), 3
#: Each mix has this many requests in other languages, and this encoder if it is not the default.
_MIXES = {"48": (48, None), "48, English encoder": (48, ENGLISH_ENCODER), "8": (8, None)}


def measure(data: Path, setup: Setup, results: Results, only: list[str]) -> None:
    for name in only or ENGLISH_SETS:
        if (key := f"language {name}") not in results:
            results[key] = _in_english(setup, splits.for_figures(splits.read_set(data, name)))
    for name, (count, encoder) in _MIXES.items():
        if (key := f"language mix {name}") not in results:
            results[key] = _mixed(setup, splits.read_set(data, "banking77"), count, encoder)


def tables(results: Results) -> str:
    def table(keys: list[str]) -> str:
        found = {key: results[f"language {key}"] for key in keys if f"language {key}" in results}
        rows = [[key, *(f"{x:.1f}" for x in figures.values())] for key, figures in found.items()]
        return markdown(["", *next(iter(found.values()), [])], rows)

    return f"Languages\n\n{table(ENGLISH_SETS)}\n\n{table([f'mix {name}' for name in _MIXES])}"


def _in_english(setup: Setup, rows: list[Row]) -> Figures:
    texts = [row["text"] for row in splits.shuffled(rows, 0)]
    samples = [texts[n * size :][:size] for size in _SIZES for n in range(_DRAWS)]
    kept = [default_encoder(sample) == ENGLISH_ENCODER for sample in samples if sample]
    options = setup.options("hgat", {}, encoder=ENGLISH_ENCODER)
    embedder = setup.resources(standalone.corpus_of([], []), options).embedder
    assert embedder
    unread = ReadLanguages.of(embedder, ENGLISH, []).unread(texts[:5000])
    return {"English encoder kept, %": 100 * np.mean(kept), "flagged, %": 100 * unread.mean()}


def _mixed(setup: Setup, rows: list[Row], count: int, encoder: str | None) -> Figures:
    """Only English requests are labelled."""
    rows, known, english = splits.shuffled(splits.for_figures(rows), 0), [], []
    for intent in REQUESTS:
        own = [(row["text"], intent) for row in rows if row["label"] == intent]
        known += own[:_LABELLED_PER_INTENT]
        english += own[_LABELLED_PER_INTENT:_ENGLISH_PER_INTENT]
    others = [(text, intent) for intent, texts in REQUESTS.items() for text in texts]
    others = [others[n] for n in np.random.default_rng(0).permutation(len(others))[:count]]
    texts = [text for text, _ in known + english + others]
    labels = [intent for _, intent in known] + [None] * (len(texts) - len(known))
    model = standalone.train(texts, labels, setup.options("hgat", {}, encoder=encoder))
    figures = {}
    for name, asked in {"English": english, "others": others}.items():
        answers = model.classify(text for text, _ in asked)
        right = [one.labels == [intent] for one, (_, intent) in zip(answers, asked, strict=True)]
        figures[f"{name} right, %"] = 100 * np.mean(right)
        figures[f"{name} flagged, %"] = 100 * np.mean([UNREAD_LANGUAGE in a.flags for a in answers])
    return figures
