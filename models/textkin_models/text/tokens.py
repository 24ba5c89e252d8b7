"""Splits a text into tokens, in any script, and lists the English stop words."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

import regex

#: Longer tokens are hashes or pasted data. They are cut, so that any token can be an index key.
MAX_TOKEN_LENGTH = 64

_UNSPACED_SCRIPTS = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    r"\N{KATAKANA-HIRAGANA PROLONGED SOUND MARK}]"
)
_UNSPACED_LETTER = rf"[{_UNSPACED_SCRIPTS}&&[\p{{L}}\p{{Nl}}]]"
_SPACED_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED_LETTER}]"
_JOINER = r"\N{ZERO WIDTH JOINER}"
_TAG = r"[\U000E0020-\U000E007F]"
_PICTURE = rf"[\p{{Extended_Pictographic}}--[©®]][\p{{Emoji_Modifier}}{_TAG}]*"
_STEM = rf"{_SPACED_LETTER}[{_SPACED_LETTER}\p{{M}}]*"
_EMOJI = rf"\p{{Regional_Indicator}}{{1,2}}|[#*]\u20E3|{_PICTURE}(?:{_JOINER}{_PICTURE})*"

_TOKEN = regex.compile(
    rf"({_STEM}(?:'{_STEM})*|{_EMOJI})|({_UNSPACED_LETTER}[{_UNSPACED_LETTER}\p{{M}}]*)", regex.V1
)
# The standard library is the quicker at so simple a pattern.
_ASCII_TOKEN = re.compile(r"[a-z0-9]+(?:'[a-z0-9]+)*")
# Where there is no apostrophe, splitting is quicker still. This keeps only letters and digits.
_ASCII_FOLDING = bytes(ord(c.lower() if c.isalnum() else " ") for c in map(chr, range(128))) * 2
_LETTER_WITH_MARKS = regex.compile(r"\P{M}\p{M}*")
_HAN = regex.compile(r"\p{Han}")
# Soft hyphens, variation selectors and the like change how a word is drawn, not which word it is.
# Spared are the zero-width space, which parts words, and what holds an emoji together.
_INVISIBLE = regex.compile(
    rf"[\p{{Default_Ignorable_Code_Point}}--[\N{{ZERO WIDTH SPACE}}{_JOINER}{_TAG}]]"
    rf"|{_JOINER}(?!\p{{Extended_Pictographic}})",
    regex.V1,
)
# NFKC would turn ´ into a space and a mark, and glue the letters of ™ to the brand before it.
_BEFORE_NORMALISING = str.maketrans({"’": "'", "ʼ": "'", "´": "'", "™": " "})

# These words name nothing, though a dictionary may list them: "it", "who", "are".
_FUNCTION_WORDS = """
    a an the this that these those each every either neither some any no none all both few many
    much more most less least other others another such same own several enough
    i me my mine myself we us our ours you your yours he him his she her hers it its itself they
    them their theirs one ones oneself someone somebody something anyone anything everyone
    everything nobody nothing who whom whose which what whatever when where why how
    am is are was were be been being do does did done doing has have had having
    can could may might must shall should will would
    about above across after against along among around as at before behind below between beyond
    by despite down during for from in inside into like near of off on onto out outside over past
    per plus since than through to toward towards under until up upon via vs with within without
    and or but nor so yet if because although though unless whether while
    not yes here there then now today tomorrow yesterday tonight also even ever just never only
    still too very well especially usually often etc
    i'm i've i'll i'd you're we're they're it's that's isn't aren't wasn't don't doesn't didn't
    can't won't hasn't haven't
"""
_NUMBERS = """
    zero two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
    hundred thousand million billion trillion dozen half
    first second third fourth fifth sixth seventh eighth ninth tenth
"""
# These are left of addresses, of chat and of contractions that lost their apostrophe.
_FRAGMENTS = """
    don isn wasn aren won cant wont ain ll ve re im ive s t
    www http https com org net edu gov html amp quot
    mr mrs inc corp ltd lol
"""

#: No name starts or ends with one of these, while "third party" starts with a stop word.
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())
STOP_WORDS = FUNCTION_WORDS.union(_NUMBERS.split(), _FRAGMENTS.split())


def tokenize(text: str) -> list[str]:
    """Return a text's words, numbers and emoji, case-folded and in order. Stop words are kept.

    Scripts that are written without spaces give overlapping pairs of letters instead of words.
    """
    if text.isascii():
        if "'" in text:
            tokens = _ASCII_TOKEN.findall(text.lower())
        else:
            tokens = text.encode().translate(_ASCII_FOLDING).decode().split()
        # Each of the other tokens takes up two characters at least.
        if len(text) - 2 * (len(tokens) - 1) <= MAX_TOKEN_LENGTH:
            return tokens
    else:
        tokens = []
        for whole, unspaced in _TOKEN.findall(_normalise(text)):
            if whole:
                tokens.append(whole)
            else:
                tokens.extend(_split_unspaced(unspaced))
    if max(map(len, tokens), default=0) > MAX_TOKEN_LENGTH:
        return [token[:MAX_TOKEN_LENGTH] for token in tokens]
    return tokens


def spaced_tokens(text: str) -> bytes:
    """Return the tokens in UTF-8, with one or more spaces between them. Long ones may be uncut."""
    if text.isascii() and "'" not in text:
        return text.encode().translate(_ASCII_FOLDING)
    return " ".join(tokenize(text)).encode()


def token_spans(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield each token with its start and end in the text as it was written."""
    # An invisible character gives way to a mark, which also holds a word together.
    same_length = _INVISIBLE.sub("\N{COMBINING GRAPHEME JOINER}", text)
    for found in _TOKEN.finditer(same_length.translate(_BEFORE_NORMALISING)):
        spans = [found.span()]
        if found[2]:
            letters = [m.span() for m in _LETTER_WITH_MARKS.finditer(same_length, *found.span())]
            spans = [s for s in letters if len(letters) == 1 or _HAN.match(text, s[0])]
            spans = sorted(spans + [(one[0], other[1]) for one, other in pairwise(letters)])
        for start, end in spans:
            if tokens := tokenize(text[start:end]):
                yield max(tokens, key=len), start, end


def has_content(text: str) -> bool:
    """Tell whether a text has a letter, a digit or an emoji, and so at least one token."""
    if text.isascii():
        return text[:1].isalnum() or _ASCII_TOKEN.search(text.lower()) is not None
    return _TOKEN.search(_normalise(text)) is not None


def _normalise(text: str) -> str:
    visible = _INVISIBLE.sub("", text).translate(_BEFORE_NORMALISING)
    folded = unicodedata.normalize("NFKC", visible).casefold()
    # Folding takes some letters apart, such as ǰ and ΐ.
    return unicodedata.normalize("NFKC", folded)


def _split_unspaced(run: str) -> list[str]:
    letters = _LETTER_WITH_MARKS.findall(run)
    if len(letters) == 1:
        return letters
    tokens = []
    for letter, following in pairwise([*letters, ""]):
        # A Han character is often a word by itself. A kana or a Thai letter is only a sound.
        if _HAN.match(letter):
            tokens.append(letter)
        if following:
            tokens.append(letter + following)
    return tokens
