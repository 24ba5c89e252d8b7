"""projects, backup and restore."""

import re
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from textkin.cli import flags
from textkin.cli.asking import agrees, confirm, done, some
from textkin.cli.flags import open_project
from textkin.cli.groups import listing_by_default
from textkin.cli.phrases import local_time
from textkin.cli.terminal import reporting, show, show_json, table
from textkin_schema.errors import InputError

if TYPE_CHECKING:
    from textkin.projects import Projects
    from textkin_schema.records.upkeep import BackupInfo

app = typer.Typer(help="List or delete projects.")

_STATES = {None: "", "deletion": "partly deleted", "restore": "partly restored"}


@listing_by_default(app)
def list_projects(json: flags.Json = False) -> None:
    """List the projects in the store."""
    with reporting():
        found = _projects().list()
    if json:
        show_json({"projects": [one.model_dump(mode="json") for one in found]})
        return
    rows = (
        [p.name, f"{p.texts:,}", f"{p.labelled:,}", p.models, _STATES[p.unfinished]] for p in found
    )
    show(table(["project", "texts", "labelled", "models", "state"], rows))


@app.command()
def delete(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    yes: flags.Yes = False,
    json: flags.Json = False,
) -> None:
    """Delete a project with its texts, labels, graphs, models and jobs."""
    with reporting():
        projects = _projects()
        found = projects.get(name)
        held = _contents(found.texts, found.labelled, found.models)
        confirm(f"This would delete project {name!r}, with {held}.", yes)
        projects.delete(name)
    done(f"Deleted project {name!r}.", {"deleted": name}, json)


def backup(
    out: Annotated[
        str | None, typer.Option(metavar="FILE", help="Default: PROJECT-DATE-TIME.textkin.")
    ] = None,
    force: flags.Force = False,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Write a project's texts, labels, graphs and models to one file."""
    with reporting():
        opened = open_project(project)
        stem = re.sub(r"[^\w-]+", "_", opened.name)[:50]
        out = out or f"{stem}-{datetime.now():%Y%m%d-%H%M%S}.textkin"
        info = opened.backup(out, force=force)
    done(f"Wrote {out}: {_of_backup(info)}.", info.model_dump(mode="json") | {"output": out}, json)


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

    with reporting():
        projects = _projects()
        if project is not None and project != (own := projects.restore(file, dry_run=True).project):
            raise InputError(
                f"{file} holds project {own!r}, which cannot be restored as {project!r}: its "
                "graphs and models find texts by hashes of that name. To keep both, restore into "
                "another TEXTKIN_HOME. To copy the texts and labels, use `export` and `ingest`."
            )
        info = projects.restore(file, replace=ask if replace else False, dry_run=dry_run)
    opening = f"{file} is whole. It holds" if dry_run else "Restored"
    done(f"{opening} {_of_backup(info)}.", info.model_dump(mode="json"), json)


def _of_backup(info: "BackupInfo") -> str:
    held = _contents(info.texts, info.labelled, len(info.models))
    return f"project {info.project!r} as of {local_time(info.created)}, with {held}"


def _contents(texts: int, labelled: int, models: int) -> str:
    return f"{some(texts, 'text')} ({labelled:,} labelled) and {some(models, 'model')}"


def _projects() -> "Projects":
    from textkin.projects import Projects

    return Projects()
