"""The bytes of an input, which can be read many times: a file, a pipe, or either gzipped."""

import gzip
import io
import os
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from textkin_schema import limits
from textkin_schema.errors import InputError, TextkinError

_CHUNK_BYTES = 2**18
_BLOCK_CHARS = 2**16
_CUT_LINE_CHARS = 1_000
_GZIP_MAGIC = b"\x1f\x8b"

LINE_TOO_LONG = f"the line is longer than {limits.MAX_LINE_CHARS:,} characters"


class TooLargeError(InputError):
    """Past the caller's own limit, so only the caller knows the remedy."""


class Charset(NamedTuple):
    name: str
    #: The codec's error handler.
    errors: str = "strict"
    #: What to tell the user, after the file's name, if this is a guess.
    doubt: str | None = None


class Block(NamedTuple):
    """Whole lines, with their line ends."""

    lines: list[str]
    #: The start of the line after them, if that one is past the limit.
    cut: str | None = None


class InputFile:
    """Each reading has its own handle, so several can run at once."""

    def __init__(self, name: str, path: Path, *, is_copy: bool = False) -> None:
        self.name = name
        #: Where to look for the files that go with this one. A pipe has no such place.
        self.place = None if is_copy else path
        #: A caller's own limit on the unpacked bytes.
        self.most_bytes: int | None = None
        self._path = path
        with self._reporting_faults(), path.open("rb") as file:
            self._version = _version_of(file)
            self._gzipped = file.read(2) == _GZIP_MAGIC

    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(_CHUNK_BYTES)

    def chunks(self) -> Iterator[bytes]:
        size = 0
        with self.open() as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                size += len(chunk)
                if self._gzipped:
                    self.require_modest(size, "unpack it first")
                yield chunk

    def require_modest(self, unpacked_bytes: int, remedy: str) -> None:
        if self.most_bytes is not None and unpacked_bytes > self.most_bytes:
            raise TooLargeError(f"{self.name} unpacks to more than {self.most_bytes:,} bytes.")
        by_ratio = max(limits.ANY_RATIO_BYTES, limits.MAX_PACKING_RATIO * self._version[0])
        if unpacked_bytes > (most := min(by_ratio, limits.MAX_UNPACKED_BYTES)):
            raise InputError(
                f"{self.name} unpacks to more than {most:,} bytes. "
                f"If it really holds that much text, {remedy}."
            )

    def unpacked(self, stack: ExitStack) -> "InputFile":
        """The same bytes in a plain file, for formats that are not read from start to end."""
        if not self._gzipped:
            return self
        copy = InputFile(self.name, spool(self.name, self.chunks(), stack), is_copy=True)
        copy._gzipped = False
        return copy

    def blocks(self, encoding: Charset) -> Iterator[Block]:
        """Split at LF, CRLF and CR only, never holding more of a line than the limit."""
        with self.open() as raw, io.TextIOWrapper(raw, *encoding[:2], newline="") as stream:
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
    def open(self) -> Iterator[io.BufferedReader | gzip.GzipFile]:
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
            raise unreadable(self.name, error) from None


def open_input(source: str | os.PathLike[str], stack: ExitStack) -> InputFile:
    """Open a path, or standard input for "-". What can be read only once is copied first."""
    name, path = os.fspath(source), Path(source)
    if name == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input. Pipe a file in, or name one.")
        return _copy_of("standard input", sys.stdin.buffer, stack)
    try:
        if stat.S_ISREG(path.stat().st_mode):
            return InputFile(name, path.absolute())
        return _copy_of(name, stack.enter_context(path.open("rb")), stack)
    except OSError as error:
        raise unreadable(name, error) from None


def _copy_of(name: str, pipe: IO[bytes], stack: ExitStack) -> InputFile:
    chunks = iter(lambda: pipe.read(_CHUNK_BYTES), b"")
    return InputFile(name, spool(name, chunks, stack), is_copy=True)


def spool(name: str, chunks: Iterable[bytes], stack: ExitStack) -> Path:
    """A temporary file of these bytes, which lasts as long as the stack."""
    try:
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="textkin-"))) / "input"
        with copy.open("wb") as file:
            size = 0
            for chunk in chunks:
                size += file.write(chunk)
                if size > limits.MAX_UNPACKED_BYTES:
                    raise InputError(
                        f"{name} holds more than {limits.MAX_UNPACKED_BYTES:,} bytes. "
                        "Save it as a CSV or JSON Lines file, and name that."
                    )
    except OSError as error:
        raise TextkinError(
            f"Cannot copy {name} to a temporary file: {error.strerror or error}. "
            "Free some space, or set TMPDIR to another folder."
        ) from error
    return copy


def _version_of(file: IO[bytes]) -> tuple[int, int]:
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns


def unreadable(name: str, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{name} does not exist. Check its name and the working folder.")
    return InputError(f"Cannot read {name}: {error.strerror}. Check the path and its permissions.")
