"""Measures what is not yet in the results folder, and prints the tables of docs/benchmarks.md."""

import argparse
from pathlib import Path

from benchmarks import accuracy, scale, speed
from benchmarks.results import Results
from benchmarks.stopwatch import empty_bench

SUITES = ["accuracy", "speed", "growth", "memory", "queue"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of NAME.tsv.gz files")
    parser.add_argument("--suites", nargs="*", choices=SUITES, default=SUITES)
    parser.add_argument("--sets", nargs="+", default=[], help="for accuracy, only these")
    parser.add_argument("--layers", type=int, help="for growth and memory, a thinner encoder")
    parser.add_argument("--results", type=Path, default=Path(__file__).with_name("results"))
    arguments = parser.parse_args()
    data, work = arguments.data.absolute(), arguments.results.absolute()
    work.mkdir(parents=True, exist_ok=True)
    results = Results(work / "results.jsonl")

    if "accuracy" in arguments.suites:
        with empty_bench() as bench:
            accuracy.measure(data, work, bench.settings, results, arguments.sets)
    if "speed" in arguments.suites:
        speed.measure(data, results)
    if "growth" in arguments.suites:
        scale.measure_growth(data, results, scale.thinned_encoder(work, arguments.layers))
    if "memory" in arguments.suites:
        scale.measure_memory(data, results, scale.thinned_encoder(work, arguments.layers))
    if "queue" in arguments.suites:
        scale.measure_queue(data, results)
        scale.measure_warm_workers(data, results)
    print(*(module.tables(results) for module in (accuracy, speed, scale)), sep="\n\n")


main()
