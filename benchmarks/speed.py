"""Measures time and memory beside encoder + LR, on tagmynews. Nothing is cached."""

from pathlib import Path

from benchmarks import splits
from benchmarks.results import Results, markdown
from benchmarks.stopwatch import empty_bench

NEW_TEXTS = 10_000


def new_texts(data: Path, stored: str) -> list[splits.Row]:
    """Texts that the graph holds would need no encoding, so these are from other sets."""
    held = {row["text"] for row in splits.read_set(data, stored)}
    rows = (row for name in ("agnews", "trec", "tagmynews") for row in splits.read_set(data, name))
    new = list({row["text"]: row for row in rows if row["text"] not in held}.values())
    return [row | {"id": str(number)} for number, row in enumerate(new[:NEW_TEXTS])]


def measure(data: Path, results: Results) -> None:
    rows = splits.read_set(data, "tagmynews")
    split = splits.few(rows, seed=0)
    new = new_texts(data, "tagmynews")
    with empty_bench() as bench:
        splits.write_csv(
            bench.folder / "all.csv", splits.records(split.known, split.pool + split.new)
        )
        splits.write_csv(bench.folder / "more.csv", splits.records(split.pool[:70], []))
        splits.write_csv(bench.folder / "new.csv", splits.records([], new))
        if "speed classify" not in results:
            results["speed run"] = bench.textkin("run", "all.csv", "--no-evaluate")
            results["speed evaluate"] = bench.textkin("evaluate")
            bench.textkin("ingest", "more.csv")
            results["speed train"] = bench.textkin("train", "--no-evaluate")
            results["speed classify"] = bench.textkin("classify", "new.csv", "--out", "out.csv")
        if "peer classify" not in results:
            results["peer run"] = bench.peer("all.csv", "all.csv")
            results["peer classify"] = bench.peer("all.csv", "new.csv")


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
    if "peer classify" not in results:
        return ""

    def row(title: str, ours: str, theirs: str) -> list[str]:
        mine, peer = results[f"speed {ours}"], results[f"peer {theirs}"]
        return [
            title,
            f"{mine['seconds']:.0f} s",
            f"{peer['seconds']:.0f} s",
            f"{mine['seconds'] / peer['seconds']:.2f}",
            f"{mine['gb with store']:.1f} GB",
            f"{peer['gb']:.1f} GB",
        ]

    validation = results["speed evaluate"]["seconds"]
    table = markdown(
        ["", "textkin", "Encoder + LR", "Ratio", "Memory with Neo4j", "The peer's memory"],
        [
            row("`run --no-evaluate`, from an empty store", "run", "run"),
            row("`train --no-evaluate` after 70 new labels", "train", "run"),
            row(f"`classify`, {NEW_TEXTS:,} new texts", "classify", "classify"),
        ],
    )
    share = validation / results["speed run"]["seconds"]
    return (
        f"{table}\n\nCross-validation (`evaluate`) takes {validation:.0f} s, {share:.0%} of `run`."
    )
