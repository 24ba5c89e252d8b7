"""Tells formats apart, by the user's word, the first bytes and the file's ending."""

import json
import re

from textkin.files.formats import BY_ENDING, FORMATS, format_of_ending
from textkin.files.raw.input_file import InputFile
from textkin.files.raw.text_file import TextFile
from textkin_schema.errors import InputError

_SAVE_AS = "Save it as xlsx, CSV or JSON Lines."
_UNPACK = "Unpack it first, or pack it with gzip."
_PICTURE = ("a document or an image", _SAVE_AS)

_BINARY = {each.signature: each.name for each in FORMATS.values() if each.signature}
# These formats have no reader. Each entry says what the file is, and what to do instead.
_REFUSED = {
    rb"ARROW1\x00|\xff\xff\xff\xff..\x00\x00": ("an Arrow file", "Save it as Parquet."),
    rb"SQLite format 3\x00": ("an SQLite database", _SAVE_AS),
    rb"\x80[\x02-\x05][\x95\]}(c]": ("a pickle", _SAVE_AS),
    rb"%PDF-|\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|{\\rtf": _PICTURE,
    # Some documents and images are written in letters.
    rb"%!PS|\\documentclass|/\* XPM|#define \w+_width |P[1-7]\r?\n(?:#|WIDTH|\d+ \d+\s)": _PICTURE,
    rb"(?:\xef\xbb\xbf)?\s*+(?:<!--.*?-->\s*|<[?!][^>]*>\s*)*+<svg[\s>]": _PICTURE,
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|\x1f\x8b": ("an archive", _UNPACK),
    rb".{257}ustar[\x00 ]": ("a tar archive", "Unpack it, and name a file in it."),
}
_COMMENTS = re.compile(r"(?:<!--.*?-->\s*)*+", re.DOTALL)
_DECLARED_MARKUP = re.compile(r"<\?(?:xml|php)|<!doctype\s|<html", re.IGNORECASE)
_OPENING_TAG = re.compile(r"<([A-Za-z][\w:.-]*)(?:\s[^<>]*)?>")
_JSON_LIST = re.compile(r'\[\s*(?:\]\s*$|\{\s*["}]|\[\s*["\d]|"(?:[^"\\]|\\.)*+"\s*(?:,|\]\s*$))')
_JSON_OBJECT = re.compile(r'\{\s*["}]')
_FASTTEXT = re.compile(r"(?:^|\s)__label__\S")
_HEADER = re.compile(r'(?:^|[,;|\t])[" ]*(?:text|label)[" ]*(?:$|[,;|\t])', re.IGNORECASE)
_HEAD_LINES = 200


def require_known_format(given: str) -> str:
    name = given.lower().lstrip(".")
    format_ = "lines" if name in ("txt", "text") else BY_ENDING.get(name, name)
    if format_ not in FORMATS:
        raise InputError(f"--format {given!r} is not known. Choose from: {', '.join(FORMATS)}.")
    return format_


def is_binary(file: InputFile) -> bool:
    head = file.head()
    return any(re.match(signature, head, re.DOTALL) for signature in (*_BINARY, *_REFUSED))


def binary_format(file: InputFile, given: str | None) -> str | None:
    """Name the format of a file that is not text, which its first bytes settle."""
    head = file.head()
    found = next((name for mark, name in _BINARY.items() if re.match(mark, head, re.DOTALL)), None)
    for signature, (kind, remedy) in _REFUSED.items():
        if not found and re.match(signature, head, re.DOTALL):
            raise _unsupported(file, kind, remedy)
    if given not in (None, found) and (found or given in _BINARY.values()):
        raise InputError(f"{file.name} is not {given}. Leave out --format to have it detected.")
    return found


def text_format(text: TextFile) -> str | None:
    """Name the format of a text file, or return None if neither its content nor its ending does."""
    ending = format_of_ending(text.name)
    # The first four endings are often given to other content, so those alone are checked.
    if ending not in ("csv", "tsv", "json", "jsonl", None, *_BINARY.values()):
        return ending
    start = text.file.head().decode(text.encoding, "ignore").lstrip("\ufeff \t\r\n")
    if _is_markup(start):
        raise _unsupported(text.file, "XML or HTML", _SAVE_AS)
    lines = [line.strip() for line in re.split(r"[\r\n]+", start, maxsplit=_HEAD_LINES)]
    lines = [line for line in lines[:_HEAD_LINES] if line]
    code = [line for line in lines if not line.startswith(("#", "//", "```"))]
    top = "\n".join(code)
    if ending in ("json", "jsonl") or _JSON_OBJECT.match(top) or _JSON_LIST.match(top):
        return "jsonl" if _is_json_lines(code, ending) else "json"
    labelled = any(map(_FASTTEXT.search, lines))
    if labelled and (_FASTTEXT.search(lines[0]) or not (ending or _HEADER.search(lines[0]))):
        return "fasttext"
    return ending if ending in ("csv", "tsv") else None


def _is_markup(start: str) -> bool:
    """Tell a document from texts that only have tags in them, one to a line."""
    start = _COMMENTS.sub("", start, count=1)
    if _DECLARED_MARKUP.match(start):
        return True
    if not (root := _OPENING_TAG.match(start)):
        return False
    rest, closing = start[root.end() :].rstrip(), f"</{root[1]}>"
    if re.match(r"[ \t]*[\r\n]", rest) and closing in rest:
        return True
    # The element spans the file. In a long one, its end lies beyond the start that is read.
    if closing in rest:
        return rest.index(closing) == len(rest) - len(closing)
    return rest.lstrip().startswith("<") and "</" in rest and f"<{root[1]}" not in rest


def _is_json_lines(lines: list[str], ending: str | None) -> bool:
    """A document's first line leaves a bracket open. One object alone may hold a whole table."""
    if not lines or lines[0].startswith("[") or lines[0] == "{":
        return not lines
    if ending == "jsonl" or len(lines) == 1:
        return ending == "jsonl"
    try:
        json.loads(lines[0].removesuffix(","), strict=False)
    except (ValueError, RecursionError):
        return not lines[0].endswith(("[", "{", ","))
    return True


def _unsupported(file: InputFile, kind: str, remedy: str) -> InputError:
    return InputError(f"{file.name} is {kind}, which textkin does not read. {remedy}")
