"""Writes to the terminal and asks there. No user's text is taken as markup or an escape code."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import typer
from pydantic import BaseModel
from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from textkin.files.visible import visible as visible
from textkin_schema import progress
from textkin_schema.errors import InputError


def show(lines: Iterable[str], *, err: bool = False) -> None:
    clear_progress()
    stream = sys.stderr if err else sys.stdout
    encoding = stream.encoding or "utf-8"
    for line in lines:
        stream.write(visible(line).encode(encoding, "backslashreplace").decode(encoding) + "\n")


def show_json(document: object) -> None:
    """Print plain values as JSON, with any records among them."""
    clear_progress()
    sys.stdout.write(json.dumps(document, indent=2, default=_as_json) + "\n")


def _as_json(record: BaseModel) -> object:
    return record.model_dump(mode="json")


def present(document: object, lines: Iterable[str], json: bool, out: str | None = None) -> None:
    """Print a result as JSON or as lines, apart from any rows that went to standard output."""
    if json:
        show_json(document)
    else:
        show(lines, err=out == "-")


def show_error(message: str) -> None:
    show(f"Error: {message}".split("\n"), err=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    cells = [[visible(str(value)) for value in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return [
        "  ".join(c + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in cells
    ]


@contextmanager
def reporting() -> Iterator[None]:
    """Show the library's notices and progress on standard error."""
    handler = _Reporter()
    library = logging.getLogger("textkin")
    library.setLevel(logging.INFO)
    for source in (library, progress.logger):
        source.addHandler(handler)
    try:
        yield
    finally:
        handler.clear()
        for source in (library, progress.logger):
            source.removeHandler(handler)


def clear_progress() -> None:
    """Make way for a question, or for output on the same terminal."""
    for handler in progress.logger.handlers:
        if isinstance(handler, _Reporter):
            handler.clear()


class _Reporter(logging.Handler):
    """Draws progress as a bar on a terminal, and anywhere else as a line for each stage."""

    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._bar: Progress | None = None
        self._stage = ""

    def emit(self, record: logging.LogRecord) -> None:
        if at := progress.progress_of(record):
            self._advance(at)
        else:
            prefix = "Warning: " if record.levelno >= logging.WARNING else ""
            self._console.print(prefix + visible(record.getMessage()), soft_wrap=True)

    def clear(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar, self._stage = None, ""

    def _advance(self, at: progress.Progress) -> None:
        if at.stage != self._stage:
            self.clear()
            self._stage = at.stage
            if not self._console.is_terminal:
                self._console.print(f"{visible(at.stage)}...", soft_wrap=True)
                return
            self._bar = Progress(
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TaskProgressColumn(),
                TimeElapsedColumn(),
                console=self._console,
                transient=True,
                refresh_per_second=4,
                redirect_stdout=False,
            )
            self._bar.add_task(visible(at.stage), total=None)
            self._bar.start()
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=at.done, total=at.total)


def agrees(consequence: str, yes: bool) -> bool:
    if yes:
        return True
    if not sys.stdin.isatty():
        raise InputError(f"{consequence} Nothing was changed. Pass --yes to go on.")
    clear_progress()
    return typer.confirm(f"{visible(consequence)} Go on?", err=True)


def confirm(consequence: str, yes: bool) -> None:
    if not agrees(consequence, yes):
        raise InputError("That was declined, so nothing was changed.")
