"""Splits an e-mail into its own message and the earlier ones that it quotes or forwards."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from mailparser_reply import EmailMessage
from mailparser_reply.constants import MAIL_LANGUAGES

from textkin_models.cleaning.pieces import FEWEST_WORDS, Piece
from textkin_models.text.tokens import FUNCTION_WORDS
from textkin_schema.keys import normalise

# The library's patterns take time with the square of a line, so they see only short ones.
_LONGEST_HEADER = 200
_DEEPEST = 10
_WRAPPED_FROM = 55
_WORDS_OF_A_SUBJECT = 10

_FIELD = re.compile(r"\*?\w[\w -]{0,20}\*?[:：]")
_RULE = re.compile(r"_{10,}|-{10,}|-{2,}[^-]{5,40}-{2,}|Begin forwarded message:")
_ORIGINAL = re.compile(r"-+ ?(?:Original|Forwarded) message ?-+|Begin forwarded message:", re.I)
_OUTLOOKS_RULE = re.compile(r"_{10,}|-{5}[^-]+-{5}")
_FORWARD_MARK = re.compile(r"\b(?:fwd?|wg|tr|rv|vs|vb|enc|转发) ?[:：]", re.I)
_FORWARD = re.compile(
    rf"forwarded|weitergeleitet|transféré|reenviado|inoltrato|转发|{_FORWARD_MARK.pattern}", re.I
)
_REPLY_MARK = re.compile(r"(?:^|[:：\]*] ?)(?:re|aw|sv|antw|odp|r|res|回复|答复) ?[:：]", re.I)
_HANDS_OVER = re.compile(
    r"\b(?:below(?! \w)|forward(?:ed|ing)|fyi|siehe unten|ci-dessous|abajo"
    r"|(?:see|the) below|(?:take|handle|deal with|look at|look into) this(?! \w)|this one\b)",
    re.I,
)
_CHASING = """
    please pls thanks thank hi hello help see look check advise update updates news status reply
    response answer waiting wait following follow chasing checking reminder heard back again get
    got urgent asap happening problem issue email mail message last previous received
"""
_SAYS_NOTHING = FUNCTION_WORDS.union(_CHASING.split())
# People write these words, and a mail program's header has none of them.
_PROSE = re.compile(r"(?:^| )(?:I|we|you|your|my|our|he|she|they|the|this) ")
_FIELDS_IN_A_LINE = re.compile(r" (?:Sent|To|Date): ")
_TIME = re.compile(r"\d:\d\d")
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
    #: A forward or a form's message is what its sender wants read. A quote has been answered.
    wanted: bool
    #: The first line is a subject, or starts with one.
    titled: bool


def thread(text: str) -> Iterator[Message]:
    """Yield the text's messages, the newest first. Most texts are one message."""
    lines, wanted = _lines_of(_WITHIN_A_LINE.sub("\n\\1\n", text)), False
    top, *rest = text.strip().split("\n", 1)
    # A body that is only a quote starts on the line of the subject that was joined to it.
    titled = bool(_REPLY_MARK.search(top) or (rest and _WITHIN_A_LINE.search(top)))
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
        yield Message(own, wanted, titled)
        subjects = [line[found.end() :] for line in header if (found := _SUBJECT.match(line))]
        lines, wanted = [*filter(None, subjects), *earlier], _is_wanted(own, header)
        titled = any(subjects)
    yield Message(lines, wanted, titled)


def stands_alone(pieces: Sequence[Piece], titled: bool) -> bool:
    """Say whether a message makes its own point, and does not just chase or pass on another."""
    if _HANDS_OVER.search("".join(piece.text for piece in pieces if not piece.trails)):
        return False
    said = [p for at, p in enumerate(pieces) if not (p.trails or (at and p.is_name))]
    top = [word for piece in said if piece.line < 1 for word in piece.words]
    words = top[_WORDS_OF_A_SUBJECT if titled else 0 :]
    words += [word for piece in said if piece.line > 0 for word in piece.words]
    return len(words) >= FEWEST_WORDS and not _SAYS_NOTHING.issuperset(words)


def _is_wanted(own: list[str], header: list[str]) -> bool:
    """Say whether the message under a header is a forward or a form's, or may well be one."""
    if not own or _FORWARD_MARK.search(own[0]) or any(map(_FORWARD.search, header)):
        return True
    is_ruled = _ORIGINAL.fullmatch(header[0]) or _OUTLOOKS_RULE.fullmatch(header[0])
    if (len(header) == 1 and not is_ruled) or any(map(_REPLY_MARK.search, [own[0], *header])):
        return False
    return not is_ruled or (len(own) == 1 and len(own[0].split()) <= _WORDS_OF_A_SUBJECT)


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
    # A booking has From, To and Date too, and a form may have them among its other fields.
    said, has_subject = " ".join(fields), any(map(_SUBJECT.match, fields))
    if _ORIGINAL.fullmatch(line) or (ruled and len(fields) > 1 and (has_subject or "@" in said)):
        return 1 + len(fields)
    after_a_field = at and _FIELD.match(lines[at - 1]) and not _is_marked(lines[at - 1])
    if not ruled and len(fields) > (2 if at else 1) and not after_a_field:
        is_mail = "@" in said or (len(fields) > 3 and has_subject and _TIME.search(said))
        return len(fields) if is_mail else 0
    if not line.endswith((":", "：")) or _PROSE.search(line):
        return 0
    dated, named = _DATE.search(line), _headers().fullmatch(line)
    if "".join(lines[at + 1 : at + 2]).startswith(">"):
        # A header names the sender, or gives the time. A log's heading may just end in its date.
        last = line.split()[-1]
        stamped = dated and not last[0].isdigit() and (last[0].isupper() or _TIME.search(line))
        return int(bool(stamped or named or _ADDRESS.search(line) or line.endswith("wrote:")))
    return int(bool(dated and (named or _ADDRESS.search(line))))


def _is_marked(subject: str) -> bool:
    return bool(_FORWARD_MARK.match(subject) or _REPLY_MARK.match(subject))


def _is_field(line: str) -> bool:
    """Say whether a line is one such as `Sent: Monday`, in any of the library's languages."""
    field = None if _FIELDS_IN_A_LINE.search(line) else _FIELD.match(line)
    # The library knows fields only in pairs.
    return bool(field and _headers().fullmatch("\n".join([f"{field[0][:-1]}: x"] * 2)))


@cache
def _headers() -> re.Pattern[str]:
    languages = [language for language in MAIL_LANGUAGES if language != "david"]
    pattern: re.Pattern[str] = EmailMessage("", languages).HEADER_REGEX
    return pattern
