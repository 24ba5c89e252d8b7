"""Measures what is not yet in the results folder, and prints the tables of the manual."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import (
    accuracy,
    advice,
    advice_tables,
    cleaning,
    discovery,
    drift,
    effort,
    export,
    fast,
    inbox,
    languages,
    node_types,
    paper,
    paper_tables,
    precision,
    removal,
    sampling,
    scale,
    several_labels,
    speed,
)
from benchmarks.results import Results
from benchmarks.standalone import Setup
from textkin_schema.settings import load_settings

#: These run in memory, and share a cache of vectors.
ACCURACY_SUITES: dict[str, Callable[[Path, Setup, Results, list[str]], None]] = {
    "accuracy": accuracy.measure,
    "inbox": partial(inbox.measure, method="hgat"),
    "inbox-fast": partial(inbox.measure, method="fast"),
    "advice": advice.measure,
    "discover": discovery.measure,
    "drift": drift.measure,
    "explanations": removal.measure,
    "languages": languages.measure,
    "precision": precision.measure,
    "cleaning": cleaning.measure,
    "clean-sets": cleaning.measure_clean_sets,
    "fast": fast.measure,
    "node-types": node_types.measure,
    "columns": node_types.measure_columns,
    "multi-label": several_labels.measure,
    "paper-multi-label": several_labels.measure_paper,
    "high-small": effort.measure_small,
    **{f"paper-{part}": partial(paper.measure, part=part) for part in paper.PARTS},
}
#: Each of these has an empty store of its own.
TIMINGS = [
    *("high", "setfit", "speed", "explain-speed", "fast-speed", "export", "export-methods"),
    *("speed-default", "workers", "scale", "recall", "paper-memory", "sampled-rows"),
]
SUITES = [*ACCURACY_SUITES, *TIMINGS]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of NAME.tsv.gz files")
    parser.add_argument("--suites", nargs="*", choices=SUITES, default=SUITES)
    parser.add_argument("--sets", nargs="+", default=[], help="for accuracies, only these")
    parser.add_argument("--repeats", type=int, default=3, help="for speed and workers")
    parser.add_argument("--sizes", nargs="+", type=int, default=scale.SIZES, help="for scale")
    parser.add_argument("--results", type=Path, default=Path(__file__).with_name("results"))
    arguments = parser.parse_args()
    data, work = arguments.data.absolute(), arguments.results.absolute()
    work.mkdir(parents=True, exist_ok=True)
    results = Results(work / "results.jsonl")

    setup = Setup(load_settings(), work / "vectors")
    for name in arguments.suites:
        if name in ACCURACY_SUITES:
            ACCURACY_SUITES[name](data, setup, results, arguments.sets)
    timings = {
        "high": lambda: effort.measure(data, results, arguments.sets, "high"),
        "setfit": lambda: effort.measure(data, results, arguments.sets, "setfit"),
        "speed": lambda: speed.measure(data, results, arguments.repeats),
        "speed-default": lambda: speed.measure_default(data, results, arguments.repeats),
        "workers": lambda: speed.measure_workers(data, results, arguments.repeats),
        "explain-speed": lambda: advice.measure_speed(data, results),
        "fast-speed": lambda: fast.measure_speed(data, results),
        "export": lambda: export.measure(data, results),
        "export-methods": lambda: export.measure_methods(data, results),
        "scale": lambda: scale.measure(data, setup, results, arguments.sizes),
        "recall": lambda: scale.measure_recall(data, setup, results),
        "paper-memory": lambda: speed.measure_paper(data, results),
        "sampled-rows": lambda: sampling.measure(data, results),
    }
    for name in arguments.suites:
        if name in TIMINGS:
            timings[name]()
    modules = [accuracy, inbox, advice_tables, node_types, several_labels, paper_tables]
    modules += [sampling, discovery, drift]
    modules += [precision, removal, languages, cleaning, fast, export, effort, speed, scale]
    print(*(module.tables(results) for module in modules), speed.paper_memory(results), sep="\n\n")
    if "paper-plots" in arguments.suites:
        paper_tables.plot(results, work / "hgat-paper.png")


if __name__ == "__main__":
    main()
