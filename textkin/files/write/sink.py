"""Turns rows of cells and JSON records into bytes at a destination."""

import codecs
import gzip
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

from textkin.files.cells import encodable, guard_formula
from textkin.files.destination import cannot_write, replacing
from textkin.files.visible import visible

STANDARD_OUTPUT = "-"


@dataclass(frozen=True)
class Style:
    """How a file is spelled."""

    delimiter: str = ","
    quoted: bool = True
    line_end: str = "\n"
    sep_line: bool = False
    encoding: str = "utf-8"
    #: Add a byte-order mark if there is more than ASCII, which Excel would otherwise garble.
    mark_if_needed: bool = False


def table_lines(
    header: Sequence[str], rows: Iterable[Sequence[str]], style: Style
) -> Iterator[str]:
    # Before Python 3.13, csv.writer leaves a bare CR unquoted in a file of LF line ends.
    special = re.compile(f"[{re.escape(style.delimiter)}\r\n" + ('"]' if style.quoted else "]"))

    def spell(cell: str, enclose: bool) -> str:
        cell = guard_formula(cell)
        if not (enclose or special.search(cell)):
            return cell
        # Only a predicted label can bring a delimiter into a file that has no quoting.
        return '"' + cell.replace('"', '""') + '"' if style.quoted else special.sub(" ", cell)

    if style.sep_line:
        yield f"sep={style.delimiter}{style.line_end}"
    # A TSV file may or may not be quoted. One row with every cell enclosed shows that it is.
    in_doubt = style.quoted and style.delimiter not in ",;"
    for cells in chain([header], rows):
        enclose = in_doubt and any('"' in cell for cell in cells)
        in_doubt = in_doubt and not enclose
        yield style.delimiter.join([spell(cell, enclose) for cell in cells]) + style.line_end


def json_lines(records: Iterable[Mapping[str, object]]) -> Iterator[str]:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    # Programs that split at every Unicode line end would cut a record at these.
    breaks = re.compile("[\x85\u2028\u2029]")
    for record in records:
        yield breaks.sub(lambda found: f"\\u{ord(found[0]):04x}", encode(record)) + "\n"


def write_lines(
    path: Path, lines: Iterable[str], style: Style, *, force: bool, ledger: Path
) -> None:
    if str(path) == STANDARD_OUTPUT:
        with _reporting_faults("to standard output"):
            sys.stdout.flush()
            _encode(
                map(_harmless, lines) if sys.stdout.isatty() else lines, "utf-8", sys.stdout.buffer
            )
            sys.stdout.buffer.flush()
        return
    with writing(path, force=force, ledger=ledger) as file, ExitStack() as stack:
        sink: IO[bytes] | gzip.GzipFile = file
        if path.suffix.lower() == ".gz":
            # With no name or time inside, the same rows give the same bytes.
            sink = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
        if not style.mark_if_needed:
            _encode(lines, style.encoding, sink)
            return
        body = stack.enter_context(tempfile.TemporaryFile(dir=Path(file.name).parent))
        if not _encode(lines, "utf-8", body):
            sink.write(codecs.BOM_UTF8)
        body.seek(0)
        shutil.copyfileobj(body, sink)


@contextmanager
def writing(path: Path, *, force: bool, ledger: Path) -> Iterator[IO[bytes]]:
    with _reporting_faults(path), replacing(path, force=force, ledger=ledger) as file:
        yield file


@contextmanager
def _reporting_faults(name: object) -> Iterator[None]:
    try:
        yield
    except ConnectionError:
        raise  # Not the disk: a pipe's reader has seen enough, or the rows' source has failed.
    except OSError as error:
        raise cannot_write(name, error) from error


def _harmless(line: str) -> str:
    return "\t".join(map(visible, line.rstrip("\r\n").split("\t"))) + "\n"


def _encode(lines: Iterable[str], encoding: str, sink: IO[bytes] | gzip.GzipFile) -> bool:
    """Write the lines, and say whether they were all ASCII."""
    encode = codecs.getincrementalencoder(encoding)().encode
    all_ascii = True
    for line in lines:
        if not line.isascii():
            all_ascii, line = False, encodable(line)
        sink.write(encode(line))
    return all_ascii
