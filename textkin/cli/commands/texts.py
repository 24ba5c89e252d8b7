"""The commands that list, show, relabel and delete texts."""

import json as json_module
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import textkin
from textkin.cli import flags
from textkin.cli.flags import listing_by_default
from textkin.cli.summaries.phrases import shortened, some
from textkin.cli.terminal import confirm, present, show, table
from textkin_schema.errors import InputError

if TYPE_CHECKING:
    from textkin_schema.records.upkeep import TextDetails

app = typer.Typer(help="List, show, relabel or delete texts.")
Ids = Annotated[list[str], typer.Argument(metavar="ID...")]


@listing_by_default(app)
def list_texts(
    label: Annotated[str | None, typer.Option(metavar="L", help="Only texts with it.")] = None,
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="Only texts with no label.")
    ] = False,
    contains: Annotated[
        str | None, typer.Option(metavar="WORDS", help="Only texts with these, in any case.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="The most texts to list.")] = 20,
    offset: Annotated[int, typer.Option(min=0, help="Texts to pass over first.")] = 0,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """List texts, in the order they came in."""
    found = textkin.Project(project).texts.list(
        label=label, unlabelled=unlabelled, contains=contains, limit=limit + 1, offset=offset
    )
    found, more = found[:limit], len(found) > limit
    rows = ([text.id, ", ".join(text.labels), shortened(text.text)] for text in found)
    present({"texts": found, "more": more}, table(["id", "labels", "text"], rows), json)
    if more and not json:
        show([f"There are more. --offset {offset + limit} lists the next."], err=True)


@app.command("show")
def show_text(
    text: Annotated[str, typer.Argument(metavar="ID")],
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Show a text with its labels, its other columns and its predictions."""
    found = textkin.Project(project).texts.get(text)
    present(found, _details(found), json)


@app.command()
def relabel(
    ids: Ids,
    labels: Annotated[
        list[str] | None, typer.Option("--label", metavar="L", help="Repeat it to give several.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Leave the texts unlabelled.")] = False,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Replace the labels of texts."""
    if clear == bool(labels):
        raise InputError("Pass either --label L or --clear.")
    textkin.Project(project).texts.relabel(*ids, labels=labels or [])
    count = len(set(ids))
    sentence = f"{'Took the labels off' if clear else 'Relabelled'} {some(count, 'text')}."
    present({"relabelled": count}, [sentence], json)


@app.command()
def delete(
    ids: Ids, yes: flags.Yes = False, project: flags.ProjectName = None, json: flags.Json = False
) -> None:
    """Erase texts from the project and from every graph."""
    count = len(set(ids))
    opened = textkin.Project(project)
    confirm(
        f"This would erase {some(count, 'text')} from project {opened.name!r} and its graphs, "
        "which can change its models' answers.",
        yes,
    )
    opened.texts.delete(*ids)
    present({"deleted": count}, [f"Deleted {some(count, 'text')}."], json)


def _details(text: "TextDetails") -> Iterator[str]:
    yield f"id: {text.id}"
    yield f"text: {text.text}"
    yield f"labels: {', '.join(text.labels) or 'none'}"
    for name, cell in text.extra.items():
        shown = cell if isinstance(cell, str) else json_module.dumps(cell, ensure_ascii=False)
        yield f"{name}: {shown}"
    for answer in text.predictions:
        yield f"model {answer.model} predicted: {answer.label} ({answer.score:.2f})"
