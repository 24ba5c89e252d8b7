"""Makes the user's own entities from rows of a name, aliases and a description."""

import json
from collections.abc import Iterable, Mapping

from textkin_models.entities.entity import Entity
from textkin_models.entities.gazetteer import Gazetteer, mention_key
from textkin_schema.errors import InputError
from textkin_schema.keys import label_key, normalise

COLUMNS = ("name", "aliases", "description")
MAX_NAME_CHARS = 200
EXPECTED = (
    "An entity list has a column 'name', and may have 'aliases' (a|b, or a JSON list) "
    "and 'description'."
)

_FAULTS_SHOWN = 10


class _BadRecordError(Exception):
    """A fault in one line of the list."""


def column_key(header: str) -> str:
    key = header.strip().casefold()
    return "aliases" if key == "alias" else key


def gazetteer_from_records(
    records: Iterable[tuple[int, Mapping[str, object] | str]], name: str
) -> Gazetteer:
    """Check a list. Each record is a line number with the line's cells, or with its fault."""
    first_with: dict[str, tuple[int, Entity]] = {}
    faults: list[str] = []
    for line, cells in records:
        try:
            if isinstance(cells, str):
                raise _BadRecordError(cells)
            entity = _entity({column_key(column): cell for column, cell in cells.items()})
            first_line, first = first_with.setdefault(mention_key(entity.name), (line, entity))
            if first != entity:
                raise _BadRecordError(
                    f"{entity.name!r} repeats the name on line {first_line:,} "
                    "(case and punctuation do not count)"
                )
        except _BadRecordError as error:
            faults.append(f"line {line:,}: {error}")
    if faults:
        raise InputError(_report(name, faults))
    if not first_with:
        raise InputError(f"{name} lists no entities. {EXPECTED}")
    entities = [entity for _, entity in first_with.values()]
    # An entity's own name beats another's alias, or it could never be mentioned.
    mentions = {key: entity.id for key, (_, entity) in first_with.items()}
    for entity in entities:
        for alias in entity.aliases:
            mentions.setdefault(mention_key(alias), entity.id)
    return Gazetteer(entities, mentions)


def _report(name: str, faults: list[str]) -> str:
    lines = faults[:_FAULTS_SHOWN]
    if len(faults) > _FAULTS_SHOWN:
        lines.append(f"and {len(faults) - _FAULTS_SHOWN:,} more")
    count = "1 bad line" if len(faults) == 1 else f"{len(faults):,} bad lines"
    listed = "".join(f"\n  {line}" for line in lines)
    return f"The entity list {name} has {count}:{listed}\nCorrect or remove them. {EXPECTED}"


def _entity(cells: Mapping[str, object]) -> Entity:
    name = _text(cells.get("name"), "the name")
    if not name:
        raise _BadRecordError("the name is blank")
    aliases = [_text(alias, "an alias") for alias in _listed(cells.get("aliases"))]
    distinct = tuple(dict.fromkeys(alias for alias in aliases if alias and alias != name))
    for each in (name, *distinct):
        if len(each) > MAX_NAME_CHARS:
            raise _BadRecordError(f"{each[:30]!r}... is longer than {MAX_NAME_CHARS} characters")
        if not mention_key(each):
            raise _BadRecordError(f"{each!r} has no letter or digit to look for")
    description = _text(cells.get("description"), "the description")
    return Entity(f"list:{label_key(name)}", name, distinct, description, "list")


def _listed(cell: object) -> list[object]:
    if not isinstance(cell, str):
        return cell if isinstance(cell, list) else [cell]
    if not cell.lstrip().startswith("["):
        return list(cell.split("|"))
    try:
        return list(json.loads(cell))
    except (ValueError, RecursionError):
        raise _BadRecordError('the aliases start with [ but are no list like ["a", "b"]') from None


def _text(cell: object, what: str) -> str:
    if cell is None:
        return ""
    if isinstance(cell, bool) or not isinstance(cell, str | int | float):
        raise _BadRecordError(f"{what} is not a string")
    # JSON can spell half a surrogate pair, which cannot be stored.
    return normalise(str(cell)).encode("utf-8", "replace").decode()
