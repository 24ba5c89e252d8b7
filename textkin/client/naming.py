"""Decides which project a call means."""

import os
import re
from contextlib import suppress
from pathlib import Path

from textkin.client.arguments import Source, StrPath
from textkin.client.sources import is_file
from textkin.files.destination import ledger_entry
from textkin.files.output import stem_of
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_schema.errors import InputError
from textkin_schema.scope import address_of, scope
from textkin_schema.settings import Settings

_MAX_NAME = 200


def checked_name(name: str) -> str:
    if not (name.strip() and name.isprintable() and len(name) <= _MAX_NAME):
        raise InputError(f"A project's name must have 1 to {_MAX_NAME} printable characters.")
    return name


def existing_name(store: Store, name: str | None) -> str:
    """Return the name if the project is usable, or with no name that of the only project."""
    if name is not None and (name := projects.resolve(store, name)) in projects.project_names(
        store
    ):
        return name
    names = projects.own_project_names(store)
    if name is None and len(names) == 1:
        return names[0]
    if name is not None:
        projects.require_usable(store, name)
    if not names:
        raise InputError("There is no project yet. `textkin run FILE` or `ingest` makes one.")
    fault = f"There is no project {name!r}" if name else "There are several projects"
    further = [address_of(scope(one, t)) for one in names for t in projects.targets(store, one)]
    raise InputError(f"{fault}. Choose with --project: {', '.join(sorted(names + further))}.")


def name_for(source: Source | None) -> str:
    """Name a project after a file: `tickets` for tickets.csv and for tickets.labelled.csv."""
    if not is_file(source) or os.fspath(source) == "-":
        return "default"
    name = stem_of(source)
    while name.endswith(".labelled"):
        name = name.removesuffix(".labelled")
    return name.encode(errors="replace").decode().strip() or "default"


def is_named_after(project: str, stem: str) -> bool:
    """Say whether a project is `tickets`, or `tickets 2` and so on."""
    return bool(re.fullmatch(rf"{re.escape(stem)}( \d+)?", project))


def note_origin(settings: Settings, out: StrPath, project: str, source: int | None = None) -> None:
    # The note is only a hint, and the writer has warned if the ledger cannot be written.
    with suppress(OSError):
        _origin_note(settings, out).write_text(f"{project}\n{source or ''}", "utf-8")


def origin_of(settings: Settings, path: StrPath) -> tuple[str | None, int | None]:
    """Return the project that last wrote to this path, and the source whose rows it wrote."""
    with suppress(OSError, ValueError):
        project, _, source = _origin_note(settings, path).read_text("utf-8").partition("\n")
        return project, int(source) if source else None
    return None, None


def _origin_note(settings: Settings, path: StrPath) -> Path:
    return ledger_entry(Path(path), settings.ledger).with_suffix(".project")
