"""Reads a file as its project's sources were read, wherever the caller has not said otherwise."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from textkin.files.cells import fold
from textkin.files.table import Reader, Table
from textkin_schema.errors import InputError
from textkin_schema.records.sources import Provenance
from textkin_schema.rows import Layout, ReadOptions

_ROLES = {"text_column", "label_column", "id_column", "no_labels", "missing_label"}


def read_as_before(
    reader: Reader, given: ReadOptions, sources: Sequence[Provenance]
) -> tuple[Table, ReadOptions]:
    """Return the table, and the options that it was read with. The last read source comes first."""
    name = Path(reader.name).name
    known = sorted((one for one in sources if one.layout), key=lambda one: one.name != name)
    for source, options in _attempts(reader, given, known):
        with suppress(InputError):
            table = reader.table(options)
            if source.name == name or _resembles(table.layout, source.layout):
                return table, options
    table = reader.table(given)
    for source in known:
        if source.layout and _resembles(table.layout, source.layout):
            options = _merged(_changed_roles(table.layout, source.layout), given)
            if options != given:
                with suppress(InputError):
                    return reader.table(options), options
            break
    return table, given


def _attempts(
    reader: Reader, given: ReadOptions, known: Sequence[Provenance]
) -> Iterator[tuple[Provenance, ReadOptions]]:
    """Yield what a person said of each source: all of it, and then only the columns' roles."""
    tried = [given]
    for source in known:
        told = source.told.model_dump(exclude_defaults=True)
        # Any file can be read as one without a header, so its contents would prove nothing.
        if not told or not (source.name == Path(reader.name).name or _has_header(source)):
            continue
        # A file that was saved again as Unicode would decode as its old code page too.
        if "encoding" in told and reader.is_unicode():
            del told["encoding"]
        for options in (told, {role: told[role] for role in _ROLES & told.keys()}):
            if (merged := _merged(options, given)) not in tried:
                tried.append(merged)
                yield source, merged


def provenance_of(table: Table, path: str | None) -> Provenance:
    """Describe a table. `path` is None unless it came from a file that stays where it is."""
    layout = table.layout.model_copy()
    layout.name = Path(layout.name).name.encode(errors="replace").decode() or layout.name
    place = path and os.path.abspath(path).encode(errors="replace").decode()  # noqa: PTH100
    return Provenance(name=layout.name, place=place, layout=layout)


def worth_remembering(used: ReadOptions, table: Table) -> ReadOptions:
    """`--no-labels` describes the data only if it passes over a column that is not called so."""
    # The project itself remembers its targets.
    used = used.model_copy(update={"also_predict": None, "known_targets": []})
    unread = table.columns.unread_label
    if unread is None or fold(table.columns.names[unread]) in ("label", "labels"):
        return used.model_copy(update={"no_labels": False})
    return used


def _merged(remembered: dict[str, object], given: ReadOptions) -> ReadOptions:
    said = given.model_dump(exclude_defaults=True)
    if said.keys() & {"label_column", "no_labels"}:
        remembered = {name: value for name, value in remembered.items() if name != "no_labels"}
    return ReadOptions.model_validate(remembered | said)


def _has_header(source: Provenance) -> bool:
    return bool(source.layout and source.layout.has_header)


def _parts(joined: str | None, layout: Layout) -> list[str]:
    return [] if joined is None else [joined] if joined in layout.columns else joined.split(" + ")


def _resembles(now: Layout, before: Layout | None) -> bool:
    """Say whether a table has a source's texts or its ids, and is mostly made of its columns."""
    if not (before and before.has_header and now.has_header):
        return False
    columns, texts = set(now.columns), _parts(before.text_column, before)
    anchored = (bool(texts) and columns.issuperset(texts)) or before.id_column in columns
    shared = len(columns.intersection(before.columns))
    return anchored and 2 * shared > min(len(columns), len(before.columns))


def _changed_roles(now: Layout, before: Layout) -> dict[str, object]:
    """Return the source's roles that detection gave to other columns, though they are there."""
    roles: dict[str, object] = {}
    texts = _parts(before.text_column, before)
    if texts and set(texts) <= set(now.columns) and before.text_column != now.text_column:
        roles["text_column"] = texts
    for role in ("label_column", "id_column"):
        if (column := getattr(before, role)) in now.columns and column != getattr(now, role):
            roles[role] = column
    classes, guessed = _parts(before.label_column, before), _parts(now.label_column, now)
    if len(classes) > 1 and set(classes) <= set(now.columns) and not set(classes) <= set(guessed):
        roles["label_column"] = classes
    elif len(classes) == 1 < len(guessed) and set(guessed) <= set(before.columns):
        # The source had these 0/1 columns beside its labels, so they are no classes.
        roles["no_labels"] = "label_column" not in roles
    return roles
