"""The commands that list, add, rename, merge and delete labels, and take changes back."""

from typing import TYPE_CHECKING, Annotated

import typer

import textkin
from textkin.cli import flags
from textkin.cli.flags import listing_by_default
from textkin.cli.summaries.phrases import local_time, some
from textkin.cli.terminal import confirm, present, table
from textkin_schema.errors import InputError

if TYPE_CHECKING:
    from textkin_schema.records.history import LabelChange

app = typer.Typer(help="List, add, rename, merge or delete labels, or undo a change.")
_DEEDS = {
    "relabel": "relabelling to",
    "ingest": "ingest of",
    "run": "run of",
    "sync": "sync with",
    "rename": "renaming of",
    "merge": "merging of",
    "delete": "deletion of",
    "remove": "removal of",
}
Names = Annotated[list[str], typer.Argument(metavar="LABEL...")]


@listing_by_default(app)
def list_labels(project: flags.ProjectName = None, json: flags.Json = False) -> None:
    """List the labels, with how many texts have each."""
    labels = textkin.Project(project).labels
    counts, said = labels.list(), labels.descriptions()
    header = ["label", "texts", "description"][: 2 + any(said.values())]
    rows = ([name, f"{n:,}", said.get(name, "")][: len(header)] for name, n in counts.items())
    present({"labels": counts, "descriptions": said}, table(header, rows), json)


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
    labels = textkin.Project(project).labels
    labels.add({names[0]: description} if description is not None else names)
    facts = {"labels": labels.list(), "descriptions": labels.descriptions()}
    present(facts, [f"Added {_listed(names)}. `textkin train` learns from the names."], json)


@app.command()
def rename(
    old: Annotated[str, typer.Argument(metavar="OLD")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Give a label another name."""
    opened = textkin.Project(project)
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
    opened = textkin.Project(project)
    texts = some(opened.labels.count(*names), "text")
    confirm(f"This would merge {_listed(names)} into {into!r}, on {texts}.", yes)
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
    opened = textkin.Project(project)
    texts = some(opened.labels.count(*names), "text")
    confirm(f"This would take {_listed(names)} off {texts}.", yes)
    opened.labels.delete(*names)
    _report(opened, f"Took {_listed(names)} off {texts}.", json)


@app.command()
def history(
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="The most changes to list.")] = 20,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """List the changes of labels, the latest first."""
    changes = textkin.Project(project).labels.history(limit)
    rows = ([one.id, local_time(one.at), f"{one.texts:,}", _deed(one)] for one in changes)
    present({"changes": changes}, table(["id", "when", "texts", "change"], rows), json)


@app.command()
def undo(
    change: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Refuse unless this change is the last.")
    ] = None,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Take back the last change of labels. Repeat it to go further back."""
    undone = textkin.Project(project).labels.undo(change)
    last = undone.change
    lines = [f"Took back the {_deed(last)} ({some(last.texts, 'text')}, {local_time(last.at)})."]
    if undone.brought_back:
        lines.append(f"Brought back {some(undone.brought_back, 'removed or reworded text')}.")
    if last.kind in ("ingest", "run", "sync"):
        lines.append("Any texts that the file added stay, without its labels.")
    present(undone, lines, json)


def _deed(change: "LabelChange") -> str:
    return f"{_DEEDS[change.kind]} {change.subject}"


def _report(project: "textkin.Project", sentence: str, json: bool) -> None:
    if any(model.behind for model in project.models.list()[-1:]):
        sentence += " Models answer with the labels they learnt, until you run `textkin train`."
    present({"labels": project.labels.list()}, [sentence], json)


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names))
