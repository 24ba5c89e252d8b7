"""Measures a `run` of up to a million texts, which are spliced from tagmynews's headlines."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks import splits
from benchmarks.results import Results, markdown
from benchmarks.standalone import Setup
from benchmarks.stopwatch import Bench, empty_bench
from textkin import Jobs, Project
from textkin_graphstore import projects
from textkin_graphstore.layout import open_store
from textkin_models.backends.on_numpy import NUMPY
from textkin_models.encoder import files
from textkin_models.normalisation import unit_rows
from textkin_models.search.cells import CellSearch, cells_of
from textkin_models.search.exact import ExactSearch
from textkin_models.search.nearest import nearest
from textkin_models.text.language import ENGLISH_ENCODER
from textkin_schema.arrays import Floats, Ints, slices
from textkin_schema.keys import body_digest, normalise
from textkin_workers.encoding import embedder_for, pin_encoder

SIZES = 100_000, 1_000_000
_PROJECT, _VECTORS_PER_WRITE, _LOOK_SECONDS = "all", 2000, 1
_RECALL_SETS = "tagmynews", "agnews", "snippets", "ohsumed", "mr", "trec", "banking77"
_RECALL_SAMPLE, _NEIGHBOURS = 1000, 15
_STEPS = {
    "read": "Reading the file",
    "write": "Storing the texts",
    "plan": "Cleaning, and looking for vectors",
    "encode": "Encoding what the cleaning has changed",
    "outline": "Finding words, topics, entities and cells",
    "link": "Finding nearest texts, and writing edges",
    "fit": "Fetching the graph, cross-validating and training",
    "classify": "Classifying, and writing the output",
    "finish": "Tidying up",
}


def spliced(rows: list[splits.Row], count: int) -> tuple[list[splits.Row], Ints]:
    """Join the first half of one text to the second half of another of its class.

    Return `count` distinct texts, and the two rows that each was made of.
    """
    random, found = np.random.default_rng(0), dict[str, tuple[int, int]]()
    words = [normalise(row["text"]).split() for row in rows]
    labels = np.array([row["label"] for row in rows])
    order = np.argsort(labels, kind="stable")
    starts, ends = (np.searchsorted(labels[order], labels, side) for side in ("left", "right"))
    while len(found) < count:
        heads = random.integers(len(rows), size=count - len(found))
        tails = order[random.integers(starts[heads], ends[heads])]
        for head, tail in zip(heads.tolist(), tails.tolist(), strict=True):
            first, second = words[head], words[tail]
            text = " ".join(first[: (len(first) + 1) // 2] + second[len(second) // 2 :])
            found.setdefault(text, (head, tail))
    made = [
        {"id": str(number), "text": text, "label": rows[head]["label"]}
        for number, (text, (head, _)) in enumerate(found.items())
    ]
    return made, np.array(list(found.values()))


def measure(data: Path, setup: Setup, results: Results, sizes: list[int]) -> None:
    headlines = splits.read_set(data, "tagmynews")
    for size in sizes:
        if f"scale {size}" in results:
            continue
        rows, parents = spliced(headlines, size)
        known = {row["id"] for row in splits.few(rows[:10_000], seed=0).known}
        with empty_bench() as bench:
            records = [row if row["id"] in known else row | {"label": ""} for row in rows]
            splits.write_csv(bench.folder / "all.csv", records)
            _store_vectors(bench, rows, parents, _vectors(setup, headlines))
            flags = "--project", _PROJECT, "--encoder", ENGLISH_ENCODER, "--out", "out.csv"
            with _timing_steps(bench) as steps:
                figures = bench.textkin("run", "all.csv", *flags)
            answers = zip(rows, splits.read_csv(bench.folder / "out.csv"), strict=True)
            right = [r["label"] == a["predicted_label"] for r, a in answers if not a["label"]]
            graph = Project(_PROJECT, settings=bench.settings).status().models[-1].graph
            stored = sum(
                f.stat().st_size for f in bench.settings.home.rglob("databases/neo4j/**/*")
            )
            figures |= {"accuracy": 100 * np.mean(right), "store gb": stored / 1e9}
            results[f"scale {size}"] = figures | steps | {"edges": sum(graph.edges.values())}


def measure_recall(data: Path, setup: Setup, results: Results) -> None:
    """Find the share of the true nearest texts that the cells give, on texts that are real."""
    if "recall" in results:
        return
    rows = {body_digest(r["text"]): r for name in _RECALL_SETS for r in splits.read_set(data, name)}
    vectors = _vectors(setup, [rows[digest] for digest in sorted(rows)])
    vectors, sample = unit_rows(vectors - vectors.mean(axis=0)), np.arange(_RECALL_SAMPLE)
    exact, found = (
        nearest(search, vectors, vectors[sample], _NEIGHBOURS, sample)
        for search in (ExactSearch(vectors, NUMPY), CellSearch(vectors, cells_of(vectors)))
    )
    results["recall"] = {"recall": exact.multiply(found).nnz / exact.nnz, "texts": len(vectors)}


def _vectors(setup: Setup, rows: list[splits.Row]) -> Floats:
    embedder = setup.embedder(files.resolve(ENGLISH_ENCODER))
    return embedder.unit_vectors([normalise(row["text"]) for row in rows])


def _store_vectors(bench: Bench, rows: list[splits.Row], parents: Ints, vectors: Floats) -> None:
    """Cache the mean of each text's two headlines as its vector, as if it had been encoded."""
    store = open_store(bench.settings)
    projects.create_project(store, _PROJECT)
    cache = embedder_for(store, _PROJECT, pin_encoder(store, _PROJECT, ENGLISH_ENCODER)).cache

    def write(some: slice) -> None:
        digests = np.array([body_digest(row["text"]) for row in rows[some]], np.int64)
        means = unit_rows(vectors[parents[some]].sum(axis=1))
        cache.write(digests, means, np.zeros(len(means), bool))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, slices(len(rows), _VECTORS_PER_WRITE)))


