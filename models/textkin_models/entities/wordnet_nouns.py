"""Decides which words mention which of WordNet's nouns. The page wndb(5) describes the files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from textkin_models.entities.entity import Entity
from textkin_models.entities.gazetteer import Gazetteer, mention_key
from textkin_models.entities.wordnet_files import WordNetFiles
from textkin_models.text.tokens import FUNCTION_WORDS, STOP_WORDS

_NOUN, _VERB = "1", "2"
_PERSON, _QUANTITY = "18", "23"
_INSTANCE_OF = " @i "
_EXAMPLES = re.compile(r'[;:]\s*(?:e\.g\.,? )?".*')
#: Other words this short are chemical symbols and postal codes to WordNet, and rarely to a text.
_TWO_LETTER_NAMES = {"tv", "uk", "un", "eu", "us", "pc", "ph"}
#: WordNet's first senses of these are a government, the Soviet Union and a metal.
_MEANT_TODAY = {
    "u s": "united states",
    "russia": "russian federation",
    "eu": "european union",
}


class _Noun(NamedTuple):
    """A lemma in its most frequent sense."""

    key: str
    offset: str
    #: A named noun is written with a capital in this sense.
    is_named: bool
    #: A shared name belongs to several people, as "Williams" does.
    is_shared_name: bool


class Nouns:
    """WordNet's nouns, with the counts that say whether a word is likely to mean one."""

    def __init__(self, files: WordNetFiles) -> None:
        self._licence = files.licence()
        self._synsets = {line[:8]: line for line in files.lines("data.noun")}
        self._verb_of = {form: verb for form, verb, *_ in map(str.split, files.lines("verb.exc"))}
        self._irregular_plurals: dict[str, list[str]] = {}
        for plural, *singulars in map(str.split, files.lines("noun.exc")):
            for singular in singulars:
                self._irregular_plurals.setdefault(_key(singular), []).append(_key(plural))

        # These count how often WordNet's sample of texts tags a lemma as each part of speech.
        self._as_noun: Counter[str] = Counter()
        self._as_verb: Counter[str] = Counter()
        self._as_modifier: Counter[str] = Counter()
        counts_of = {_NOUN: self._as_noun, _VERB: self._as_verb}
        for sense_key, _, count in map(str.split, files.lines("cntlist.rev")):
            lemma, _, part = sense_key.partition("%")
            counts_of.get(part[0], self._as_modifier)[_key(lemma)] += int(count)

        self._nouns: dict[str, _Noun] = {}
        for fields in map(str.split, files.lines("index.noun")):
            lemma, key = fields[0], _key(fields[0])
            # Of the lemmas with one key, such as "hood" and "'hood", the plain one wins.
            if key not in self._nouns or lemma == key.replace(" ", "_"):
                self._nouns[key] = self._noun(lemma, key, fields[-int(fields[2]) :])
        if not self._nouns:
            raise files.damaged("index.noun lists no nouns")
        for key, meant in _MEANT_TODAY.items():
            if meant in self._nouns:
                self._nouns[key] = self._nouns[meant]._replace(key=key)

    def gazetteer(self, common_nouns: bool) -> Gazetteer:
        keys_of: defaultdict[str, list[str]] = defaultdict(list)
        for key, noun in (self._nouns | self._plurals()).items():
            if (common_nouns or noun.is_named or " " in key) and self._is_mention(key, noun):
                keys_of[noun.offset].append(key)
        entities = [self._entity(offset, keys) for offset, keys in keys_of.items()]
        mentions = {
            key: entity.id
            for entity, keys in zip(entities, keys_of.values(), strict=True)
            for key in keys
        }
        return Gazetteer(entities, mentions, self._licence)

    def _noun(self, lemma: str, key: str, offsets: list[str]) -> _Noun:
        first = offsets[0]
        is_named = lemma not in self._lemmas(first)
        is_shared_name = (
            " " not in key and self._is_someone(first) and any(map(self._is_someone, offsets[1:]))
        )
        return _Noun(key, first, is_named, is_shared_name)

    def _plurals(self) -> dict[str, _Noun]:
        plurals: dict[str, _Noun] = {}
        for noun in self._nouns.values():
            for plural in self._plurals_of(noun):
                # "Doses" is more than one dose, not more than one DoS.
                rival = plurals.get(plural)
                if rival and self._likelihood(rival) >= self._likelihood(noun):
                    continue
                if plural not in self._nouns or self._is_mostly_plural(self._nouns[plural], noun):
                    plurals[plural] = noun
        return plurals

    def _plurals_of(self, noun: _Noun) -> Iterator[str]:
        start, space, last = noun.key.rpartition(" ")
        if len(last) < 2 or not last.isalpha() or _INSTANCE_OF in self._synsets[noun.offset]:
            return
        if start:
            yield from self._irregular_plurals.get(noun.key, ())
        for plural in (*self._irregular_plurals.get(last, ()), *regular_plurals(last)):
            yield start + space + plural

    def _likelihood(self, noun: _Noun) -> tuple[int, int]:
        return self._as_noun[noun.key], len(noun.key)

    def _is_mostly_plural(self, lemma: _Noun, singular: _Noun) -> bool:
        """Say whether a lemma is mostly a plural, as "years" is and "physics" is not."""
        if self._is_someone(lemma.offset) and not singular.is_named:
            return self._as_noun[singular.key] > self._as_noun[lemma.key]
        return self._as_noun[singular.key] > 10 * (self._as_noun[lemma.key] + 2)

    def _is_mention(self, key: str, noun: _Noun) -> bool:
        """Say whether these words, met in a text, are likely to mean the noun."""
        letters = noun.key.replace(" ", "")
        if len(letters) < 3 and letters not in _TWO_LETTER_NAMES:
            return False
        if noun.is_shared_name or letters.isdigit() or self._is_number(noun.offset):
            return False
        if " " in key:
            return _is_name_like(key.split(), noun.is_named)
        if key in STOP_WORDS or noun.key in STOP_WORDS or key[0].isdigit():
            return False
        as_verb = self._as_verb[noun.key] + self._as_inflected_verb(key)
        return as_verb + self._as_modifier[key] <= self._as_noun[noun.key]

    def _as_inflected_verb(self, word: str) -> float:
        """Estimate how often a word such as "saw" or "going" is a verb."""
        count = self._as_verb.get(self._verb_of.get(word, ""), 0)
        if word.endswith("ing"):
            count = max(count, self._as_verb[word[:-3]], self._as_verb[word[:-3] + "e"])
        # The counts are for a verb's five forms together.
        return count / 5

    def _entity(self, offset: str, keys: list[str]) -> Entity:
        """Make a synset's entity, named by the lemmas that mention it, the commonest first."""
        names = self._lemmas(offset)
        if len(names) > 1:
            uses = {name: self._as_noun[key] for name in names if (key := _key(name)) in keys}
            names = sorted(uses, key=uses.__getitem__, reverse=True) or names
        name, *aliases = (name.replace("_", " ") for name in names)
        gloss = gloss_of(self._synsets[offset])
        return Entity(f"wordnet:n{offset}", name, tuple(aliases), gloss, "wordnet")

    def _lemmas(self, offset: str) -> list[str]:
        line = self._synsets[offset]
        n_fields = 4 + 2 * int(line[14:16], 16)
        return line.split(" ", n_fields)[4:n_fields:2]

    def _is_someone(self, offset: str) -> bool:
        line = self._synsets[offset]
        return line[9:11] == _PERSON and _INSTANCE_OF in line

    def _is_number(self, offset: str) -> bool:
        is_quantity = self._synsets[offset][9:11] == _QUANTITY
        return is_quantity and any(map(str.isdigit, self._lemmas(offset)))


def gloss_of(synset: str) -> str:
    """Return the definition in a synset's line, without its examples."""
    return _EXAMPLES.sub("", synset.partition(" | ")[2]).strip(" ;")


def _key(lemma: str) -> str:
    # Nearly all lemmas are plain, and tokenising them would double the time.
    is_plain = lemma.replace("_", "").isalnum()
    return lemma.lower().replace("_", " ") if is_plain else mention_key(lemma)


def _is_name_like(words: list[str], is_named: bool) -> bool:
    """Refuse compounds such as "set-to", "at-home" and "the City", but allow "vitamin A"."""
    if words[0] == "the" or STOP_WORDS.issuperset(words):
        return False
    return is_named or (words[0] not in FUNCTION_WORDS and words[-1] not in FUNCTION_WORDS)


def regular_plurals(word: str) -> list[str]:
    """Apply WordNet's rules of detachment in reverse."""
    if word.endswith("man"):
        return [word[:-3] + "men", word + "s"]
    if word.endswith("ch"):
        return [word + "es", word + "s"]
    if word.endswith(("s", "x", "z", "sh")):
        return [word + "es"]
    if word[-1] == "y" and word[-2] not in "aeiou":
        return [word[:-1] + "ies"]
    return [word + "s"]
