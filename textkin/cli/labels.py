"""labels: list, add, rename, merge and delete."""

from typing import TYPE_CHECKING, Annotated

import typer

from textkin.cli import flags
from textkin.cli.asking import confirm, done, some
from textkin.cli.flags import open_project
from textkin.cli.groups import listing_by_default
from textkin.cli.terminal import reporting, show, show_json, table
from textkin_schema.errors import InputError

if TYPE_CHECKING:
    from textkin.project import Project

app = typer.Typer(help="List, add, rename, merge or delete labels.")
Names = Annotated[list[str], typer.Argument(metavar="LABEL...")]


@listing_by_default(app)
def list_labels(project: flags.ProjectName = None, json: flags.Json = False) -> None:
    """List the labels, with how many texts have each."""
    with reporting():
        labels = open_project(project).labels
        counts, said = labels.list(), labels.descriptions()
    if json:
        return show_json({"labels": counts, "descriptions": said})
    header = ["label", "texts", "description"][: 2 + any(said.values())]
    rows = ([name, f"{n:,}", said.get(name, "")][: len(header)] for name, n in counts.items())
    show(table(header, rows))


@app.command()
def add(
    names: Names,
    description: Annotated[
        str | None,
        flags.text_flag("--description", "TEXT", "What texts with this label are about."),
    ] = None,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Add labels by name. `train` can learn them before any text has them."""
    if description is not None and len(names) > 1:
        raise InputError("--description is for one label. Add each with a command of its own.")
    with reporting():
        labels = open_project(project).labels
        labels.add({names[0]: description} if description is not None else names)
        facts = {"labels": labels.list(), "descriptions": labels.descriptions()}
    done(f"Added {_listed(names)}. `textkin train` learns from the names.", facts, json)


@app.command()
def rename(
    old: Annotated[str, typer.Argument(metavar="OLD")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Give a label another name."""
    with reporting():
        opened = open_project(project)
        opened.labels.rename(old, new)
        _report(opened, f"Renamed {old!r} to {new!r}.", json)


@app.command()
def merge(
    names: Names,
    into: Annotated[str, typer.Option(metavar="LABEL", help="The label that stays, or a new one.")],
    yes: flags.Yes = False,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Make several labels one."""
    with reporting():
        opened = open_project(project)
        texts = some(opened.labels.count(*names), "text")
        confirm(f"This would merge {_listed(names)} into {into!r} for good, on {texts}.", yes)
        opened.labels.merge(*names, into=into)
        _report(opened, f"Merged {_listed(names)} into {into!r}.", json)


@app.command()
def delete(
    names: Names,
    yes: flags.Yes = False,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Take labels off their texts. The texts stay."""
    with reporting():
        opened = open_project(project)
        texts = some(opened.labels.count(*names), "text")
        confirm(f"This would take {_listed(names)} off {texts}.", yes)
        opened.labels.delete(*names)
        _report(opened, f"Took {_listed(names)} off {texts}.", json)


def _report(project: "Project", sentence: str, json: bool) -> None:
    if any(model.behind for model in project.models.list()[-1:]):
        sentence += " Models answer with the labels they learnt, until you run `textkin train`."
    done(sentence, {"labels": project.labels.list()}, json)


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names))
