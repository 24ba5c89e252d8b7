"""Streams a file of word vectors: word2vec's text or binary format, or GloVe's, gzipped or not.

gensim's loader makes room for the whole file first, and cannot skip keys or name a bad line.
"""

import codecs
import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedIOBase
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from textkin_schema.errors import InputError
from textkin_schema.progress import report_progress

_MAX_WIDTH = 10_000
_MAX_KEY_BYTES = 10_000
_BLOCK_BYTES = 1 << 20
_HEADER = re.compile(rb"\s*(\d{1,12})[ \t]+(\d{1,12})\s*")
_TEXT_VALUES = re.compile(rb"[ \t][-+.\deE \t]{3,}")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_OTHER_FORMATS = {
    b"\x80": "a pickle, which textkin never loads",
    b"PK\x03\x04": "a zip archive",
    b"BZh9": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\xba\x16\x4f\x2f": "a fastText model",
    codecs.BOM_UTF16_LE: "in UTF-16",
}
_REMEDY = "Give a whole file in word2vec's text or binary format, or in GloVe's, gzipped or not."

_Vector = NDArray[np.float32]


@contextmanager
def open_word2vec(path: Path) -> Iterator["Word2VecFile"]:
    try:
        with ExitStack() as stack:
            file = stack.enter_context(path.open("rb"))
            if file.peek(2)[:2] == b"\x1f\x8b":
                yield Word2VecFile(path, stack.enter_context(gzip.GzipFile(fileobj=file)))
            else:
                yield Word2VecFile(path, file)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a damaged gzip file ({error}). {_REMEDY}") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {_REMEDY}") from error


class Word2VecFile:
    def __init__(self, path: Path, file: BufferedIOBase) -> None:
        self._path = path
        self._file = file
        self._ahead = file.read(_BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
        for signature, what in _OTHER_FORMATS.items():
            if self._ahead.startswith(signature):
                raise InputError(f"{path} is {what}. {_REMEDY}")
        if not self._ahead.strip():
            raise InputError(f"{path} is empty. {_REMEDY}")
        first, _, rest = self._ahead.partition(b"\n")
        #: How many vectors the header promises, if there is a header.
        self._count: int | None = None
        if header := _HEADER.fullmatch(first):
            self._count, self.width = int(header[1]), int(header[2])
            self._ahead = rest
        else:
            self.width = len(first.split()) - 1
        if not 0 < self.width <= _MAX_WIDTH:
            raise self._fault("line 1", f"expected a key and 1 to {_MAX_WIDTH:,} numbers")

    def vectors(self, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, _Vector]]:
        """The wanted keys with their vectors. The others' numbers are counted but not parsed."""
        is_binary = self._count is not None and self._looks_binary()
        seen = 0
        for number, raw_key, values in self._records() if is_binary else self._lines():
            seen += 1
            if seen % 20_000 == 0:
                report_progress("Reading entity vectors", seen, self._count)
            # word2vec cuts long keys, sometimes within a letter.
            key = raw_key.decode("utf-8", "replace")
            if is_wanted(key) or seen == 1:
                place = f"vector {number:,}" if is_binary else f"line {number:,}"
                vector = self._parse(values, is_binary, place)
                if is_wanted(key):
                    yield key, vector
        if self._count is not None and seen != self._count:
            raise self._fault("line 1", f"it promises {self._count:,} vectors, but has {seen:,}")

    def _looks_binary(self) -> bool:
        first = self._ahead.lstrip().partition(b"\n")[0].rstrip()
        values = first[len(first.split(maxsplit=1)[0]) :] if first else b""
        if _TEXT_VALUES.fullmatch(values):
            return False
        sample = self._ahead[:4096]
        as_text = codecs.getincrementaldecoder("utf-8")("replace").decode(sample)
        return bool(_CONTROL_BYTE.search(sample)) or "\ufffd" in as_text

    def _lines(self) -> Iterator[tuple[int, bytes, bytes]]:
        number = 0 if self._count is None else 1
        unfinished, block = b"", self._ahead or self._file.read(_BLOCK_BYTES)
        while block or unfinished:
            *lines, unfinished = (unfinished + (block or b"\n")).split(b"\n")
            for line in lines:
                number += 1
                if line := line.strip():
                    yield number, *self._split(line, number)
            if len(unfinished) > _BLOCK_BYTES:
                raise self._fault(f"line {number + 1:,}", "the line has no end")
            block = self._file.read(_BLOCK_BYTES)

    def _split(self, line: bytes, number: int) -> tuple[bytes, bytes]:
        key, _, values = line.partition(b" ")
        if line.count(b" ") == self.width and b"\t" not in key:
            return key, values
        fields = line.split()
        # A few of GloVe's keys hold spaces, as in ". . .", but none ends in a number.
        extra = len(fields) - 1 - self.width
        if extra < 0 or (extra > 0 and _is_number(fields[extra])):
            cause = f"expected a key and {self.width} numbers, but found {len(fields) - 1}"
            raise self._fault(f"line {number:,}", cause)
        return b" ".join(fields[: extra + 1]), b" ".join(fields[extra + 1 :])

    def _records(self) -> Iterator[tuple[int, bytes, bytes]]:
        size = 4 * self.width
        data, start, number = self._ahead, 0, 0
        while True:
            if len(data) - start < _MAX_KEY_BYTES + size + 1:
                data, start = data[start:] + self._file.read(_BLOCK_BYTES), 0
                if not data.strip():
                    return
            number += 1
            space = data.find(b" ", start, start + _MAX_KEY_BYTES)
            end = space + 1 + size
            if space < 0 or end > len(data):
                raise self._fault(f"vector {number:,}", "it is cut short")
            yield number, data[start:space].lstrip(b"\r\n"), data[space + 1 : end]
            start = end

    def _parse(self, values: bytes, is_binary: bool, place: str) -> _Vector:
        try:
            with np.errstate(over="ignore"):
                numbers = np.frombuffer(values, "<f4") if is_binary else values.split()
                vector = np.array(numbers, np.float32)
        except ValueError:
            wrong = next(value for value in values.split() if not _is_number(value))
            shown = wrong[:30].decode("utf-8", "replace")
            raise self._fault(place, f"expected a number, but found {shown!r}") from None
        if len(vector) != self.width or not np.isfinite(vector).all():
            raise self._fault(place, f"expected {self.width} finite numbers")
        return vector

    def _fault(self, place: str, cause: str) -> InputError:
        return InputError(f"{self._path}, {place}: {cause}. {_REMEDY}")


def _is_number(value: bytes) -> bool:
    try:
        float(value)
    except ValueError:
        return False
    return True
