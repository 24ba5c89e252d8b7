"""Lists the annotation tools whose exports need more than a label column, and how each votes.

A tool that writes a table is an entry in `TOOLS`, and one that nests its records is in `NESTINGS`.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, NamedTuple

from textkin.files.cells import spell, structure_in
from textkin.files.guess.columns import count_words, is_label_name

Record = dict[str, Any]
Records = Callable[[], Iterator[Record]]

_SAMPLE_ROWS = 500
_STUDIO_COLUMNS = {
    *("id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time"),
    *("agreement", "history", "text"),
}


class Vote(NamedTuple):
    """A vote is what one person said of one text."""

    value: Any
    #: A choice speaks against all other labels, and a yes or a no only of its own.
    kind: Literal["choice", "yes", "no", "void"] = "choice"


def tally(votes: Iterable[Vote]) -> tuple[str, ...]:
    """Keep each label that most of its voters gave. The votes' values are tuples of labels."""
    lead: Counter[str] = Counter()
    choices = 0
    for labels, kind in votes:
        if kind != "void":
            lead.update(dict.fromkeys(labels, -2 if kind == "no" else 2))
            choices += kind == "choice" and bool(labels)
    return tuple(label for label, points in lead.items() if points > choices)


@dataclass(frozen=True)
class Tool:
    """A tool writes a table in which other columns say what the label column is worth."""

    name: str
    #: This lists the columns that may hold the labels, or is None for another tool's table.
    questions: Callable[[Sequence[str], Records], list[str] | None]
    votes: Callable[[Record, str], list[Vote]]
    #: The tool writes a row for each annotation, and so may write several for one text.
    repeats: bool = False
    #: JSON Lines output keeps these columns as they are, since the verdict is about them.
    kept: tuple[str, ...] = ()


def _prodigy_questions(names: Sequence[str], records: Records) -> list[str] | None:
    asked = [name for name in ("accept", "label") if name in names]
    if not asked or "answer" not in names:
        return None
    answers = {spell(record["answer"]) for record in islice(records(), _SAMPLE_ROWS)} - {""}
    return asked[:1] if answers and answers <= {"accept", "reject", "ignore"} else None


def _prodigy_votes(record: Record, question: str) -> list[Vote]:
    if question not in ("accept", "label"):
        return [Vote(record[question])]
    answer = spell(record["answer"]) or "accept"
    if (chosen := structure_in(record.get("accept"))) in (None, ""):
        label = record.get("label")
        return [
            Vote(label, "yes" if answer == "accept" else "no" if answer == "reject" else "void")
        ]
    if isinstance(chosen, list):
        # An option's id is its label, unless the id is only a number.
        options = _objects(structure_in(record.get("options")))
        titles = {one["id"]: one.get("text") for one in options if type(one.get("id")) is int}
        chosen = [titles.get(one) or one if type(one) is int else one for one in chosen]
    return [Vote(chosen, "choice" if answer == "accept" else "void")]


def _studio_questions(names: Sequence[str], records: Records) -> list[str] | None:
    """Its short exports name each answer's column as the project's owner liked."""
    if not {"annotation_id", "annotator"}.issubset(names):
        return None
    if "label" in names:
        return ["label"]
    done = list(islice((r for r in records() if spell(r["annotation_id"])), _SAMPLE_ROWS))
    undone = list(islice((r for r in records() if not spell(r["annotation_id"])), _SAMPLE_ROWS))
    answers = {
        name: [cell for record in done if (cell := spell(record[name]))]
        for name in names
        if name not in _STUDIO_COLUMNS and not any(spell(record[name]) for record in undone)
    }
    return [name for name, cells in answers.items() if is_label_name(name) or _are_choices(cells)]


def _are_choices(cells: list[str]) -> bool:
    if any(cell.startswith(('{"choices"', '[{"taxonomy"')) for cell in cells):
        return True
    are_short = all(count_words(cell) < 5 for cell in cells)
    return are_short and len(set(cells)) < len(cells)


