"""Splits a message into the pieces that can recur, and sets aside greetings and signatures."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise

import regex
from mailparser_reply.constants import MAIL_LANGUAGES

from textkin_models.text.tokens import FUNCTION_WORDS, tokenize
from textkin_schema.keys import uid

#: A piece with fewer words than this says too little to be a message.
FEWEST_WORDS = 3

_SENTENCE_END = re.compile(r"(?<=[.!?…।؟]\s)(?<!\b[A-Z]\.\s)(?<!\b[MD]r\.\s)|(?<=[。！？])(?=\w)")
# A greeting, a sign-off or a form's heading may share its line with what follows.
_LEAD = re.compile(r"(?:[^\s,:，：]{1,20} ){0,3}[^\s,:，：]{1,20}(?:[,:] |[，：])(?=.)")
_ADDRESS = re.compile(r"(?<!\S)\S*?(?:\w@\w|://|www\.)\S*")
_BARE_NAME = regex.compile(r"(?:[-~] ?)?(?:\p{Lu}\p{Ll}+ ){1,2}")
_POSTSCRIPT = re.compile(r"P\.? ?S\b", re.I)
_PHONE = re.compile(r"\+\d|\d(?:[ ()./-]{0,2}\d){8}")
_NUMBER = re.compile(r"\b\d")
_IN_NO_NAME = (FUNCTION_WORDS | {"please"}) - {"a", "and", "at", "for", "in", "it", "of", "the"}
_COMMAS = (",", "，", "،")
_LONGEST_GREETING = 4
# Fewer digits than a date or a reference has may be a rating or an error's code.
_FEWEST_DIGITS_MASKED = 5


def _any_of(*patterns: str | Sequence[str]) -> re.Pattern[str]:
    flat = (one for some in patterns for one in ([some] if isinstance(some, str) else some))
    return re.compile("|".join(one.rstrip(",，.") for one in flat if one and one[0] != "/"), re.I)


_SIGN_OFF = _any_of(
    *(known.get("signatures", ()) for known in MAIL_LANGUAGES.values()),
    "cheers|(?:yours )?(?:sincerely|faithfully)|many thanks|(?:best|warm) (?:wishes|regards)",
)
_SENT_FROM = re.compile(
    r"(?i:Sent from my (?:iP|Samsung|Galaxy|Android|BlackBerry|mobile|smart|phone))\w*"
    r"(?: [A-Z\d]\w*| (?:smart)?phone| device| tablet)*\.?|Get Outlook for \w+(?: ?<\S+>)?"
)
_GREETING = re.compile(
    r"(?:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day)|hallo|guten|liebe[rs]?"
    r"|sehr geehrte[rs]?|bonjour|bonsoir|salut|hola|buen[oa]s|estimad[oa]s?|ciao|buongiorno|gentile"
    r"|olá|prezad[oa]s?|hoi|geachte|hej|dzień dobry|dobrý den|здравствуйте|привет|你好|您好)\b",
    re.I,
)


@dataclass(frozen=True)
class Piece:
    """A sentence, or a few words that lead one. Joined, a message's pieces give it back."""

    text: str
    #: The pieces of one line have the same number. It is -1 in a message of one line.
    line: int
    leads: bool = False
    #: What stands below a signature may be a postscript, but is more often a footer.
    trails: bool = False

    @cached_property
    def words(self) -> list[str]:
        return tokenize(self.text)

    @cached_property
    def key(self) -> int:
        """Return a hash of the words, without addresses, long numbers and who is greeted."""
        text = _ADDRESS.sub(" ", self.text)
        if self.ends_with(_COMMAS) and len(parts := text.split()) <= _LONGEST_GREETING:
            text = " ".join(parts[:1] + [part for part in parts[1:] if not part[0].isupper()])
        words = self.words if text == self.text else tokenize(text)
        if sum(map(str.isdigit, text)) >= _FEWEST_DIGITS_MASKED:
            words = ["0" if word.isdigit() else word for word in words]
        return uid(*words or [text.strip()[:1]])

    @cached_property
    def is_name(self) -> bool:
        """Say whether this looks like a name, a title or an address, and not like a sentence."""
        parts = _ADDRESS.sub("", self.text).split()
        plain = sum(part[0].isalpha() and not part[0].isupper() for part in parts)
        shouted = (
            len(parts) > FEWEST_WORDS
            and self.text.isupper()
            and not any(map(str.isdigit, self.text))
        )
        return 3 * plain <= len(parts) and not shouted and "?" not in self.text

    def ends_with(self, marks: tuple[str, ...]) -> bool:
        return self.text.rstrip().endswith(marks)


