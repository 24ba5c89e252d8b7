"""Reads a file of word vectors: word2vec's text or binary format, or GloVe's, gzipped or not."""

import codecs
import gzip
import lzma
import re
import shutil
import zlib
from io import BufferedIOBase
from itertools import islice
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors

from textkin_schema.arrays import Floats
from textkin_schema.errors import InputError
from textkin_schema.progress import report_progress
from textkin_schema.scratch import scratch_folder

_HEADER = re.compile(rb"\s*\d+[ \t]+\d+\s*")
_TEXT_LINE = re.compile(rb"\S+[ \t][-+.\deE \t]{3,}")
_BINARY_CHARACTER = re.compile("[\x00-\x08\x0e-\x1f\ufffd]")
_OTHER_FORMATS = {
    b"\x80": "a pickle, which textkin never loads",
    b"PK\x03\x04": "a zip archive",
    b"BZh9": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\xba\x16\x4f\x2f": "a fastText model",
    codecs.BOM_UTF16_LE: "in UTF-16",
}
_REMEDY = "Give a whole file in word2vec's text or binary format, or in GloVe's, gzipped or not."


def load_vectors(path: Path, limit: int | None) -> tuple[dict[str, int], Floats]:
    """Read the first `limit` vectors, or all. Return each key's row, and the matrix."""
    try:
        with path.open("rb") as raw, scratch_folder() as folder, np.errstate(over="ignore"):
            is_gzipped = raw.peek(2).startswith(b"\x1f\x8b")
            file = gzip.GzipFile(fileobj=raw) if is_gzipped else raw
            has_header, is_binary = _layout(path, file.read(4096).removeprefix(codecs.BOM_UTF8))
            # gensim takes only a path, unpacks by its ending, and trips on tabs and blank lines.
            source, lines = path.absolute(), limit and limit + has_header
            if is_gzipped != (path.suffix == ".gz") or (not is_binary and _is_untidy(file, lines)):
                _write_tidy_copy(file, source := folder / "vectors", is_binary, lines)
            loaded = _CheckedVectors.load_word2vec_format(
                source,
                binary=is_binary,
                no_header=not has_header,
                limit=limit,
                encoding="utf-8-sig",
                unicode_errors="replace",  # word2vec cuts long keys, sometimes within a letter.
            )
    except MemoryError as error:
        raise InputError(f"{path} does not fit in memory. Give a smaller file.") from error
    except InputError:
        raise
    except (OSError, ValueError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or str(error).rstrip(".?")[:200]
        raise InputError(f"Cannot read {path}: {cause}. {_REMEDY}") from error
    return loaded.key_to_index, loaded.vectors


def _is_untidy(file: BufferedIOBase, lines: int | None) -> bool:
    file.seek(0)
    return any(b"\t" in line or line.isspace() for line in islice(file, lines))


def _write_tidy_copy(file: BufferedIOBase, path: Path, is_binary: bool, lines: int | None) -> None:
    file.seek(0)
    with path.open("wb") as copy:
        if is_binary:
            shutil.copyfileobj(file, copy)
        else:
            rows = filter(None, map(bytes.split, file))
            copy.writelines(b" ".join(row) + b"\n" for row in islice(rows, lines))


def _layout(path: Path, start: bytes) -> tuple[bool, bool]:
    """Say whether the file has a header and whether it is binary, as gensim must be told."""
    for signature, what in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"{path} is {what}. {_REMEDY}")
    if not start.strip():
        raise InputError(f"{path} is empty. {_REMEDY}")
    first, _, rest = start.partition(b"\n")
    has_header = bool(_HEADER.fullmatch(first))
    if not has_header or _TEXT_LINE.fullmatch(rest.lstrip().partition(b"\n")[0].strip()):
        return has_header, False
    as_text = codecs.getincrementaldecoder("utf-8")("replace").decode(rest)
    return True, bool(_BINARY_CHARACTER.search(as_text))


class _CheckedVectors(KeyedVectors):  # type: ignore[misc]
    """Vectors that refuse NaN, and a lone number, which gensim would spread over a whole row."""

    def add_vector(self, key: str, vector: Floats) -> int:
        if not 0 < len(vector) == self.vector_size or not np.isfinite(vector).all():
            wanted = f"{self.vector_size or 'some'} finite numbers"
            raise ValueError(f"vector {self.next_index + 1:,} is not a key and {wanted}")
        if self.next_index % 20_000 == 0:
            report_progress("Reading entity vectors", self.next_index, len(self.vectors))
        return int(super().add_vector(key, vector))
