"""The commands that list, delete, back up and restore projects."""

import re
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

import textkin
from textkin.cli import flags
from textkin.cli.flags import listing_by_default
from textkin.cli.summaries.phrases import local_time, some
from textkin.cli.terminal import agrees, confirm, present, table
from textkin_schema.errors import InputError

if TYPE_CHECKING:
    from textkin_schema.records.upkeep import BackupInfo

app = typer.Typer(help="List or delete projects.")

_STATES = {None: "", "deletion": "partly deleted", "restore": "partly restored"}


@listing_by_default(app)
def list_projects(json: flags.Json = False) -> None:
    """List the projects in the store."""
    found = textkin.Projects().list()
    rows = (
        [p.name, f"{p.texts:,}", f"{p.labelled:,}", p.models, _STATES[p.unfinished]] for p in found
    )
    header = ["project", "texts", "labelled", "models", "state"]
    present({"projects": found}, table(header, rows), json)


@app.command()
def delete(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    yes: flags.Yes = False,
    json: flags.Json = False,
) -> None:
    """Delete a project with its texts, labels, graphs, models and jobs, or one PROJECT:COLUMN."""
    projects = textkin.Projects()
    found = projects.get(name)
    what, held = "project", _contents(found.texts, found.labelled, found.models)
    if found.target:
        what = "label column"
        held = f"the labels of {some(found.labelled, 'text')} and {some(found.models, 'model')}"
    confirm(f"This would delete {what} {name!r}, with {held}.", yes)
    projects.delete(name)
    present({"deleted": name}, [f"Deleted {what} {name!r}."], json)


def backup(
    out: Annotated[
        str | None, typer.Option(metavar="FILE", help="Default: PROJECT-DATE-TIME.textkin.")
    ] = None,
    force: flags.Force = False,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Write a project's texts, labels, graphs and models to one file."""
    opened = textkin.Project(project)
    stem = re.sub(r"[^\w-]+", "_", opened.name)[:50]
    out = out or f"{stem}-{datetime.now():%Y%m%d-%H%M%S}.textkin"
    info = opened.backup(out, force=force)
    facts = info.model_dump(mode="json") | {"output": out}
    present(facts, [f"Wrote {out}: {_of_backup(info)}."], json)


def restore(
    file: Annotated[str, typer.Argument(metavar="FILE")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Delete the project of that name first.")
    ] = False,
    yes: flags.Yes = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only check the file and say what it holds.")
    ] = False,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="Refuse a backup of any other project.")
    ] = None,
    json: flags.Json = False,
) -> None:
    """Bring a project back from a backup, under its own name."""

    def ask(info: "BackupInfo") -> bool:
        now = projects.get(info.project)
        return agrees(
            f"This would delete project {now.name!r}, with "
            f"{_contents(now.texts, now.labelled, now.models)}, and restore {_of_backup(info)}.",
            yes,
        )

    projects = textkin.Projects()
    if project is not None and project != (own := projects.restore(file, dry_run=True).project):
        raise InputError(
            f"{file} holds project {own!r}, which cannot be restored as {project!r}: its "
            "graphs and models find texts by hashes of that name. To keep both, restore into "
            "another TEXTKIN_HOME. To copy the texts and labels, use `export` and `ingest`."
        )
    info = projects.restore(file, replace=ask if replace else False, dry_run=dry_run)
    opening = f"{file} is whole. It holds" if dry_run else "Restored"
    present(info, [f"{opening} {_of_backup(info)}."], json)


def _of_backup(info: "BackupInfo") -> str:
    held = _contents(info.texts, info.labelled, len(info.models))
    return f"project {info.project!r} as of {local_time(info.created)}, with {held}"


def _contents(texts: int, labelled: int, models: int) -> str:
    return f"{some(texts, 'text')} ({labelled:,} labelled) and {some(models, 'model')}"
