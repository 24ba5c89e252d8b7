"""Tells whether a model is behind its project, by checksums of what it was trained on.

The sums depend on the texts and labels alone, so a change that is undone leaves no trace.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from textkin_graphstore.connection import Store
from textkin_graphstore.model import service
from textkin_graphstore.projects import label_uid, scoped
from textkin_schema.corpus import Listing
from textkin_schema.records.upkeep import KeptModel, ListedModel

# The modulus is small enough that no product or sum overflows, which Cypher would refuse.
_PRIME = 2**31 - 1
_RENAMES_NAMED = 5

_NOW = """
MATCH (t:Textkin)
USING INDEX SEEK t:Textkin(project, position)
WHERE t.project = $project AND t.position >= 0 AND t:Text
WITH abs(t.uid % $prime) AS text,
     [(t)-[:LABELED]->(l:Textkin) WHERE coalesce(l.target, '') = $target
      | abs(l.uid % $prime)] AS labels
RETURN count(*), sum(text), sum(sign(size(labels))),
       sum(reduce(total = 0, label IN labels | total + text * label % $prime))
"""
_LABELS_NOW = """
MATCH (l:Label:Textkin {project: $project})<-[:LABELED]-(t) WHERE coalesce(l.target, '') = $target
RETURN count(DISTINCT t), sum(abs(t.uid % $prime) * abs(l.uid % $prime) % $prime)
"""
_THEN = "MATCH (m:Model:Textkin {project: $project, number: $number}) RETURN m.tally"
_MODELS = """
MATCH (m:Model:Textkin {project: $project}) WHERE coalesce(m.target, '') = $target
RETURN m.number AS number, m.info, m.pinned, m.served, m.tally, m.renamed ORDER BY number
"""


class Tally(NamedTuple):
    """A tally has the counts and checksums of a project's texts and of their labels."""

    texts: int
    text_sum: int
    labelled: int
    label_sum: int

    @classmethod
    def of(cls, project: str, listing: Listing) -> Self:
        names = {name for names in listing.labels.values() for name in names}
        number = {name: abs(label_uid(project, name)) % _PRIME for name in names}
        pairs = ((text, name) for text, names in listing.labels.items() for name in names)
        return cls(
            len(listing.uids),
            int(np.abs(np.fmod(listing.uids, _PRIME)).sum()),
            len(listing.labels),
            sum(abs(text) % _PRIME * number[name] % _PRIME for text, name in pairs),
        )


def tally_now(store: Store, project: str) -> Tally:
    return Tally(*store.read(_NOW, **scoped(project), prime=_PRIME)[0])


def listed_models(store: Store, project: str) -> list[ListedModel]:
    """List the project's models, oldest first."""
    return [ListedModel.model_validate(fields) for fields, _, _ in _models(store, project)]


def kept_models(store: Store, project: str, now: Tally) -> list[KeptModel]:
    """List the project's models, oldest first, each with what has changed since its training."""
    return [
        KeptModel(**fields, behind=_changes(Tally(*then), now, renamed) if then else [])
        for fields, then, renamed in _models(store, project)
    ]


def _models(store: Store, project: str) -> Iterator[tuple[dict[str, Any], Any, Any]]:
    serving = service.serving(store, project)
    for number, info, pinned, served, tally, renamed in store.read(_MODELS, **scoped(project)):
        state = {"number": number, "pinned": bool(pinned), "served": bool(served)}
        state["in_service"] = serving.promoted and number == serving.model
        yield json.loads(info) | state, tally, json.loads(renamed or "{}")


def labels_have_changed(store: Store, project: str, model: int) -> bool:
    """Tell whether any text's labels differ from those that a model learnt. It reads no others."""
    now = tuple(store.read(_LABELS_NOW, **scoped(project), prime=_PRIME)[0])
    tallies = (Tally(*then) for (then,) in store.read(_THEN, project=project, number=model) if then)
    return any((then.labelled, then.label_sum) != now for then in tallies)


def _changes(then: Tally, now: Tally, renamed: dict[str, str | None]) -> list[str]:
    changes = []
    if (then.texts, then.text_sum) != (now.texts, now.text_sum):
        changes.append(f"the texts have changed{_counts(then.texts, now.texts)}")
    if (then.labelled, then.label_sum) != (now.labelled, now.label_sum):
        changes.append(f"the labels have changed{_counts(then.labelled, now.labelled)}")
    moves = [f"{old!r} is now {new!r}" for old, new in renamed.items() if new is not None]
    return changes + moves[:_RENAMES_NAMED]


def _counts(then: int, now: int) -> str:
    return "" if then == now else f" ({then:,} texts then, {now:,} now)"
