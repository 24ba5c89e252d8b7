"""Accuracy beside encoder + logistic regression, on the same splits and the same vectors."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from sklearn.metrics import accuracy_score, f1_score

from benchmarks import splits
from benchmarks.results import Results, markdown, spread
from benchmarks.splits import SEEDS, Row, Split
from benchmarks.vector_cache import cached_vectors
from textkin import Project, Settings
from textkin.graphstore.layout import open_store
from textkin.models.validation import regression
from textkin.workers.encoding import load_encoder

MAIN_SETS = ["agnews", "snippets", "ohsumed", "tagmynews", "mr"]
OTHER_SETS = ["trec", "banking77", "thucnews"]
_SHOTS = {"banking77": 5}


def measure(data: Path, work: Path, settings: Settings, results: Results, only: list[str]) -> None:
    with cached_vectors(work / "vectors"):
        for name in only or MAIN_SETS + OTHER_SETS:
            rows = splits.read_set(data, name)
            for seed in SEEDS:
                split = splits.few(rows, seed, _SHOTS.get(name, 20))
                if (key := f"stored {name} {seed}") not in results:
                    results[key] = _compare(settings, name, split, seed, store_all=True)
                if name in MAIN_SETS and (key := f"new {name} {seed}") not in results:
                    results[key] = _compare(
                        settings, f"{name}-{seed}", split, seed, store_all=False
                    )


def _compare(
    settings: Settings, name: str, split: Split, seed: int, store_all: bool
) -> dict[str, float]:
    project = Project(name, settings=settings)
    scored = split.pool + split.new if store_all else split.new
    # One project serves every seed of a set: `sync` takes the last seed's labels away.
    project.ingest(splits.records(split.known, scored if store_all else split.pool), sync=True)
    model = project.train(seed=seed, evaluate=False)
    answers = {p.id: p.labels for p in project.classify(splits.records([], scored))}
    ours = [next(iter(answers[row["id"]]), "") for row in scored]

    assert model.graph.encoder
    encoder = load_encoder(open_store(settings), name, model.graph.encoder)
    vectors = encoder.encode([row["text"] for row in split.known]).vectors
    peer = regression().fit(vectors, [row["label"] for row in split.known])
    theirs = peer.predict(encoder.encode([row["text"] for row in scored]).vectors)
    return _score("textkin", scored, ours) | _score("peer", scored, theirs)


def _score(who: str, rows: list[Row], guesses: Sequence[str]) -> dict[str, float]:
    truth = [row["label"] for row in rows]
    return {
        f"{who} accuracy": 100 * accuracy_score(truth, guesses),
        f"{who} f1": 100 * f1_score(truth, guesses, labels=sorted(set(truth)), average="macro"),
    }


def tables(results: Results) -> str:
    return "\n\n".join(
        [
            "All texts stored",
            _table(results, "stored", MAIN_SETS, with_mean=True),
            _table(results, "stored", OTHER_SETS, with_mean=False),
            "New texts, with 1,000 unlabelled ones stored",
            _table(results, "new", MAIN_SETS, with_mean=True),
        ]
    )


def _table(results: Results, setting: str, sets: list[str], with_mean: bool) -> str:
    sets = [name for name in sets if all(f"{setting} {name} {seed}" in results for seed in SEEDS)]

    def column(figure: str, less: str | None = None) -> list[list[float]]:
        runs = [[results[f"{setting} {name} {seed}"] for seed in SEEDS] for name in sets]
        values = [[run[figure] - (run[less] if less else 0) for run in seeds] for seeds in runs]
        return values + [list(map(mean, zip(*values, strict=True)))] * bool(with_mean and sets)

    def cells(values: list[list[float]], sign: str = "") -> list[str]:
        return [spread(seeds, sign) for seeds in values]

    return markdown(
        ["", *sets, *["mean"] * with_mean],
        [
            ["Encoder + LR, accuracy", *cells(column("peer accuracy"))],
            ["textkin, accuracy", *cells(column("textkin accuracy"))],
            ["Difference", *cells(column("textkin accuracy", less="peer accuracy"), "+")],
            ["Encoder + LR, macro-F1", *cells(column("peer f1"))],
            ["textkin, macro-F1", *cells(column("textkin f1"))],
        ],
    )
