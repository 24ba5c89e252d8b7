"""Adds labels by name, before any text has them."""

import os
from collections.abc import Iterable, Mapping

from textkin.client.arguments import LabelNames
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_schema.errors import InputError
from textkin_schema.keys import label_key
from textkin_schema.limits import MAX_DESCRIPTION_CHARS, MAX_LABELS
from textkin_schema.names import checked_name, storable


def checked_labels(given: LabelNames) -> dict[str, str | None]:
    if isinstance(given, bytes | os.PathLike) or not isinstance(given, Iterable):
        raise InputError("Give label names as a list, or as a dictionary with their descriptions.")
    names = [given] if isinstance(given, str) else list(given)
    found: dict[str, tuple[str, str | None]] = {}
    for typed in names:
        name, said = checked_name(typed), given[typed] if isinstance(given, Mapping) else None
        if said is not None and not (isinstance(said, str) and len(said) <= MAX_DESCRIPTION_CHARS):
            raise InputError(
                f"The description of {name!r} must be a text of at most "
                f"{MAX_DESCRIPTION_CHARS:,} characters."
            )
        if label_key(name) in found:
            raise InputError(f"The label {name!r} is named twice.")
        found[label_key(name)] = name, said and storable(said).strip()
    return dict(found.values())


def add_labels(store: Store, project: str, checked: Mapping[str, str | None]) -> None:
    if not checked:
        return
    if (
        len({label_key(name) for name in (*projects.label_counts(store, project), *checked)})
        > MAX_LABELS
    ):
        raise InputError(f"A project can have {MAX_LABELS:,} labels.")
    projects.create_labels(store, project, checked)
    projects.describe_labels(store, project, checked)