def pieces_of(lines: Sequence[str]) -> list[Piece]:
    pieces = []
    for number, line in enumerate(lines, 0 if len(lines) > 1 else -1):
        for sentence in filter(None, _SENTENCE_END.split(f"{line} ")):
            if lead := _LEAD.match(sentence.rstrip()):
                pieces.append(Piece(lead[0], number, leads=True))
            pieces.append(Piece(sentence[lead.end() if lead else 0 :], number))
    return pieces


def without_wrapping(pieces: Sequence[Piece], recurring: Collection[int]) -> list[Piece]:
    """Drop the pieces that recur, and what has the form of a greeting or a signature."""
    formulas = [_is_formula(pieces, at) for at in range(len(pieces))]
    wraps = [
        is_one or bool(recurring and p.key in recurring)
        for p, is_one in zip(pieces, formulas, strict=True)
    ]
    if all(wraps) or not any(wraps):
        return [] if all(wraps) else list(pieces)
    kept, place, body = list[Piece](), "message", wraps.index(False)
    for _, group in groupby(range(len(pieces)), lambda at: pieces[at].line):
        line = list(group)
        own = [pieces[at] for at in line if not wraps[at]]
        text = "".join(pieces[at].text for at in line)
        if not own:
            if place == "message" and line[0] > body and _signs_off(pieces, line[-1]):
                place = "sign-off"
        elif place in ("sign-off", "signature") and _is_signature(text, place == "sign-off"):
            place = "signature"
        elif place in ("signature", "below"):
            place = "below"
            kept += [replace(piece, trails=True) for piece in own]
        else:
            place = "message"
            kept += own
    return kept


def _is_signature(line: str, is_first: bool) -> bool:
    """Say whether a line below a sign-off is surely a name, an address or a quote."""
    if line.startswith(">"):
        return not is_first
    text = _ADDRESS.sub("", line).strip()
    has_contact = text != line.strip() or _PHONE.search(text)
    # A form's field and an order's number belong to the message.
    if not has_contact and (":" in text or (is_first and _NUMBER.search(text))):
        return False
    plain = any(word.islower() for word in text.split())
    shouted = text.isupper() and " " in text and not _NUMBER.search(text)
    if text.endswith("!") or (plain and text.endswith(".")) or shouted or _POSTSCRIPT.match(text):
        return False
    ends_plainly = len(last := text.rpartition(" ")[2]) > 2 and last.islower()
    return Piece(text, -1).is_name and not ends_plainly and _IN_NO_NAME.isdisjoint(tokenize(text))


def signature_start(pieces: Sequence[Piece], wraps: Sequence[bool], earliest: int) -> int:
    """Find where a signature may start. This errs towards one, so nothing is dropped by it."""
    start = len(pieces)
    quoted = {
        new.line for old, new in pairwise(pieces) if new.line != old.line and new.text[0] == ">"
    }
    for at in range(len(pieces) - 1, earliest - 1, -1):
        piece = pieces[at]
        if _signs_off(pieces, at) if wraps[at] else _is_signed(pieces, at):
            start = at
        elif not (wraps[at] or piece.is_name or piece.line in quoted):
            break
    return start


def _signs_off(pieces: Sequence[Piece], at: int) -> bool:
    # Any other recurring line may be a form's heading, with a name for its value.
    piece = pieces[at]
    if piece.ends_with(_COMMAS) or _is_formula(pieces, at):
        return not _GREETING.match(piece.text)
    return piece.text[0] in "-_" and not piece.words


def _is_signed(pieces: Sequence[Piece], at: int) -> bool:
    """Say whether a line after a whole sentence is a bare name."""
    before, piece = pieces[at - 1 : at + 1]
    ended = before.line != piece.line and before.ends_with((".", "?", "!"))
    return ended and bool(_BARE_NAME.fullmatch(piece.text))


def _is_formula(pieces: Sequence[Piece], at: int) -> bool:
    """Say whether a line is a greeting or a sign-off by its form, whether it recurs or not."""
    piece, beside = pieces[at], [*pieces[max(at - 1, 0) : at], *pieces[at + 1 : at + 2]]
    if len(piece.text) > 60 or any(other.line == piece.line for other in beside) or not beside:
        return False
    text = piece.text.strip()
    if piece.line < 2 and (greeting := _GREETING.match(text)):
        rest = text[greeting.end() :].rstrip(",，").split()
        greets = len(rest) < _LONGEST_GREETING and sum(word[0].islower() for word in rest) < 2
        return greets and piece.ends_with(_COMMAS) and len(piece.words) < 10
    signs_off = text == "--" or _SIGN_OFF.fullmatch(text.rstrip(",，.!"))
    return at > 0 and bool(signs_off or _SENT_FROM.fullmatch(text))
