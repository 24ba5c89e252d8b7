"""Makes the bytes of a file or a pipe, gzipped or not, readable many times."""

import gzip
import io
import os
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from textkin_schema import limits
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.scratch import scratch_folder

_CHUNK_BYTES = 2**18
_GZIP_MAGIC = b"\x1f\x8b"


class TooLargeError(InputError):
    """An input is past the caller's own limit, so only the caller knows the remedy."""


@dataclass
class InputFile:
    """An input file gives each reading its own handle, so that several can run at once."""

    name: str
    path: Path
    #: The size and time of the last change must stay as they were when the file was opened.
    version: tuple[int, int]
    gzipped: bool
    #: The files that go with this one lie beside this path. A pipe has no such place.
    place: Path | None
    #: The caller may set a limit of its own on the unpacked bytes.
    most_bytes: int | None = None

    @classmethod
    def at(cls, path: Path, name: str | None = None, *, is_copy: bool = False) -> "InputFile":
        name = name or str(path)
        with _reporting_faults(name), path.open("rb") as file:
            gzipped = file.read(2) == _GZIP_MAGIC
            return cls(name, path, _version_of(file), gzipped, None if is_copy else path)

    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(_CHUNK_BYTES)

    def chunks(self) -> Iterator[bytes]:
        size = 0
        with self.open() as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                size += len(chunk)
                if self.gzipped:
                    self.require_modest(size, "unpack it first")
                yield chunk

    def require_modest(self, unpacked_bytes: int, remedy: str) -> None:
        if self.most_bytes is not None and unpacked_bytes > self.most_bytes:
            raise TooLargeError(f"{self.name} unpacks to more than {self.most_bytes:,} bytes.")
        by_ratio = max(limits.ANY_RATIO_BYTES, limits.MAX_PACKING_RATIO * self.version[0])
        if unpacked_bytes > (most := min(by_ratio, limits.MAX_UNPACKED_BYTES)):
            raise InputError(
                f"{self.name} unpacks to more than {most:,} bytes. "
                f"If it really holds that much text, {remedy}."
            )

    def unpacked(self, stack: ExitStack) -> "InputFile":
        """Return the same bytes in a plain file, for formats that are not read in order."""
        if not self.gzipped:
            return self
        return replace(copy_of(self.name, self.chunks(), stack), gzipped=False)

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader | gzip.GzipFile]:
        with _reporting_faults(self.name), self.path.open("rb") as file:
            self._require_unchanged(file)
            # The handle is duplicated, as a text wrapper closes it before the last check.
            with os.fdopen(os.dup(file.fileno()), "rb") as stream:
                yield gzip.GzipFile(fileobj=stream) if self.gzipped else stream
            self._require_unchanged(file)

    def _require_unchanged(self, file: IO[bytes]) -> None:
        # Otherwise one reading's predictions would land on another reading's rows.
        if _version_of(file) != self.version:
            raise InputError(f"{self.name} changed while it was in use. Run the command again.")


@contextmanager
def _reporting_faults(name: str) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(
            f"{name} is a damaged or incomplete gzip file. Fetch or pack it again."
        ) from None
    except OSError as error:
        raise unreadable(name, error) from None


def open_input(source: str | os.PathLike[str], stack: ExitStack) -> InputFile:
    """Open a path, or standard input for "-". What can be read only once is copied first."""
    name, path = os.fspath(source), Path(source)
    if name == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input. Pipe a file in, or name one.")
        return copy_of("standard input", _chunks_of(sys.stdin.buffer), stack)
    with _reporting_faults(name):
        if stat.S_ISREG(path.stat().st_mode):
            return InputFile.at(path.absolute(), name)
        return copy_of(name, _chunks_of(stack.enter_context(path.open("rb"))), stack)


def _chunks_of(pipe: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: pipe.read(_CHUNK_BYTES), b"")


def copy_of(name: str, chunks: Iterable[bytes], stack: ExitStack) -> InputFile:
    """Write the bytes to a temporary file, which lasts as long as the stack."""
    try:
        copy = stack.enter_context(scratch_folder()) / "input"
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
    return InputFile.at(copy, name, is_copy=True)


def _version_of(file: IO[bytes]) -> tuple[int, int]:
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns


def unreadable(name: str, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{name} does not exist. Check its name and the working folder.")
    return InputError(f"Cannot read {name}: {error.strerror}. Check the path and its permissions.")
