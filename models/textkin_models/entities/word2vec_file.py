"""Reads a file of word vectors: word2vec's text or binary format, or GloVe's, gzipped or not."""

import codecs
import lzma
import re
import zlib
from pathlib import Path

import numpy as np
from gensim import utils
from gensim.models import KeyedVectors

from textkin_schema.arrays import Floats
from textkin_schema.errors import InputError
from textkin_schema.progress import report_progress

_HEADER = re.compile(rb"\s*\d+[ \t]+\d+\s*")
_TEXT_LINE = re.compile(rb"\S+[ \t][-+.\deE \t]{3,}")
_BINARY_CHARACTER = re.compile("[\x00-\x08\x0e-\x1f\ufffd]")
_OTHER_FORMATS = {
    b"\x80": "a pickle, which textkin never loads",
    b"PK\x03\x04": "a zip archive",
    b"\x1f\x8b": "gzipped, but its name does not end in .gz",
    b"BZh9": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\xba\x16\x4f\x2f": "a fastText model",
    codecs.BOM_UTF16_LE: "in UTF-16",
}
_REMEDY = "Give a whole file in word2vec's text or binary format, or in GloVe's, gzipped or not."


def load_vectors(path: Path, limit: int | None) -> tuple[dict[str, int], Floats]:
    """Read the first `limit` vectors, or all. Return each key's row, and the matrix."""
    try:
        has_header, is_binary = _layout(path)
        with np.errstate(over="ignore"):
            loaded = _CheckedVectors.load_word2vec_format(
                path.absolute(),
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


def _layout(path: Path) -> tuple[bool, bool]:
    """Say whether the file has a header and whether it is binary, as gensim must be told."""
    with utils.open(path.absolute(), "rb") as file:
        start = file.read(4096).removeprefix(codecs.BOM_UTF8)
    for signature, what in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"{path} is {what}. {_REMEDY}")
    if not start.strip():
        raise InputError(f"{path} is empty. {_REMEDY}")
    first, _, rest = start.partition(b"\n")
    has_header = bool(_HEADER.fullmatch(first))
    if not has_header or _TEXT_LINE.fullmatch(rest.partition(b"\n")[0].strip()):
        return has_header, False
    as_text = codecs.getincrementaldecoder("utf-8")("replace").decode(rest)
    return True, bool(_BINARY_CHARACTER.search(as_text))


class _CheckedVectors(KeyedVectors):  # type: ignore[misc]
    """Vectors that refuse NaN, and a lone number, which gensim would spread over a whole row."""

    def add_vector(self, key: str, vector: Floats) -> int:
        if not 0 < len(vector) == self.vector_size or not np.isfinite(vector).all():
            wanted = f"{self.vector_size or 'some'} finite numbers, with a space before each"
            raise ValueError(f"vector {self.next_index + 1:,} is not a key and {wanted}")
        if self.next_index % 20_000 == 0:
            report_progress("Reading entity vectors", self.next_index, len(self.vectors))
        return int(super().add_vector(key, vector))
