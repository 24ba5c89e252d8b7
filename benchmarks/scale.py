"""Measures growth with the number of texts, and what workers gain and cost, on tweet_emoji."""

from pathlib import Path

import numpy as np
import torch

from benchmarks import splits
from benchmarks.results import Results, markdown
from benchmarks.stopwatch import Bench, empty_bench
from tests.team import Team
from textkin import Project
from textkin_graphstore.layout import open_store
from textkin_models.backends.on_torch import TorchBackend
from textkin_models.search.exact import ExactSearch
from textkin_models.search.nearest import nearest
from textkin_models.text.language import ENGLISH_ENCODER
from textkin_schema.arrays import TEXT
from textkin_workers.hgat.graph import StoredHin

SMALL, LARGE = 10_000, 100_000
QUEUED_TEXTS = 6000
WARM_TEXTS = 4000
_RECALL_SAMPLE = 1000
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), "1")


def thinned_encoder(work: Path, layers: int | None) -> list[str]:
    """Return the flags for the default encoder cut to its first layers, or none for all of it."""
    if layers is None:
        return []
    folder = work / f"encoder-{layers}"
    if not folder.exists():
        from sentence_transformers import SentenceTransformer

        config = {"num_hidden_layers": layers}
        SentenceTransformer(ENGLISH_ENCODER, config_kwargs=config).save(str(folder))
    return ["--encoder", str(folder)]


def measure_growth(data: Path, results: Results, encoder: list[str]) -> None:
    split = splits.few(splits.read_set(data, "tweet_emoji"), seed=0)
    for size in (SMALL, LARGE):
        if f"run {size}" in results:
            continue
        with empty_bench() as bench:
            rows = splits.records(split.known, split.pool + split.new)[:size]
            splits.write_csv(bench.folder / "all.csv", rows)
            results[f"run {size}"] = bench.textkin("run", "all.csv", "--no-evaluate", *encoder)
            if size == LARGE:
                results["recall"] = {"recall": _recall(bench)}


def measure_memory(data: Path, results: Results, encoder: list[str]) -> None:
    if f"classify {LARGE}" in results:
        return
    with empty_bench() as bench:
        new = _train_small_model(bench, data, encoder)
        for size in (SMALL, LARGE):
            splits.write_csv(bench.folder / "new.csv", new[:size])
            results[f"classify {size}"] = bench.textkin("classify", "new.csv", "--out", "out.csv")


def measure_queue(data: Path, results: Results) -> None:
    if "workers 2" in results:
        return
    with empty_bench() as bench:
        new = _train_small_model(bench, data, [])
        splits.write_csv(bench.folder / "new.csv", new[:QUEUED_TEXTS])
        team = Team(bench.folder, bench.environment())
        team.start_redis()
        try:
            queued = {"TEXTKIN_BROKER_URL": team.url}
            classify = ("classify", "new.csv", "--out", "out.csv")
            results["workers 0"] = bench.textkin(*classify, env=_ONE_THREAD)
            for workers in (1, 2):
                # Fresh workers have to load the model, just as the calling process had to.
                team.kill_workers()
                for _ in range(workers):
                    team.start_worker("worker", "--threads", "1")
                team.wait_for_workers()
                results[f"workers {workers}"] = bench.textkin(*classify, env=queued)
        finally:
            team.close()


def measure_warm_workers(data: Path, results: Results) -> None:
    if "warm workers 2" in results:
        return
    with empty_bench() as bench:
        new = _train_small_model(bench, data, [])
        splits.write_csv(bench.folder / "new.csv", new[:WARM_TEXTS])
        team = Team(bench.folder, bench.environment())
        team.start_redis()
        try:
            queued = {"TEXTKIN_BROKER_URL": team.url}
            for workers in (1, 2):
                team.start_worker("worker", "--threads", "1")
                team.wait_for_workers()
                # A part for each worker, so that all have loaded the model.
                warming = new[WARM_TEXTS : WARM_TEXTS + 1000 * (workers - 1) + 200]
                splits.write_csv(bench.folder / "warm.csv", warming)
                bench.textkin("classify", "warm.csv", "--out", "out.csv", env=queued)
                figures = bench.textkin("classify", "new.csv", "--out", "out.csv", env=queued)
                results[f"warm workers {workers}"] = figures
        finally:
            team.close()


def _train_small_model(bench: Bench, data: Path, encoder: list[str]) -> list[splits.Row]:
    """Returns all the tweets. The few that the model's graph holds come last."""
    split = splits.few(splits.read_set(data, "tweet_emoji"), seed=0)
    splits.write_csv(bench.folder / "few.csv", splits.records(split.known, split.pool))
    bench.textkin("run", "few.csv", "--no-evaluate", *encoder)
    return splits.records([], split.new + split.pool + split.known)


def _recall(bench: Bench) -> float:
    """Return the share of the true nearest texts that the stored SIMILAR_TO edges reach."""
    info = Project("all", settings=bench.settings).status().models[-1].graph
    graph = StoredHin(open_store(bench.settings), "all", info)
    features = graph.features(TEXT, np.arange(len(graph.nodes.digests)))
    # Originals are in the order of their hashes, so the first ones are a fair sample.
    sample = np.arange(_RECALL_SAMPLE)
    search = ExactSearch(features, TorchBackend(torch.device("cpu")))
    exact = nearest(search, features, features[sample], graph.options.neighbours, sample)
    graph.expand(sample, 1)
    return exact.multiply(graph.edges(sample)[:, : len(features)]).nnz / exact.nnz


def tables(results: Results) -> str:
    def row(title: str, first: str, second: str, figure: str, unit: str) -> list[list[str]]:
        if first not in results or second not in results:
            return []
        before, after = results[first][figure], results[second][figure]
        shown = (f"{value:,.{0 if unit == 's' else 2}f} {unit}" for value in (before, after))
        return [[title, *shown, f"{after / before:.2f}"]]

    runs = f"run {SMALL}", f"run {LARGE}"
    growth = [
        *row("`run --no-evaluate`, time", *runs, "seconds", "s"),
        *row("`run --no-evaluate`, memory with Neo4j", *runs, "gb with store", "GB"),
        *row("`classify`, memory", f"classify {SMALL}", f"classify {LARGE}", "gb", "GB"),
        *row(
            "`classify`, memory with Neo4j",
            f"classify {SMALL}",
            f"classify {LARGE}",
            "gb with store",
            "GB",
        ),
    ]
    queue = [
        *row("From no queue to one worker", "workers 0", "workers 1", "seconds", "s"),
        *row("From two workers to one", "workers 2", "workers 1", "seconds", "s"),
        *row(
            f"The same, warm, on {WARM_TEXTS:,}", "warm workers 2", "warm workers 1", "seconds", "s"
        ),
    ]
    shown = [
        markdown(["", f"{SMALL:,} texts", f"{LARGE:,} texts", "Ratio"], growth),
        markdown([f"`classify`, {QUEUED_TEXTS:,} new texts", "From", "To", "Ratio"], queue),
    ]
    if "recall" in results:
        shown.append(
            f"Recall of the nearest texts at {LARGE:,}: {results['recall']['recall']:.1%}."
        )
    return "\n\n".join(shown)
