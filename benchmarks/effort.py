"""`--effort high` beside SetFit: whole commands from an empty store, on one thread each."""

import csv
import json
import resource
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean

import psutil

from benchmarks import splits
from benchmarks.accuracy import MAIN_SETS
from benchmarks.results import Results, markdown
from benchmarks.splits import Row
from benchmarks.stopwatch import Bench, empty_bench
from textkin import Project
from textkin.graphstore import server

INTENTS = "banking77"
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}

Figures = dict[str, float]
#: Labels scored.csv from all.csv. Returns the labels by id, and its own figures.
Contender = Callable[[Bench], tuple[dict[str, str], Figures]]


def measure(data: Path, results: Results, only: list[str], who: str) -> None:
    contender = {"high": _high, "setfit": _setfit}[who]
    for name in only or MAIN_SETS + [INTENTS] * (who == "high"):
        if (key := f"{who} {name}") not in results:
            results[key] = _run(contender, *_split(splits.read_set(data, name), name))


def _split(rows: list[Row], name: str) -> tuple[list[Row], list[Row], list[Row]]:
    """The labelled texts, the unlabelled ones, and those that are scored."""
    if name != INTENTS:
        split = splits.few(rows, seed=0)
        return split.known, split.pool + split.new, splits.for_figures(split.pool + split.new)
    split = splits.few([row for row in rows if row["split"] == "train"], seed=0, shots=5)
    return split.known, split.pool + split.new, [row for row in rows if row["split"] == "test"]


def _run(contender: Contender, known: list[Row], others: list[Row], scored: list[Row]) -> Figures:
    with empty_bench() as bench:
        splits.write_csv(bench.folder / "all.csv", splits.records(known, others))
        splits.write_csv(bench.folder / "scored.csv", splits.records([], scored))
        before = _children_seconds()
        given, figures = contender(bench)
        figures["cpu"] = figures.get("cpu", 0) + _children_seconds() - before
    return figures | {"accuracy": 100 * mean(given[row["id"]] == row["label"] for row in scored)}


def _high(bench: Bench) -> tuple[dict[str, str], Figures]:
    # Started from here, Neo4j is no child of the commands, and its time is counted apart.
    server.start(bench.settings)
    textkin = partial(bench.textkin, env=_ONE_THREAD)
    textkin("ingest", "all.csv")
    textkin("train", "--effort", "high")
    textkin("classify", "scored.csv", "--out", "out.jsonl")
    lines = (bench.folder / "out.jsonl").read_text("utf-8").splitlines()
    given = {answer["id"]: "".join(answer["labels"]) for answer in map(json.loads, lines)}
    tuning = Project(settings=bench.settings).status().models[-1].tuning
    spent = psutil.Process(server.status(bench.settings).pid).cpu_times()
    print(tuning, file=sys.stderr)
    return given, {"cpu": spent.user + spent.system, "rate": tuning.rate or 0}


def _setfit(bench: Bench) -> tuple[dict[str, str], Figures]:
    script = Path(__file__).with_name("setfit_peer.py")
    command = [sys.executable, script, "all.csv", "scored.csv", "out.csv"]
    subprocess.run(command, cwd=bench.folder, env=bench.environment(_ONE_THREAD), check=True)
    with (bench.folder / "out.csv").open(encoding="utf-8", newline="") as file:
        return {row[0]: row[-1] for row in csv.reader(file)}, {}


def _children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def tables(results: Results) -> str:
    sets = [name for name in MAIN_SETS if f"high {name}" in results and f"setfit {name}" in results]

    def row(title: str, who: str, figure: str, digits: int) -> list[str]:
        values = [results[f"{who} {name}"][figure] for name in sets]
        return [title, *(f"{value:,.{digits}f}" for value in [*values, mean(values)])]

    found = []
    if sets:
        rows = [
            row("SetFit, accuracy", "setfit", "accuracy", 1),
            row("`--effort high`, accuracy", "high", "accuracy", 1),
            row("SetFit, CPU seconds", "setfit", "cpu", 0),
            row("`--effort high`, CPU seconds", "high", "cpu", 0),
        ]
        found.append(markdown(["", *sets, "mean"], rows))
    if (key := f"high {INTENTS}") in results:
        found.append(f"`--effort high` on {INTENTS}: {results[key]['accuracy']:.1f}")
    return "\n\n".join(found)
