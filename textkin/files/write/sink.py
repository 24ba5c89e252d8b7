"""Takes a writer's bytes or lines to a file or to standard output."""

import codecs
import gzip
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from textkin.files.cells import encodable
from textkin.files.destination import cannot_write, replacing
from textkin.files.visible import visible

STANDARD_OUTPUT = "-"


@dataclass(frozen=True)
class Sink:
    """A sink is the file, or standard output, that a writer fills."""

    path: Path
    format: str
    force: bool
    ledger: Path

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        path = self.path
        with _reporting_faults(path), replacing(path, force=self.force, ledger=self.ledger) as file:
            yield file

    def write_lines(
        self, lines: Iterable[str], encoding: str = "utf-8", mark_if_needed: bool = False
    ) -> None:
        """Write text. `mark_if_needed` adds the byte-order mark that Excel needs beyond ASCII."""
        if str(self.path) == STANDARD_OUTPUT:
            with _reporting_faults("to standard output"):
                sys.stdout.flush()
                shown = map(_harmless, lines) if sys.stdout.isatty() else lines
                _encode(shown, "utf-8", sys.stdout.buffer)
                sys.stdout.buffer.flush()
            return
        with self.open() as file, ExitStack() as stack:
            stream: IO[bytes] | gzip.GzipFile = file
            if self.path.suffix.lower() == ".gz":
                # With no name or time inside, the same rows give the same bytes.
                stream = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
            if not mark_if_needed:
                _encode(lines, encoding, stream)
                return
            body = stack.enter_context(tempfile.TemporaryFile(dir=Path(file.name).parent))
            if not _encode(lines, "utf-8", body):
                stream.write(codecs.BOM_UTF8)
            body.seek(0)
            shutil.copyfileobj(body, stream)


@contextmanager
def _reporting_faults(name: object) -> Iterator[None]:
    try:
        yield
    except ConnectionError:
        raise  # The disk is fine: a pipe's reader has left, or the rows' source has failed.
    except OSError as error:
        raise cannot_write(name, error) from error


def _harmless(line: str) -> str:
    return "\t".join(map(visible, line.rstrip("\r\n").split("\t"))) + "\n"


def _encode(lines: Iterable[str], encoding: str, stream: IO[bytes] | gzip.GzipFile) -> bool:
    """Write the lines, and say whether they were all ASCII."""
    encode = codecs.getincrementalencoder(encoding)().encode
    all_ascii = True
    for line in lines:
        if not line.isascii():
            all_ascii, line = False, encodable(line)
        stream.write(encode(line))
    return all_ascii
