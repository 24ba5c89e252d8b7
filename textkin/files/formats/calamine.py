"""Reads xls and ods with python-calamine, in a process of its own.

calamine holds a whole workbook in memory, where a few bytes can ask for millions of cells, and it
aborts when memory runs out. So it runs where it can be watched and stopped.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import psutil

from textkin.files.raw.input_file import InputFile
from textkin_schema.errors import InputError
from textkin_schema.scratch import scratch_folder

_SCRIPT = Path(__file__).with_name("calamine_process.py")
_IDLE_BYTES = 64 * 2**20
#: A workbook may take this many times the memory that it may unpack to.
_MEMORY_RATIO = 4
_TIMES: dict[str, Callable[[Any], object]] = {
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "time": time.fromisoformat,
    "timedelta": lambda seconds: timedelta(seconds=seconds),
}


def read_sheets(
    file: InputFile, path: Path, stack: ExitStack
) -> tuple[dict[str, bool], Callable[[str], Iterator[tuple[int, list[Any]]]]]:
    """Say of each sheet whether it is visible, and return a function that gives a sheet's rows."""
    folder = stack.enter_context(scratch_folder())
    command = [sys.executable, "-P", str(_SCRIPT), str(path), str(folder)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        try:
            while child.poll() is None:
                with suppress(psutil.Error, subprocess.TimeoutExpired):
                    used = psutil.Process(child.pid).memory_info().rss - _IDLE_BYTES
                    file.require_modest(used // _MEMORY_RATIO, "save it as CSV")
                    child.wait(0.02)
        finally:
            child.kill()
    if child.returncode:
        raise InputError(
            f"{file.name} is a damaged, oversized or password-protected workbook, or another "
            "kind of Office file. Save it as xlsx or CSV."
        )
    sheets: dict[str, bool] = json.loads((folder / "sheets").read_bytes())

    def rows(sheet: str) -> Iterator[tuple[int, list[Any]]]:
        with (folder / str(list(sheets).index(sheet))).open("rb") as lines:
            for number, row in map(json.loads, lines):
                yield number, [_TIMES[v[0]](v[1]) if isinstance(v, list) else v for v in row]

    return sheets, rows
