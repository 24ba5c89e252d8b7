"""WordNet's nouns as entities. The manual page wndb(5) describes its files."""

import contextlib
import logging
import re
import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from textkin.analysis.entities.entity import Entity
from textkin.analysis.entities.gazetteer import Gazetteer, mention_key
from textkin.analysis.entities.stop_words import STOP_WORDS
from textkin.downloads.wordnet import WordNetFiles
from textkin.schema.errors import InputError, TextkinError
from textkin.schema.progress import report_progress
from textkin.schema.settings import Settings

logger = logging.getLogger(__name__)

#: Raise this when the rules below change, so that cached gazetteers are made again.
_RULES_VERSION = 1
_NOUN, _VERB = "1", "2"
_EXAMPLES = re.compile(r'[;:,]\s*(?:e\.g\.,? )?".*')


def wordnet_gazetteer(settings: Settings, common_nouns: bool) -> Gazetteer:
    """WordNet's named things and nouns of several words, and with `common_nouns` the rest too."""
    files = WordNetFiles(settings)
    kind = "nouns" if common_nouns else "names"
    path = settings.cache / f"wordnet-{kind}-{_RULES_VERSION}-{files.fingerprint}.gazetteer"
    with contextlib.suppress(OSError, TextkinError):
        return Gazetteer.from_bytes(path.read_bytes())
    try:
        gazetteer = _derive(files, common_nouns)
    except InputError:
        raise
    except (ValueError, LookupError) as error:
        raise files.damaged(f"a line is not in WordNet's format ({error})") from error
    _save(path, gazetteer.to_bytes())
    return gazetteer


def _save(path: Path, data: bytes) -> None:
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        logger.warning("Could not keep WordNet's entities in %s: %s.", path.parent, error.strerror)
        with contextlib.suppress(OSError):
            partial.unlink()


def _derive(files: WordNetFiles, common_nouns: bool) -> Gazetteer:
    lexicon = _Lexicon(files)
    report_progress("Reading WordNet")
    offsets = {
        key: sense.offset
        for key, sense in lexicon.senses().items()
        if (common_nouns or sense.is_named or " " in key) and lexicon.is_mention(key)
    }
    entities = {offset: lexicon.entity(offset) for offset in sorted(set(offsets.values()))}
    return Gazetteer(entities.values(), {key: entities[at].id for key, at in offsets.items()})


@dataclass(slots=True)
class _Sense:
    """The most frequent sense of a lemma."""

    lemma: str
    offset: str
    #: Whether the lemma is written with a capital in this sense.
    is_named: bool
    is_instance: bool


class _Lexicon:
    def __init__(self, files: WordNetFiles) -> None:
        self._index = files.lines("index.noun")
        self._synsets = {line[:8]: line for line in files.lines("data.noun")}
        self._irregular_plurals = [line.split() for line in files.lines("noun.exc")]
        self._irregular_verbs = {f: base for f, base, *_ in map(str.split, files.lines("verb.exc"))}
        # How often each lemma was tagged as each part of speech in WordNet's sample of texts.
        self._as_noun: Counter[str] = Counter()
        self._as_verb: Counter[str] = Counter()
        self._as_modifier: Counter[str] = Counter()
        for line in files.lines("cntlist.rev"):
            sense_key, _, count = line.split()
            lemma, _, part = sense_key.partition("%")
            counts = {_NOUN: self._as_noun, _VERB: self._as_verb}.get(part[0], self._as_modifier)
            counts[mention_key(lemma)] += int(count)
        self._singular: dict[str, str] = {}

    def senses(self) -> dict[str, _Sense]:
        """What each noun and each plural most often means, by mention key."""
        senses: dict[str, _Sense] = {}
        for line in self._index:
            fields = line.split()
            lemma, offset = fields[0], fields[-int(fields[2])]
            key = mention_key(lemma)
            # "Hell" is not "hell's", and "U.S." is only as good as "u s".
            if key not in senses or lemma == key.replace(" ", "_"):
                spellings = [word for word in self._lemmas(offset) if word.lower() == lemma]
                is_named = lemma not in spellings
                senses[key] = _Sense(lemma, offset, is_named, " @i " in self._synsets[offset])
        plurals: dict[str, _Sense] = {}
        for plural, singular in self._plurals(senses):
            if plural not in plurals and (
                plural not in senses or self._is_plural(plural, singular)
            ):
                plurals[plural] = senses[singular]
                self._singular[plural] = singular
        return senses | plurals

    def is_mention(self, key: str) -> bool:
        """Whether these words, met in a text, are likely to be the noun."""
        words = key.split()
        if len(words) > 1:
            return not all(word in STOP_WORDS or word.isdigit() for word in words)
        singular = self._singular.get(key, key)
        if len(singular) < 2 or singular[0].isdigit() or not STOP_WORDS.isdisjoint((key, singular)):
            return False
        as_other = self._as_verb[singular] + self._as_modifier[key] + self._as_inflected_verb(key)
        return as_other <= self._as_noun[singular]

    def entity(self, offset: str) -> Entity:
        name, *aliases = (lemma.replace("_", " ") for lemma in self._lemmas(offset))
        gloss = _EXAMPLES.sub("", self._synsets[offset].partition(" | ")[2]).strip(" ;")
        return Entity(f"wordnet:n{offset}", name, tuple(aliases), gloss, "wordnet")

    def _lemmas(self, offset: str) -> list[str]:
        line = self._synsets[offset]
        n_fields = 4 + 2 * int(line[14:16], 16)
        return line.split(" ", n_fields)[4:n_fields:2]

    def _plurals(self, senses: dict[str, _Sense]) -> Iterator[tuple[str, str]]:
        irregular: dict[str, list[str]] = {}
        for plural, *singulars in self._irregular_plurals:
            for singular in singulars:
                irregular.setdefault(mention_key(singular), []).append(mention_key(plural))
        for key, sense in senses.items():
            if sense.is_instance or not key[-1:].isalpha():
                continue
            start, space, last = key.rpartition(" ")
            for plural in irregular.get(key, ()) if start else ():
                yield plural, key
            for plural in (*irregular.get(last, ()), *_regular_plurals(last)):
                yield start + space + plural, key

    def _is_plural(self, plural: str, singular: str) -> bool:
        """Of a noun that looks like a plural: "years" mostly is one, and "physics" is not."""
        return self._as_noun[singular] > 10 * (self._as_noun[plural] + 2)

    def _as_inflected_verb(self, word: str) -> float:
        """Estimate how often a word such as "saw" or "going" is a verb."""
        stems = [self._irregular_verbs.get(word, "")]
        if word.endswith("ing"):
            stems += [word[:-3], word[:-3] + "e"]
        # The counts are for all of a verb's forms together.
        return max(self._as_verb[stem] for stem in stems) / 5


def _regular_plurals(word: str) -> list[str]:
    """WordNet's rules of detachment, in reverse."""
    if len(word) < 2:
        return []
    if word.endswith("man"):
        return [word[:-3] + "men", word + "s"]
    if word.endswith("ch"):
        return [word + "es", word + "s"]
    if word.endswith(("s", "x", "z", "sh")):
        return [word + "es"]
    if word[-1] == "y" and word[-2] not in "aeiou":
        return [word[:-1] + "ies"]
    return [word + "s"]
