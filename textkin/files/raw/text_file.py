"""Gives the characters of an input in blocks of whole lines."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from textkin.files.raw.input_file import InputFile
from textkin_schema import limits
from textkin_schema.rows import Layout

LINE_TOO_LONG = f"the line is longer than {limits.MAX_LINE_CHARS:,} characters"
_BLOCK_CHARS = 2**16
_CUT_LINE_CHARS = 1_000


class Block(NamedTuple):
    """A block holds whole lines, with their line ends."""

    lines: list[str]
    #: If the next line is past the limit, this is its start.
    cut: str | None = None


@dataclass(frozen=True)
class TextFile:
    """A text file is an input together with the codec that decodes all of it."""

    file: InputFile
    encoding: str
    errors: str = "strict"
    #: If the encoding is a guess, this is the warning for the user.
    doubt: str | None = None

    @property
    def name(self) -> str:
        return self.file.name

    def layout(self, format_: str, **found: object) -> Layout:
        known = {"name": self.name, "format": format_, "encoding": self.encoding}
        return Layout.model_validate(known | found)

    def blocks(self) -> Iterator[Block]:
        """Split at LF, CRLF and CR only, never holding more of a line than the limit."""
        with self.file.open() as raw, io.TextIOWrapper(raw, self.encoding, self.errors, "") as text:
            while start := text.read(_BLOCK_CHARS):
                rest = text.readline(limits.MAX_LINE_CHARS + 2)
                lines = io.StringIO(start + rest, newline="").readlines()
                if len(lines[-1].rstrip("\r\n")) <= limits.MAX_LINE_CHARS:
                    yield Block(lines)
                    continue
                while rest and rest[-1] not in "\r\n":
                    rest = text.readline(_BLOCK_CHARS)
                yield Block(lines[:-1], lines[-1][:_CUT_LINE_CHARS])

    def lines(self) -> Iterator[tuple[int, str, str | None]]:
        """Yield each line's number, its characters without the line end, and any fault."""
        number = 0
        for block in self.blocks():
            for line in block.lines:
                number += 1
                yield number, line.rstrip("\r\n"), None
            if block.cut is not None:
                number += 1
                yield number, block.cut, LINE_TOO_LONG
