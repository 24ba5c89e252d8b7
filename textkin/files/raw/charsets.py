"""Finds a file's encoding from all of its bytes, since the first odd one may come last."""

import codecs
import re

from textkin.files.raw.input_file import Charset, InputFile
from textkin_schema.errors import InputError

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
_LATIN = ["cp1252", "cp1250", "cp1254", "cp1257", "mac_roman", "cp850"]
_OTHER_SCRIPTS = [
    *("gb18030", "cp932", "cp949", "cp950", "euc_jp"),
    *("cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp874"),
]
_HIGH_RUN = re.compile(rb"[\x80-\xff]+")
# A sign, or a capital after a small letter, inside a word: "by³o", "cafŽ".
_NOT_WESTERN = re.compile(
    r"[a-z][ƒ‚„†‡ˆ‰‹˜›¡¢¤¥¦§¨ª¬¯±³¶¸¹¼½¾¿×÷\x80-\x9f][a-z]|[a-z][À-ÖØ-ÞŠŽŒŸ\x80-\x9f]"
)


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    byte = error.object[error.start : error.start + 1]
    # Windows itself reads the five undefined bytes as the control characters of that number.
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error(_STRAY_BYTES, _as_windows_1252)


def find_charset(source: InputFile, given: str | None) -> Charset:
    """An encoding that decodes the whole file."""
    head = source.head()
    marked = next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)
    if given is not None:
        name = _codec_name(given)
        # A byte-order mark is never part of the first column's name.
        return _verified(source, marked if marked and marked[:6] in name + "-" else name)
    name = marked or _unmarked_utf16(head) or "utf-8"
    if not name.startswith("utf-8"):
        return _verified(source, name)
    if (bad := _first_bad_line(source, name)) is None:
        return Charset(name)

    sample = _sample_beyond_ascii(source)
    if marked or _mostly_utf8(sample):
        doubt = f"is UTF-8 with stray bytes, first on line {bad}. They were read as Windows-1252."
        return Charset(name, _STRAY_BYTES, doubt)
    guess = _guess_legacy(sample)
    if guess is None:
        raise InputError(
            f"{source.name} is not UTF-8, and its encoding is unclear. "
            "Name it with --encoding, or save the file as UTF-8."
        )
    found = Charset(guess, _STRAY_BYTES) if guess == "cp1252" else _verified(source, guess)
    doubt = f"is not UTF-8, and was read as {guess}. If that is wrong, use --encoding."
    return found._replace(doubt=doubt)


def _codec_name(given: str) -> str:
    try:
        "a".encode(given)
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {given!r} is not a known encoding. Try utf-8, cp1252 or gb18030."
        ) from None
    return codecs.lookup(given).name


def _unmarked_utf16(head: bytes) -> str | None:
    """Separators and line ends have a zero byte in UTF-16, always on the same side."""
    even, odd = head[0:200:2].count(0), head[1:200:2].count(0)
    if max(even, odd) < max(3, len(head[:200]) // 16, 4 * min(even, odd)):
        return None
    name = "utf-16-le" if odd > even else "utf-16-be"
    wide = head.decode(name, "ignore")
    # In a narrow file that merely holds some NULs, the line ends have none beside them.
    first_end = re.search(rb"[\r\n]", head)
    return name if first_end is None or (re.search(r"[\r\n]", wide) and 0 in head[:40]) else None


def _verified(source: InputFile, name: str) -> Charset:
    if (line := _first_bad_line(source, name)) is not None:
        raise InputError(
            f"{source.name} is not valid {name} near line {line:,}. "
            "Name its encoding with --encoding, or save the file as UTF-8."
        )
    return Charset(name)


def _first_bad_line(source: InputFile, name: str) -> int | None:
    decoder = codecs.getincrementaldecoder(name)()
    line = 1
    try:
        for chunk in source.chunks():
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


def _sample_beyond_ascii(source: InputFile) -> bytes:
    """Lines that tell encodings apart, wherever in the file they are."""
    sample, unfinished = bytearray(), b""
    for chunk in source.chunks():
        *lines, unfinished = (
            (unfinished[-_SAMPLE_BYTES:] + chunk).replace(b"\r", b"\n").split(b"\n")
        )
        sample += b"".join(line + b"\n" for line in lines if not line.isascii())
        if len(sample) > _SAMPLE_BYTES:
            return bytes(sample)
    return bytes(sample) + (b"" if unfinished.isascii() else unfinished)


def _mostly_utf8(sample: bytes) -> bool:
    """Other encodings form valid UTF-8 now and then, but hardly for whole lines."""
    lines = sample.splitlines()
    whole = sum(line.decode("utf-8", "ignore").encode() == line for line in lines)
    return whole * 5 >= len(lines) or (whole > 0 and _is_latin(sample))


def _is_latin(sample: bytes) -> bool:
    """Accents and curly quotes stand alone among ASCII letters; other scripts come in runs."""
    runs = [len(run) for run in _HIGH_RUN.findall(sample)]
    return sum(length == 1 for length in runs) * 4 >= sum(runs)


def _is_common_chinese(sample: bytes) -> bool:
    """On a few lines, detectors take GB18030 for Korean, whose syllables end at 0xC8."""
    try:
        letters = [c for c in sample.decode("gb18030") if not c.isascii() and c.isalpha()]
    except UnicodeDecodeError:
        return False
    codes = [letter.encode("gb2312", "ignore") for letter in letters]
    common = [code for code in codes if b"\xb0" <= code < b"\xd8"]
    past_korean = sum(code >= b"\xc9" for code in common)
    return len(common) >= 0.9 * len(codes) and past_korean * 5 >= len(codes) > 1


def _guess_legacy(sample: bytes) -> str | None:
    western = sample.decode("cp1252", _STRAY_BYTES)
    odd = len(_NOT_WESTERN.findall(western))
    high = sum(map(len, _HIGH_RUN.findall(sample)))
    latin = _is_latin(sample)
    # Detectors cannot tell Latin code pages apart on a few accents, so the commonest one wins.
    if high < 4 or (latin and odd <= max(1, high // 20)):
        return "cp1252"
    if _is_common_chinese(sample):
        return "gb18030"

    from charset_normalizer import from_bytes  # Slow to import, and seldom needed.

    candidates = _LATIN + _OTHER_SCRIPTS if latin else [*_OTHER_SCRIPTS, "cp1252"]
    best = from_bytes(sample, cp_isolation=candidates, preemptive_behaviour=False).best()
    return best.encoding if best else None