@contextmanager
def _timing_steps(bench: Bench) -> Iterator[Counter[str]]:
    """Count the seconds that the newest job spends in each step during the block."""
    seconds, over, jobs = Counter[str](), threading.Event(), Jobs(settings=bench.settings)

    def watch() -> None:
        step, last = "read", time.perf_counter()
        while not over.wait(_LOOK_SECONDS):
            seconds[step] += -last + (last := time.perf_counter())
            before, step = step, next((job.step for job in jobs.list(limit=1)), None) or "read"
            if step != before:
                print(f"{before}: {seconds[before]:.0f} s", flush=True)

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield seconds
    finally:
        over.set()
        watcher.join()


def tables(results: Results) -> str:
    shown, runs = (
        [],
        {size: results[f"scale {size}"] for size in SIZES if f"scale {size}" in results},
    )
    lines = [(title, step, "{:,.0f} s") for step, title in _STEPS.items()] + [
        ("**The whole command**", "seconds", "{:,.0f} s"),
        ("Peak memory", "gb", "{:.1f} GB"),
        ("Peak memory with Neo4j", "gb with store", "{:.1f} GB"),
        ("The store on disk", "store gb", "{:.1f} GB"),
        ("Edges", "edges", "{:,.0f}"),
        ("Accuracy", "accuracy", "{:.1f}"),
    ]
    if runs:
        rows = [
            [title, *(form.format(run.get(key, 0)) for run in runs.values())]
            for title, key, form in lines
        ]
        shown.append(markdown(["", *(f"{size:,} texts" for size in runs)], rows))
    if "recall" in results:
        found = results["recall"]
        shown.append(f"Recall of the nearest among {found['texts']:,}: {found['recall']:.1%}.")
    return "\n\n".join(shown)
