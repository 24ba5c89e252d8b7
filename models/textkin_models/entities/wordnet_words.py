"""Makes entities of WordNet's adjectives and verbs, which carry opinions and events."""

from collections import Counter

from textkin_models.entities.entity import Entity
from textkin_models.entities.gazetteer import Gazetteer
from textkin_models.entities.wordnet_files import WordNetFiles
from textkin_models.entities.wordnet_nouns import gloss_of, regular_plurals
from textkin_models.text.tokens import STOP_WORDS

_SHORTEST = 3


def adjectives_and_verbs(files: WordNetFiles) -> Gazetteer:
    """Link each single word to its most frequent sense. An adjective wins over a verb's form."""
    uses: Counter[str] = Counter()
    for sense_key, _, count in map(str.split, files.lines("cntlist.rev")):
        uses[sense_key.partition("%")[0]] += int(count)
    return Gazetteer.merge(_part_of_speech(files, part, uses) for part in ("adj", "verb"))


def _part_of_speech(files: WordNetFiles, part: str, uses: Counter[str]) -> Gazetteer:
    synsets = {line[:8]: line for line in files.lines(f"data.{part}")}
    entities: dict[str, Entity] = {}
    lemmas: dict[str, str] = {}
    # The commonest lemma comes first, and so names its synset.
    for fields in sorted(map(str.split, files.lines(f"index.{part}")), key=lambda f: -uses[f[0]]):
        lemma, offset = fields[0], fields[-int(fields[2])]
        if lemma.isalpha() and len(lemma) >= _SHORTEST and lemma not in STOP_WORDS:
            entity = Entity(
                f"wordnet:{part[0]}{offset}", lemma, (), gloss_of(synsets[offset]), "wordnet"
            )
            lemmas[lemma] = entities.setdefault(offset, entity).id

    forms = [(form, lemma) for form, lemma, *_ in map(str.split, files.lines(f"{part}.exc"))]
    if part == "verb":
        forms += [(form, lemma) for lemma in lemmas for form in _regular_forms(lemma)]
    mentions = dict(lemmas)
    for form, lemma in forms:
        if lemma in lemmas and form.isalpha() and form not in STOP_WORDS:
            mentions.setdefault(form, lemmas[lemma])
    return Gazetteer(entities.values(), mentions)


def _regular_forms(verb: str) -> list[str]:
    stem = verb.removesuffix("e")
    return [*regular_plurals(verb), stem + "ed", stem + "ing", verb + "ing"]
