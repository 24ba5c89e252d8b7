"""labels: list, rename, merge and delete."""

from typing import TYPE_CHECKING, Annotated

import typer

from textkin.cli import flags
from textkin.cli.asking import confirm, done, some
from textkin.cli.flags import open_project
from textkin.cli.groups import listing_by_default
from textkin.cli.terminal import reporting, show, show_json, table

if TYPE_CHECKING:
    from textkin.project import Project

app = typer.Typer(help="List, rename, merge or delete labels.")
Names = Annotated[list[str], typer.Argument(metavar="LABEL...")]


@listing_by_default(app)
def list_labels(project: flags.ProjectName = None, json: flags.Json = False) -> None:
    """List the labels, with how many texts have each."""
    with reporting():
        counts = open_project(project).labels.list()
    if json:
        show_json({"labels": counts})
    else:
        show(table(["label", "texts"], ([name, f"{n:,}"] for name, n in counts.items())))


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
