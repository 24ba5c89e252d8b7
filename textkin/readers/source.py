"""The bytes of an input, which can be read many times: a file, a pipe, or either gzipped."""

import gzip
import io
import os
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from textkin.schema import limits
from textkin.schema.errors import InputError, TextkinError

_CHUNK_BYTES = 2**18
_BLOCK_CHARS = 2**16
_CUT_LINE_CHARS = 1_000
_GZIP_MAGIC = b"\x1f\x8b"

LINE_TOO_LONG = f"the line is longer than {limits.MAX_LINE_CHARS:,} characters"


class Encoding(NamedTuple):
    name: str
    #: The codec's error handler.
    errors: str = "strict"


class Block(NamedTuple):
    """Whole lines, with their line ends."""

    lines: list[str]
    #: The start of the line after them, if that one is past the limit.
    cut: str | None = None


class Source:
    """Each reading has its own handle, so several can run at once."""

    def __init__(self, name: str, path: Path) -> None:
        self.name = name
        self._path = path
        with self._reporting_faults(), path.open("rb") as file:
            self._version = _version_of(file)
            self._gzipped = file.read(2) == _GZIP_MAGIC

    def head(self) -> bytes:
        with self._open() as stream:
            return stream.read(_CHUNK_BYTES)

    def chunks(self) -> Iterator[bytes]:
        size = 0
        with self._open() as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                size += len(chunk)
                if self._gzipped and size > limits.MAX_UNPACKED_BYTES:
                    raise InputError(
                        f"{self.name} unpacks to more than {limits.MAX_UNPACKED_BYTES:,} bytes. "
                        "If it really holds that much text, unpack it first."
                    )
                yield chunk

    def blocks(self, encoding: Encoding) -> Iterator[Block]:
        """Split at LF, CRLF and CR only, never holding more of a line than the limit."""
        with self._open() as raw, io.TextIOWrapper(raw, *encoding, newline="") as stream:
            while text := stream.read(_BLOCK_CHARS):
                rest = stream.readline(limits.MAX_LINE_CHARS + 2)
                lines = io.StringIO(text + rest, newline="").readlines()
                if len(lines[-1].rstrip("\r\n")) <= limits.MAX_LINE_CHARS:
                    yield Block(lines)
                    continue
                while rest and rest[-1] not in "\r\n":
                    rest = stream.readline(_BLOCK_CHARS)
                yield Block(lines[:-1], lines[-1][:_CUT_LINE_CHARS])

    @contextmanager
    def _open(self) -> Iterator[io.BufferedReader | gzip.GzipFile]:
        with self._reporting_faults(), self._path.open("rb") as file:
            self._require_unchanged(file)
            # A duplicate, as a text wrapper closes what it wraps before the last check.
            with os.fdopen(os.dup(file.fileno()), "rb") as stream:
                yield gzip.GzipFile(fileobj=stream) if self._gzipped else stream
            self._require_unchanged(file)

    def _require_unchanged(self, file: IO[bytes]) -> None:
        # Otherwise one reading's predictions would land on another reading's rows.
        if _version_of(file) != self._version:
            raise InputError(f"{self.name} changed while it was in use. Run the command again.")

    @contextmanager
    def _reporting_faults(self) -> Iterator[None]:
        try:
            yield
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError(
                f"{self.name} is a damaged or incomplete gzip file. Fetch or pack it again."
            ) from None
        except OSError as error:
            raise _unreadable(self.name, error) from None


@contextmanager
def open_source(source: str | os.PathLike[str]) -> Iterator[Source]:
    """Open a path, or standard input for "-". What can be read only once is copied first."""
    name, path = os.fspath(source), Path(source)
    with ExitStack() as stack:
        if name == "-":
            name = "standard input"
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("Nothing is piped to standard input. Pipe a file in, or name one.")
            path = _spool(name, sys.stdin.buffer, stack)
        else:
            try:
                mode = path.stat().st_mode
                if stat.S_ISDIR(mode):
                    raise InputError(f"{name} is a folder. Name a CSV, TSV or JSON Lines file.")
                if not stat.S_ISREG(mode):
                    path = _spool(name, stack.enter_context(path.open("rb")), stack)
            except OSError as error:
                raise _unreadable(name, error) from None
        yield Source(name, path.absolute())


def _spool(name: str, pipe: IO[bytes], stack: ExitStack) -> Path:
    try:
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="textkin-"))) / "input"
        with copy.open("wb") as file:
            while chunk := pipe.read(_CHUNK_BYTES):
                file.write(chunk)
                if file.tell() > limits.MAX_UNPACKED_BYTES:
                    raise InputError(
                        f"{name} holds more than {limits.MAX_UNPACKED_BYTES:,} bytes. "
                        "Save it as a file, and name that."
                    )
    except OSError as error:
        raise TextkinError(
            f"Cannot copy {name} to a temporary file: {error.strerror}. "
            "Free some space, or set TMPDIR to another folder."
        ) from None
    return copy


def _version_of(file: IO[bytes]) -> tuple[int, int]:
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns


def _unreadable(name: str, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{name} does not exist. Check its name and the working folder.")
    return InputError(f"Cannot read {name}: {error.strerror}. Check the path and its permissions.")
