"""Decides whose labels a text has when a file speaks of it.

A person's labels outrank every file's. Among files the newest word counts, and a file takes back
only the labels that it gave, or that the file which it is a copy of gave.
"""

from collections.abc import Mapping, Sequence
from enum import IntFlag

from textkin_graphstore.corpus.history import PERSON
from textkin_graphstore.corpus.marks import Labels, Marks
from textkin_graphstore.corpus.matching import Held, saying
from textkin_schema.records.sources import Intake, Provenance
from textkin_schema.scope import MAIN


class Fate(IntFlag):
    """A fate says what became of one row. It is stored in a byte."""

    UNCHANGED = 0
    NEW = 1
    UPDATED = 2
    REWORDED = 4
    #: A new text's id was taken. With `UNKNOWN`, a bare id names several texts.
    APART = 8
    UNKNOWN = 16
    CLEARED = 32
    #: The row's labels gave way to a person's, or to those of another source.
    PERSONS_KEPT = 64
    OTHERS_KEPT = 128


def settle(
    intake: Intake,
    sources: Mapping[int, Provenance],
    text: Held | Marks,
    given: Sequence[str],
    target: str = MAIN,
) -> tuple[Labels, Fate]:
    """Return a stored text's labels, with their sources, after a row has given it these."""
    number, old = intake.number or 0, text.labels
    if not given:
        return _after_blank(intake, sources, text, target)
    said = saying(given)
    if said == saying(old):
        adopts = not intake.source.echoes
        return {
            name: number if adopts and _is_hearsay(sources.get(origin)) else origin
            for name, origin in old.items()
        }, Fate.UNCHANGED
    labels, origins = dict.fromkeys(given, number), set(old.values()) - {number}
    strangers = origins.difference(intake.source.copy_of) & sources.keys()
    unknown = any(sources[origin].kind == "earlier" for origin in strangers)
    if intake.mode == "mirror":
        return labels, Fate.CLEARED if PERSON in origins or unknown else Fate.UPDATED
    if number in old.values() and text.says.get(number) == said:
        # The file repeats itself, so a person has since renamed or merged the labels that it gave.
        return old, Fate.UNCHANGED
    if PERSON in origins or (text.unlabelled and not old and said in text.says.values()):
        return old, Fate.PERSONS_KEPT
    if unknown or (origins and text.says.get(number) == said and intake.mode == "learn"):
        return old, Fate.OTHERS_KEPT
    return labels, Fate.UPDATED


def label_columns(intake: Intake) -> list[str]:
    """List the targets that a file speaks of, the main one among them. It leaves others alone."""
    layout = intake.source.layout
    return [MAIN] * bool(layout.label_column) + layout.targets if layout else []


def taken_back(
    sources: Mapping[int, Provenance], text: Held | Marks, origins: Sequence[int | None]
) -> Labels:
    """Drop the labels from these sources, or hand them to another file that gave them too."""
    labels = {}
    for name, origin in text.labels.items():
        if origin not in origins:
            labels[name] = origin
        elif said := text.says.get(origin):
            for other, theirs in text.says.items():
                counts = other not in origins and other in sources and not sources[other].echoes
                if counts and theirs == said:
                    labels[name] = other
    return labels


def _after_blank(
    intake: Intake, sources: Mapping[int, Provenance], text: Held | Marks, target: str
) -> tuple[Labels, Fate]:
    if intake.mode == "add" or not (text.labels and target in label_columns(intake)):
        return text.labels, Fate.UNCHANGED
    # A cell that was blank before too says nothing of what the original has gained since.
    was_blank = text.says.get(intake.number or 0) == 0
    own = [intake.number, *(() if was_blank else intake.source.copy_of)]
    labels = {} if intake.mode == "mirror" else taken_back(sources, text, own)
    return labels, Fate.UNCHANGED if len(labels) == len(text.labels) else Fate.CLEARED


def _is_hearsay(source: Provenance | None) -> bool:
    return source is not None and (source.echoes or source.kind == "earlier")
