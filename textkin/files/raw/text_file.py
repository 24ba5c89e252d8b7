"""Gives the characters of an input in blocks of whole lines.

The encoding is found from all of the bytes, as the first odd one may come last.
"""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from textkin.files.raw.input_file import InputFile
from textkin_schema import limits
from textkin_schema.errors import InputError
from textkin_schema.rows import Layout

LINE_TOO_LONG = f"the line is longer than {limits.MAX_LINE_CHARS:,} characters"
_BLOCK_CHARS = 2**16
_CUT_LINE_CHARS = 1_000

_SAMPLE_BYTES = 2**16
_STRAY_BYTES = "textkin-stray-bytes"
# UTF-32 comes first, as its little-endian mark starts with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_CANDIDATES = [
    *("cp1252", "cp1250", "cp1254", "cp1257", "mac_roman", "cp850"),
    *("gb18030", "cp932", "cp949", "cp950", "euc_jp"),
    *("cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp874"),
]
# A few accents or pound signs fit many code pages, so the commonest one has a head start.
_PRIORS: dict[str | None, float] = {"cp1252": 0.02}
_CONTROLS = bytes(range(32))
# Of the control characters, these serve as neither spaces, separators nor a terminal's colours.
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1a]")
_BINARY_HEADER = re.compile(r"[^\r\n]{0,15}\x00")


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


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    byte = error.object[error.start : error.start + 1]
    # Windows itself reads the five undefined bytes as the control characters of that number.
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error(_STRAY_BYTES, _as_windows_1252)


def open_text(file: InputFile, given: str | None) -> TextFile:
    """Pair a file with the given encoding, or else with one that decodes all of it."""
    head = file.head()
    marked = next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)
    name = _codec_name(given) if given is not None else marked or _unmarked_utf16(head) or "utf-8"
    if _is_binary(head[:_SAMPLE_BYTES].decode(marked or name, "replace")):
        raise InputError(
            f"{file.name} is not text: it seems to be a picture or another binary file. Give a "
            "table such as CSV or xlsx. If it is text after all, name its encoding with --encoding."
        )
    if given is not None:
        # A byte-order mark is never part of the first column's name.
        return _verified(file, marked if marked and marked[:6] in name + "-" else name)
    if not name.startswith("utf-8"):
        return _verified(file, name)
    if (bad := _first_bad_line(file, name)) is None:
        return TextFile(file, name)

    lines = _lines_beyond_ascii(file)
    guess = _guess_code_page(lines)
    # Other encodings form valid UTF-8 now and then, but hardly for whole lines.
    valid = sum(line.decode("utf-8", "ignore").encode() == line for line in lines)
    if marked or valid * 5 >= len(lines) or (valid and guess == "cp1252"):
        doubt = f"is UTF-8 with stray bytes, first on line {bad}. They were read as Windows-1252."
        return TextFile(file, name, _STRAY_BYTES, f"{file.name} {doubt}")
    if guess is None:
        raise InputError(
            f"{file.name} is not UTF-8, and its encoding is unclear. "
            "Name it with --encoding, or save the file as UTF-8."
        )
    errors = _STRAY_BYTES if guess == "cp1252" else _verified(file, guess).errors
    doubt = f"is not UTF-8, and was read as {guess}. If that is wrong, use --encoding."
    return TextFile(file, guess, errors, f"{file.name} {doubt}")


def _is_binary(start: str) -> bool:
    """Text can hold stray control characters. Binary data holds many, and of several sorts."""

    def is_dense(sample: str) -> bool:
        found = _NOT_TEXT.findall(sample)
        return len(set(found)) > 2 and len(found) > len(sample) / 50

    # Packed data does not decode, and other data starts with a header of small numbers.
    is_packed = start.count("\ufffd") > len(start) / 10 and is_dense(start)
    return is_packed or bool(_BINARY_HEADER.match(start) and is_dense(start[:128]))


def _guess_code_page(lines: list[bytes]) -> str | None:
    import chardet  # The import is slow, and a UTF-8 file does not need it.

    # chardet takes control characters, and some first words, for signs of a binary file.
    sample = b"".join(b"\n" + line.translate(None, _CONTROLS) for line in lines)
    found = chardet.detect_all(
        sample, ignore_threshold=True, compat_names=False, include_encodings=_CANDIDATES
    )
    best = max(found, key=lambda each: each["confidence"] + _PRIORS.get(each["encoding"], 0))
    return best["encoding"]


def _codec_name(given: str) -> str:
    try:
        "a".encode(given)
        b"\xff".decode(given, "replace")  # The codecs for host names cannot do this.
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {given!r} is not a known encoding. Try utf-8, cp1252 or gb18030."
        ) from None
    return codecs.lookup(given).name


def _unmarked_utf16(head: bytes) -> str | None:
    """Separators and line ends have a zero byte in UTF-16, always on the same side."""
    # chardet is not asked, as it can take a short file with one stray NUL for UTF-16.
    even, odd = head[0:200:2].count(0), head[1:200:2].count(0)
    if max(even, odd) < max(3, len(head[:200]) // 16, 4 * min(even, odd)):
        return None
    name = "utf-16-le" if odd > even else "utf-16-be"
    wide = head.decode(name, "ignore")
    # In a narrow file that merely holds some NULs, the line ends have none beside them.
    first_end = re.search(rb"[\r\n]", head)
    return name if first_end is None or (re.search(r"[\r\n]", wide) and 0 in head[:40]) else None


def _verified(file: InputFile, name: str) -> TextFile:
    if (line := _first_bad_line(file, name)) is not None:
        raise InputError(
            f"{file.name} is not valid {name} near line {line:,}. "
            "Name its encoding with --encoding, or save the file as UTF-8."
        )
    return TextFile(file, name)


def _first_bad_line(file: InputFile, name: str) -> int | None:
    decoder = codecs.getincrementaldecoder(name)()
    line = 1
    try:
        for chunk in file.chunks():
            text = decoder.decode(chunk)
            if not name.startswith("utf-8"):
                text.encode()  # A few codecs let half a surrogate pair through.
            line += chunk.count(b"\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object.count(b"\n", 0, error.start)
    except UnicodeError:
        return line
    return None


def _lines_beyond_ascii(file: InputFile) -> list[bytes]:
    """Collect the lines that tell encodings apart, as chardet reads only the start of its input."""
    sample, unfinished = bytearray(), b""
    for chunk in file.chunks():  # Reading to the end holds a packed file to its limit.
        if len(sample) < _SAMPLE_BYTES:
            *lines, unfinished = re.split(rb"[\r\n]", unfinished[-_SAMPLE_BYTES:] + chunk)
            sample += b"".join(line + b"\n" for line in lines if not line.isascii())
    is_last = len(sample) < _SAMPLE_BYTES and not unfinished.isascii()
    return (bytes(sample) + unfinished * is_last).splitlines()
