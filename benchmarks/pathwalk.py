"""Measures PathWalk on the `full` split. docs/benchmarks-pathwalk.md has the method.

python -m benchmarks.pathwalk DATA --results DIR [PART...]
"""

import argparse
from pathlib import Path

from benchmarks import pathwalk_accuracy as accuracy
from benchmarks import pathwalk_neighbours as neighbours
from benchmarks import pathwalk_paper as paper
from benchmarks import pathwalk_speed as speed
from benchmarks.results import Results
from benchmarks.standalone import Setup
from textkin_schema.settings import load_settings

PARTS = {
    "table": (accuracy.measure_table, accuracy.table),
    "peers": (accuracy.measure_peers, accuracy.table),
    "paper": (paper.measure, paper.table),
    "neighbours": (neighbours.measure, neighbours.table),
    "ablations": (accuracy.measure_ablations, accuracy.ablation_table),
    "plots": (accuracy.measure_sweeps, accuracy.sweep_tables),
    "speed": (speed.measure, speed.table),
    "memory": (speed.measure_memory, speed.memory_table),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pathwalk", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of NAME.tsv.gz files")
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}; default: all")
    parser.add_argument("--results", type=Path, required=True, help="a rerun goes on from these")
    parser.add_argument("--only", action="append", default=[], metavar="SET")
    parser.add_argument("--variant", action="append", default=[], choices=list(paper.VARIANTS))
    parser.add_argument("--plot", type=Path, help="draw the plots into this .svg or .png")
    parser.add_argument("--no-measure", action="store_true", help="only print what is saved")
    args = parser.parse_intermixed_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}")
    args.results.mkdir(parents=True, exist_ok=True)
    results = Results(args.results / "pathwalk.jsonl")
    setup = Setup(load_settings(), args.results / "vectors")
    plan = accuracy.Plan(args.data, setup, results, args.only, args.variant, args.results)
    for part in args.parts or PARTS:
        measure, table = PARTS[part]
        if not args.no_measure:
            measure(plan)
        print(table(results), end="\n\n", flush=True)
    if args.plot:
        accuracy.draw_sweeps(results, args.plot)


if __name__ == "__main__":
    main()