def _argilla_questions(names: Sequence[str], _: Records) -> list[str] | None:
    """Argilla 2 has `team.responses`, and Argilla 1 has `team` beside `team-suggestion`."""
    flat = [name for name in names if name.endswith(".responses") and "label" not in names]
    return flat or [name for name in names if f"{name}-suggestion" in names] or None


def _argilla_votes(record: Record, question: str) -> list[Vote]:
    values, states = structure_in(record[question]), structure_in(record.get(f"{question}.status"))
    if isinstance(values, dict) and "value" in values:
        values, states = values["value"], values.get("status")
    elif responses := _objects(values):
        values, states = ([one.get(key) for one in responses] for key in ("value", "status"))
    elif not question.endswith(".responses"):
        values = [values]
    if not isinstance(values, list):
        return [Vote(values)]
    if not (isinstance(states, list) and len(states) == len(values)):
        states = [None] * len(values)
    return [_response(value, state) for value, state in zip(values, states, strict=True)]


def _response(value: object, state: object) -> Vote:
    is_void = spell(state).lower() in ("discarded", "draft", "pending", "edited")
    return Vote(value, "void" if is_void else "choice")


TOOLS = [
    Tool("Prodigy", _prodigy_questions, _prodigy_votes, repeats=True, kept=("label", "accept")),
    Tool("Label Studio", _studio_questions, lambda row, name: [Vote(row[name])], repeats=True),
    Tool("Argilla", _argilla_questions, _argilla_votes),
    Tool(
        "Argilla",
        lambda names, _: ["annotation"] if {"annotation", "annotation_agent"} <= {*names} else None,
        lambda row, name: [_response(row[name], row.get("status"))],
    ),
]


@dataclass(frozen=True)
class Nesting:
    """A nesting is how a tool packs a text's columns and its annotations into one record."""

    name: str
    fits: Callable[[Record], bool]
    columns: Callable[[Record], Record]
    #: This yields each vote with the name of its question.
    votes: Callable[[Record], Iterator[tuple[str, Vote]]]


def _is_studio_task(record: Record) -> bool:
    is_task = any(key in record for key in ("annotations", "completions", "predictions"))
    return isinstance(record.get("data"), dict) and (
        (is_task and "text" not in record) or record.keys() <= {"id", "data", "meta"}
    )


def _studio_task_votes(task: Record) -> Iterator[tuple[str, Vote]]:
    annotations = _objects(task.get("annotations") or task.get("completions"))
    settled = [one for one in annotations if one.get("ground_truth")]
    for annotation in settled or annotations:
        is_void = annotation.get("was_cancelled") or annotation.get("skipped")
        for result in _objects(annotation.get("result")):
            value = _object(result.get("value"))
            # A choice that has a start is about a span of the text.
            if value.keys() & {"choices", "taxonomy"} and "start" not in value:
                question = spell(result.get("from_name")) or "label"
                yield question, Vote(value, "void" if is_void else "choice")


def _argilla_record_votes(record: Record) -> Iterator[tuple[str, Vote]]:
    for question, responses in _object(record.get("responses")).items():
        for one in _objects(responses):
            # `to_json` leaves out a response's state, so a draft shows only in its record's.
            yield question, _response(one.get("value"), one.get("status") or record.get("status"))


def _lifting(*keys: str) -> Callable[[Record], Record]:
    """Make columns of the id, and of what lies under these keys."""

    def columns(record: Record) -> Record:
        lifted = {name: value for key in keys for name, value in _object(record.get(key)).items()}
        return lifted if record.get("id") is None else {"id": record["id"]} | lifted

    return columns


NESTINGS = [
    Nesting("Label Studio", _is_studio_task, _lifting("meta", "data"), _studio_task_votes),
    Nesting(
        "Argilla",
        lambda record: isinstance(record.get("fields"), dict) and "responses" in record,
        _lifting("metadata", "fields"),
        _argilla_record_votes,
    ),
]


def _object(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[Record]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []
