"""Splits an e-mail into its own message and the earlier ones that it quotes or forwards."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from mailparser_reply import EmailMessage
from mailparser_reply.constants import MAIL_LANGUAGES

from textkin_schema.keys import normalise

# The library's patterns take time with the square of a line, so they see only short ones.
_LONGEST_HEADER = 200
_DEEPEST = 10
_WRAPPED_FROM = 55

_FIELD = re.compile(r"\*?\w[\w -]{0,20}\*?[:：]")
_RULE = re.compile(r"_{10,}|-{10,}|-{2,}[^-]{5,40}-{2,}|Begin forwarded message:")
_ORIGINAL = re.compile(r"-+ ?(?:Original|Forwarded) message ?-+|Begin forwarded message:", re.I)
_FORWARD = re.compile(
    r"forwarded|weitergeleitet|transféré|reenviado|inoltrato|转发|\b(?:fwd?|wg|tr|rv) ?:", re.I
)
_SUBJECT = re.compile(
    r"\W*(?:subject|betreff|objet|asunto|oggetto|onderwerp|emne|ämne|temat|předmět|主题|제목)"
    r"\W+(?:(?:re|aw|fwd?|wg|tr|rv) ?: ?)*",
    re.I,
)
_DATE = re.compile(r"\d:\d\d|\d\d?\D{1,12}(?:19|20)\d\d|(?:19|20)\d\d\D{1,3}\d|\d/\d\d?/\d")
_ADDRESS = re.compile(r"<[^\s<>]+@[^\s<>]+>")
# Some exports join an e-mail's lines into one.
_WITHIN_A_LINE = re.compile(
    r"(?<=[^\s>]) (On \w{1,9},? [^\n]{0,12}?\d[^\n]{4,120}? wrote:|-{3,} ?Original Message ?-{3,})"
)


class Message(NamedTuple):
    """One message of a thread, without its header."""

    lines: list[str]
    #: A forwarded message is what its sender wants read, while a quoted one has been answered.
    forwarded: bool


def thread(text: str) -> Iterator[Message]:
    """Yield the text's messages, the newest first. Most texts are one message."""
    lines, forwarded = _lines_of(_WITHIN_A_LINE.sub("\n\\1\n", text)), False
    for _ in range(_DEEPEST):
        headers = ((at, size) for at in range(len(lines)) if (size := _header_size(lines, at)))
        start, size = next(headers, (0, 0))
        if not size:
            break
        own, header, earlier = lines[:start], lines[start : start + size], lines[start + size :]
        if earlier and earlier[0].startswith(">"):
            # An answer may stand below or between the quoted lines.
            own += [line for line in earlier if not line.startswith(">")]
            earlier = _lines_of("\n".join(line[1:] for line in earlier if line.startswith(">")))
        yield Message(own, forwarded)
        subjects = [line[found.end() :] for line in header if (found := _SUBJECT.match(line))]
        lines, forwarded = [*filter(None, subjects), *earlier], any(map(_FORWARD.search, header))
    yield Message(lines, forwarded)


def _lines_of(text: str) -> list[str]:
    """Return the lines that are not blank, joined again where a mail program has wrapped them."""
    lines, wrapped = list[str](), False
    for line in map(normalise, text.splitlines()):
        if wrapped and line[:1].islower():
            lines[-1] += f" {line}"
        elif line:
            lines.append(line)
        wrapped = len(line) >= _WRAPPED_FROM and line[0] != ">" and line[-1] not in ".!?:"
        wrapped = wrapped and not _FIELD.match(line)
    return lines


def _header_size(lines: list[str], at: int) -> int:
    """Return the number of lines in the header that starts here, or 0 if none does."""
    line = lines[at]
    if len(line) > _LONGEST_HEADER or line.startswith(">"):
        return 0
    ruled = bool(_RULE.fullmatch(line))
    fields = list(takewhile(_is_field, lines[at + ruled : at + ruled + 10]))
    if _ORIGINAL.fullmatch(line) or (ruled and len(fields) > 1):
        return 1 + len(fields)
    # A form may ask for From, To and Date too, among its other fields.
    if len(fields) > (2 if at else 1) and not (at and _FIELD.match(lines[at - 1])):
        said = " ".join(fields)
        return len(fields) if "@" in said or (len(fields) > 3 and _DATE.search(said)) else 0
    if not line.endswith((":", "：")):
        return 0
    dated, named = _DATE.search(line), _headers().fullmatch(line)
    if "".join(lines[at + 1 : at + 2]).startswith(">"):
        return int(bool(dated or named or "@" in line or line.endswith("wrote:")))
    return int(bool(dated and (named or _ADDRESS.search(line))))


def _is_field(line: str) -> bool:
    """Say whether a line is one such as `Sent: Monday`, in any of the library's languages."""
    field = _FIELD.match(line)
    # The library knows fields only in pairs.
    return bool(field and _headers().fullmatch("\n".join([f"{field[0][:-1]}: x"] * 2)))


@cache
def _headers() -> re.Pattern[str]:
    languages = [language for language in MAIL_LANGUAGES if language != "david"]
    pattern: re.Pattern[str] = EmailMessage("", languages).HEADER_REGEX
    return pattern
