"""Measures time and memory beside encoder + LR, on tagmynews. Nothing is cached."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import count, product
from pathlib import Path
from statistics import median

from benchmarks import splits
from benchmarks.results import Results, markdown
from benchmarks.stopwatch import Bench, empty_bench
from tests.team import Team
from textkin_models.text.language import ENGLISH_ENCODER

NEW_TEXTS = 10_000
_MINILM = "--encoder", ENGLISH_ENCODER
_COMPARED = [
    ("`run`, from an empty store", "speed run", "peer run"),
    (f"`classify`, {NEW_TEXTS:,} new texts", "speed classify", "peer classify"),
    ("`run examples/tickets.csv`, with Neo4j up", "speed small", "peer small"),
    ("`run`, with the encoder that the labels choose", "speed default", "peer run"),
    ("Then `train --no-evaluate`, after 70 new labels", "speed train", "peer run"),
    ("`run examples/tickets.csv`, with a choice of encoder", "speed default small", "peer small"),
]


def new_texts(data: Path, stored: str) -> list[splits.Row]:
    """Texts that the graph holds would need no encoding, so these are from other sets."""
    held = {row["text"] for row in splits.read_set(data, stored)}
    rows = (row for name in ("agnews", "trec", "tagmynews") for row in splits.read_set(data, name))
    new = list({row["text"]: row for row in rows if row["text"] not in held}.values())
    return [row | {"id": str(number)} for number, row in enumerate(new[:NEW_TEXTS])]


def measure(data: Path, results: Results, repeats: int) -> None:
    """Time textkin and the peer in turn, both on MiniLM."""
    for repeat in range(repeats):
        if f"peer small {repeat}" in results:
            continue
        with _bench_with_headlines(data) as bench:
            commands = {
                "speed run": partial(bench.textkin, "run", "all.csv", *_MINILM),
                "peer run": partial(bench.peer, "all.csv", "all.csv"),
                "speed classify": partial(bench.textkin, "classify", "new.csv", "--out", "out.csv"),
                "peer classify": partial(bench.peer, "all.csv", "new.csv"),
                "speed small": partial(bench.textkin, "run", "tickets.csv", *_MINILM),
                "peer small": partial(bench.peer, "tickets.csv", "tickets.csv"),
            }
            for name, command in commands.items():
                results[f"{name} {repeat}"] = command()


def measure_default(data: Path, results: Results, repeats: int) -> None:
    """Time `run` with the encoder that the labels choose, and a retraining after it."""
    for repeat in range(repeats):
        if f"speed train {repeat}" in results:
            continue
        with _bench_with_headlines(data) as bench:
            results[f"speed default {repeat}"] = bench.textkin("run", "all.csv")
            bench.textkin("ingest", "more.csv")
            results[f"speed train {repeat}"] = bench.textkin("train", "--no-evaluate")
            results[f"speed default small {repeat}"] = bench.textkin("run", "tickets.csv")


def measure_workers(data: Path, results: Results, repeats: int) -> None:
    """Time a whole `run` on idle workers of one thread, each time with a new store."""
    for repeat, workers in product(range(repeats), (1, 2)):
        if f"workers {workers} {repeat}" in results:
            continue
        with _bench_with_headlines(data) as bench:
            team = Team(bench.folder, bench.environment())
            with closing(team):
                team.start_redis()
                for _ in range(workers):
                    team.start_worker("worker", "--threads", "1")
                team.wait_for_workers()
                results[f"workers {workers} {repeat}"] = bench.textkin(
                    "run", "all.csv", *_MINILM, env={"TEXTKIN_BROKER_URL": team.url}
                )


@contextmanager
def _bench_with_headlines(data: Path) -> Iterator[Bench]:
    split = splits.few(splits.read_set(data, "tagmynews"), seed=0)
    files = {
        "all.csv": splits.records(split.known, split.pool + split.new),
        "more.csv": splits.records(split.pool[:70], []),
        "new.csv": splits.records([], new_texts(data, "tagmynews")),
    }
    with empty_bench() as bench:
        for name, records in files.items():
            splits.write_csv(bench.folder / name, records)
        shutil.copy(Path(__file__).parent.parent / "examples" / "tickets.csv", bench.folder)
        yield bench


def measure_paper(data: Path, results: Results) -> None:
    split = splits.few(splits.read_set(data, "tagmynews"), seed=0)
    if "speed paper" not in results:
        with empty_bench() as bench:
            others = split.dev + split.pool + split.new
            splits.write_csv(bench.folder / "all.csv", splits.records(split.train, others))
            splits.write_csv(bench.folder / "dev.csv", splits.records(split.dev, []))
            bench.textkin("ingest", "all.csv")
            results["speed paper"] = bench.textkin(
                "train", "--method", "hgat-paper", "--dev", "dev.csv", "--no-evaluate"
            )


def paper_memory(results: Results) -> str:
    if "speed paper" not in results:
        return ""
    peak = results["speed paper"]
    return (
        f"`train --method hgat-paper` on tagmynews peaks at {peak['gb']:.1f} GB, "
        f"or {peak['gb with store']:.1f} GB with Neo4j."
    )


def tables(results: Results) -> str:
    def median_of(name: str, figure: str) -> float:
        return median(results[f"{name} {n}"][figure] for n in range(runs(name)))

    def runs(name: str) -> int:
        return next(n for n in count() if f"{name} {n}" not in results)

    rows = [
        [
            title,
            *(f"{median_of(name, 'seconds'):.1f} s" for name in (ours, theirs)),
            f"{median_of(ours, 'seconds') / median_of(theirs, 'seconds'):.2f}",
            f"{median_of(ours, 'gb with store'):.1f} GB",
            f"{median_of(theirs, 'gb'):.1f} GB",
            str(runs(ours)),
        ]
        for title, ours, theirs in _COMPARED
        if runs(ours) and runs(theirs)
    ]
    header = ["", "textkin", "Encoder + LR", "Ratio", "Memory with Neo4j", "Its memory", "Runs"]
    shown = [markdown(header, rows)] if rows else []
    if runs("workers 2"):
        one, two = (median_of(f"workers {workers}", "seconds") for workers in (1, 2))
        shown.append(f"`run` takes {one:.0f} s on one worker, {two:.0f} s on two: {one / two:.2f}.")
    return "\n\n".join(shown)
