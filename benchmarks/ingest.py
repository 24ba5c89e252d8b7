"""Times ingests into a warm store, for this checkout and for another installation of textkin.

Each installation gets a store of its own. The rounds take turns, and the best of each counts.
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from benchmarks.reading import write_tickets
from benchmarks.results import markdown
from benchmarks.stopwatch import Bench, empty_bench

MOST_SLOWER = 1.1
# The other installation runs this too, so it uses only the public interface.
_ROUND = """
import json, secrets, time
from textkin import Project

def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start

project = Project(secrets.token_hex(4))
print(json.dumps({
    "A new file": timed(lambda: project.ingest("first/tickets.csv")),
    "The same file again": timed(lambda: project.ingest("first/tickets.csv")),
    "The file, a tenth longer": timed(lambda: project.ingest("longer/tickets.csv")),
    "20 single records": timed(lambda: [project.ingest([f"text {n}"]) for n in range(20)]),
}))
"""


def one_round(bench: Bench, python: str) -> dict[str, float]:
    # An installation must not import this checkout.
    path = os.environ.get("PYTHONPATH", "") if python == sys.executable else ""
    environment = bench.environment({"PYTHONPATH": path})
    printed = subprocess.check_output([python, "-c", _ROUND], cwd=bench.folder, env=environment)
    seconds: dict[str, float] = json.loads(printed)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ingest", description=__doc__)
    parser.add_argument("other", type=Path, help="the Python of the installation to compare with")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    pythons = [str(arguments.other.absolute()), sys.executable]
    with ExitStack() as stack:
        benches = [stack.enter_context(empty_bench()) for _ in pythons]
        for bench in benches:
            for name, rows in (("first", arguments.rows), ("longer", arguments.rows * 11 // 10)):
                (bench.folder / name).mkdir()
                write_tickets(bench.folder / name / "tickets.csv", rows)
        # The first round starts the servers and warms them.
        rounds = [list(map(one_round, benches, pythons)) for _ in range(arguments.rounds + 1)][1:]
    best = {case: [min(one[at][case] for one in rounds) for at in (0, 1)] for case in rounds[0][0]}
    lines = [[case, f"{a:.2f}", f"{b:.2f}", f"{b / a:.2f}"] for case, (a, b) in best.items()]
    print(markdown([f"{arguments.rows:,} rows", "Other, s", "This, s", "Ratio"], lines))
    if any(ours > MOST_SLOWER * theirs for theirs, ours in best.values()):
        raise SystemExit(f"An ingest took more than {MOST_SLOWER} times as long.")


if __name__ == "__main__":
    main()
