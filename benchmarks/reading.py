"""Reads the data sets exactly, and a million CSV rows against Python's csv module."""

import argparse
import csv
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import psutil

from benchmarks.results import markdown
from benchmarks.splits import read_set
from textkin.files.table import open_table
from textkin_schema.rows import ReadOptions

MOST_MEMORY, MOST_TIME = 1.3, 5
_ROUNDS = 3


def check_sets(data: Path) -> tuple[str, bool]:
    """Each set is read with no option, and compared with a plain split at tabs and line ends."""
    names = sorted(path.name.removesuffix(".tsv.gz") for path in data.glob("*.tsv.gz"))
    lines, faults = [], 0
    for name in names:
        expected = [(r["id"], r["text"], r["label"], None) for r in read_set(data, name)]
        with open_table(data / f"{name}.tsv.gz", ReadOptions()) as table:
            found = [(r.id, r.text, "|".join(r.labels), r.fault) for r in table.rows()]
        exact = sum(a == b for a, b in zip(found, expected, strict=False))
        faults += found != expected
        lines.append([name, f"{len(expected):,}", f"{len(found):,}", f"{exact:,}"])
    header = ["Set", "Rows", "Read", "With the exact id, text and labels"]
    return markdown(header, lines), bool(names) and not faults


def write_tickets(path: Path, rows: int) -> Path:
    """Write texts of twelve words, some with commas and quotes, and label one row in fifty."""
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnoé", k=rng.randint(2, 8))) for _ in range(5_000)]
    words += ["well,", "so,", '"quoted"'] * 40
    halves = [" ".join(rng.choices(words, k=6)) for _ in range(20_000)]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "label"])
        writer.writerows(
            (n, " ".join(rng.choices(halves, k=2)), "" if n % 50 else f"class {n % 7}")
            for n in range(rows)
        )
    return path


def read_once(path: Path, reader: str) -> dict[str, float]:
    """textkin's time includes finding the encoding, the dialect and the columns."""
    start = time.process_time()
    if reader == "csv":
        with path.open(encoding="utf-8", newline="") as file:
            rows = deque(enumerate(csv.reader(file)), maxlen=1)[0][0]
    else:
        with open_table(path, ReadOptions()) as table:
            rows = deque(enumerate(table.rows(), 1), maxlen=1)[0][0]
    return {"rows": rows, "seconds": time.process_time() - start, "mb": _peak_bytes() / 1e6}


def _peak_bytes() -> int:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    if sys.platform == "linux":  # There, getrusage also counts the process that started this one.
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _best_in_fresh_processes(path: Path, reader: str, rows: int) -> dict[str, float]:
    command = [sys.executable, "-m", "benchmarks.reading", "--once", reader, str(path)]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(_ROUNDS)]
    if any(run["rows"] != rows for run in runs):
        raise SystemExit(f"{reader} did not read {rows:,} rows.")
    return min(runs, key=lambda run: run["seconds"])


def compare(rows: int) -> tuple[str, bool]:
    with tempfile.TemporaryDirectory(prefix="textkin-benchmark-") as folder:
        tenth = write_tickets(Path(folder, "tenth.csv"), rows // 10)
        whole = write_tickets(Path(folder, "whole.csv"), rows)
        small = _best_in_fresh_processes(tenth, "textkin", rows // 10)
        large = _best_in_fresh_processes(whole, "textkin", rows)
        plain = _best_in_fresh_processes(whole, "csv", rows)
    memory, slower = large["mb"] / small["mb"], large["seconds"] / plain["seconds"]
    lines = [
        [f"{name}, {run['rows']:,} rows", f"{run['seconds']:.2f}", f"{run['mb']:.0f}", ratio]
        for name, run, ratio in (
            ("textkin", small, ""),
            ("textkin", large, f"{memory:.2f} times the memory of a tenth (at most {MOST_MEMORY})"),
            (
                "`csv` alone",
                plain,
                f"textkin takes {slower:.1f} times as long (at most {MOST_TIME})",
            ),
        )
    ]
    table = markdown(["Reader", "CPU seconds", "Peak MB", "Ratio"], lines)
    return table, memory <= MOST_MEMORY and slower <= MOST_TIME


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reading", description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of NAME.tsv.gz files")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--once", choices=["csv", "textkin"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.once:
        return print(json.dumps(read_once(arguments.data, arguments.once)))
    results = [compare(arguments.rows), *([check_sets(arguments.data)] if arguments.data else [])]
    print(*(table for table, _ in results), sep="\n\n")
    if not all(met for _, met in results):
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    main()
