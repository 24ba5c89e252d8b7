"""Reads all the answers that a model has on record, and when it was told to give none."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_schema.options.abstain import AbstainOptions

_ANSWERED = f"""{texts.NEXT_PAGE}
RETURN collect([t.position, t.uid, t:Text, t.extra, {texts.LABELS},
                [(t)-[p:PREDICTED {{model: $model}}]->(l:Textkin) | [l.name, p.score]]])
"""
_MODEL = "MATCH (m:Model:Textkin {project: $project, number: $number})"
_NOTE_CAUTION = f"{_MODEL} SET m.caution = $caution"
_CAUTION = f"{_MODEL} RETURN max(m.caution)"


class Answered(NamedTuple):
    """An answered text has its other columns, a person's labels, and a model's with scores."""

    uid: int
    extra: dict[str, object]
    labels: list[str]
    predicted: dict[str, float]


def answered_pages(store: Store, project: str, model: int) -> Iterator[list[Answered]]:
    for page in texts.pages(store, _ANSWERED, project, model=model):
        yield [
            Answered(text, json.loads(extra or "{}"), labels, dict(predicted))
            for _, text, is_current, extra, labels, predicted in page
            if is_current
        ]


def note_caution(store: Store, project: str, model: int, caution: AbstainOptions) -> None:
    store.write(_NOTE_CAUTION, project=project, number=model, caution=caution.model_dump_json())


def last_caution(store: Store, project: str, model: int) -> AbstainOptions:
    """Return the options with which the model last classified stored texts."""
    kept = store.read(_CAUTION, project=project, number=model)[0][0]
    return AbstainOptions.model_validate_json(kept or "{}")
