"""Saves each measurement as it comes, so that a stopped benchmark goes on where it was."""

import json
from collections.abc import Sequence
from pathlib import Path


class Results:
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
            file.write(json.dumps([name, figures]) + "\n")


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
