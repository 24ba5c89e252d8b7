"""Saves each measurement as it comes, so that a stopped benchmark goes on where it was."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev

from benchmarks.splits import SEEDS


class Results:
    """The figures of each named run, kept in a file of JSON lines."""

    def __init__(self, path: Path) -> None:
        self._path = path
        lines = path.read_text().splitlines() if path.exists() else []
        self._saved: dict[str, dict[str, float]] = dict(map(json.loads, lines))

    def __contains__(self, name: str) -> bool:
        return name in self._saved

    def __getitem__(self, name: str) -> dict[str, float]:
        return self._saved[name]

    def __setitem__(self, name: str, figures: dict[str, float]) -> None:
        self._saved[name] = figures
        with self._path.open("a") as file:
            file.write(json.dumps([name, figures], default=float) + "\n")

    def over_seeds(self, name: str, figure: str, seeds: Sequence[int] = SEEDS) -> list[float]:
        """NaN stands for a run that has not been made."""
        return [self._saved.get(f"{name} {seed}", {}).get(figure, math.nan) for seed in seeds]


def spread(values: Sequence[float], sign: str = "", digits: int = 1) -> str:
    """Format the mean and standard deviation, unless a run is missing."""
    if any(map(math.isnan, values)):
        return "not run"
    return f"{mean(values):{sign}.{digits}f} ± {stdev(values):.{digits}f}"


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
