"""Measures `--effort high` beside SetFit, as whole commands from an empty store."""

import csv
import json
import sys
from collections.abc import Callable
from itertools import product
from pathlib import Path
from statistics import mean

from benchmarks import splits
from benchmarks.accuracy import MAIN_SETS
from benchmarks.results import Results, markdown
from benchmarks.splits import Row
from benchmarks.standalone import Setup, evaluate
from benchmarks.stopwatch import Bench, empty_bench
from textkin import Project
from textkin_models.standalone import train

INTENTS = "banking77"
_SMALL_CORPUS = 1000
_EFFORTS = "normal", "high"

Figures = dict[str, float]
#: Labels scored.csv from all.csv. Returns the labels by id, and its own figures.
Contender = Callable[[Bench], tuple[dict[str, str], Figures]]


def measure(data: Path, results: Results, only: list[str], who: str) -> None:
    contender = {"high": _high, "setfit": _setfit}[who]
    for name in only or MAIN_SETS + [INTENTS] * (who == "high"):
        if (key := f"{who} {name}") not in results:
            results[key] = _run(contender, *_split(splits.read_set(data, name), name))


def measure_small(data: Path, setup: Setup, results: Results, only: list[str]) -> None:
    """Compare the two levels of effort on small corpora, in memory."""
    for name, effort in product(only or MAIN_SETS, _EFFORTS):
        if (key := f"effort {effort} {name}") not in results:
            split = splits.few(splits.fixed_sample(data, name, _SMALL_CORPUS), seed=0)
            others = split.pool + split.new
            rows = splits.records(split.known, others)
            texts, labels = ([row[column] for row in rows] for column in ("text", "label"))
            options = setup.options("hgat", {"effort": effort})
            model = train(texts, labels, options, embedder_of=setup.embedder)
            print(name, effort, model.info.encoder.name, file=sys.stderr)
            results[key] = evaluate(model, others)


def _split(rows: list[Row], name: str) -> tuple[list[Row], list[Row], list[Row]]:
    """Return the labelled texts, the unlabelled ones, and those that are scored."""
    if name != INTENTS:
        split = splits.few(rows, seed=0)
        return split.known, split.pool + split.new, splits.for_figures(split.pool + split.new)
    split = splits.few([row for row in rows if row["split"] == "train"], seed=0, shots=5)
    return split.known, split.pool + split.new, [row for row in rows if row["split"] == "test"]


def _run(contender: Contender, known: list[Row], others: list[Row], scored: list[Row]) -> Figures:
    with empty_bench() as bench:
        splits.write_csv(bench.folder / "all.csv", splits.records(known, others))
        splits.write_csv(bench.folder / "scored.csv", splits.records([], scored))
        given, figures = contender(bench)
    return figures | {"accuracy": 100 * mean(given[row["id"]] == row["label"] for row in scored)}


def _high(bench: Bench) -> tuple[dict[str, str], Figures]:
    commands = [
        bench.textkin("ingest", "all.csv"),
        bench.textkin("train", "--effort", "high"),
        bench.textkin("classify", "scored.csv", "--out", "out.jsonl"),
    ]
    lines = (bench.folder / "out.jsonl").read_text("utf-8").splitlines()
    given = {answer["id"]: "".join(answer["labels"]) for answer in map(json.loads, lines)}
    tuning = Project(settings=bench.settings).status().models[-1].tuning
    print(tuning, file=sys.stderr)
    return given, {
        "seconds": sum(command["seconds"] for command in commands),
        "gb": max(command["gb with store"] for command in commands),
        "rate": tuning.rate or 0,
    }


def _setfit(bench: Bench) -> tuple[dict[str, str], Figures]:
    script = str(Path(__file__).with_name("setfit_peer.py"))
    spent = bench.time([sys.executable, script, "all.csv", "scored.csv", "out.csv"], None)
    with (bench.folder / "out.csv").open(encoding="utf-8", newline="") as file:
        return {row[0]: row[-1] for row in csv.reader(file)}, spent


def tables(results: Results) -> str:
    sets = [name for name in MAIN_SETS if f"high {name}" in results and f"setfit {name}" in results]

    def row(title: str, who: str, figure: str, digits: int) -> list[str]:
        values = [results[f"{who} {name}"][figure] for name in sets]
        return [title, *(f"{value:,.{digits}f}" for value in [*values, mean(values)])]

    found, small = [], [name for name in MAIN_SETS if f"effort high {name}" in results]
    if small:
        runs = [[results[f"effort {e} {name}"]["accuracy"] for name in small] for e in _EFFORTS]
        cells = [[f"{value:.1f}" for value in [*own, mean(own)]] for own in runs]
        rows = [[f"`--effort {e}`", *own] for e, own in zip(_EFFORTS, cells, strict=True)]
        found.append(markdown(["", *small, "mean"], rows))
    if sets:
        rows = [
            row("SetFit, accuracy", "setfit", "accuracy", 1),
            row("`--effort high`, accuracy", "high", "accuracy", 1),
            row("SetFit, seconds", "setfit", "seconds", 0),
            row("`--effort high`, seconds", "high", "seconds", 0),
        ]
        found.append(markdown(["", *sets, "mean"], rows))
    if (key := f"high {INTENTS}") in results:
        found.append(f"`--effort high` on {INTENTS}: {results[key]['accuracy']:.1f}")
    return "\n\n".join(found)
