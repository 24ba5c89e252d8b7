"""Holds what is known of a text in each of its project's targets.

A target's labels are LABELED edges like the main ones, to Label nodes that name it. What `says` and
`unlabelled` are to the main labels, `target_says`, as JSON, and `target_unlabelled` are to these.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from textkin_schema.scope import MAIN

#: This gives the labels of the text `t` in all columns, as `by_target` takes them.
ALL_LABELS = "[(t)-[r:LABELED]->(l:Textkin) | [l.target, l.name, coalesce(r.source, 0)]]"

#: This maps each label to the source that it came from.
Labels = dict[str, int]


@dataclass(slots=True)
class Marks:
    """A text's marks in one column are its labels there, and what has been said of them."""

    labels: Labels = field(default_factory=dict)
    #: This maps each source to a hash of the labels that it last gave.
    says: dict[int, int] = field(default_factory=dict)
    #: A person took the labels off.
    unlabelled: bool = False


def by_target(edges: Iterable[tuple[str | None, str, int]]) -> tuple[Labels, dict[str, Labels]]:
    """Return the main labels, and those of each target that has any."""
    found: dict[str, Labels] = {}
    for target, name, source in edges:
        found.setdefault(target or MAIN, {})[name] = source
    return found.pop(MAIN, {}), found


def read_marks(
    labels: dict[str, Labels], says: str | None, unlabelled: list[str] | None
) -> dict[str, Marks]:
    marks: dict[str, Marks] = defaultdict(Marks, {t: Marks(own) for t, own in labels.items()})
    for target, said in json.loads(says).items() if says else ():
        marks[target].says = {int(source): hashed for source, hashed in said.items()}
    for target in unlabelled or ():
        marks[target].unlabelled = True
    return marks


def mark_properties(marks: dict[str, Marks]) -> dict[str, Any]:
    says = {target: one.says for target, one in marks.items() if one.says}
    return {
        "target_says": json.dumps(says, sort_keys=True) if says else None,
        "target_unlabelled": sorted(t for t, one in marks.items() if one.unlabelled) or None,
    }
