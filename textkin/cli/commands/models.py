"""The commands that list, promote, roll back, compare, export, pin and delete models."""

import shlex
from typing import Annotated

import typer

import textkin
from textkin.cli import flags
from textkin.cli.flags import listing_by_default
from textkin.cli.summaries.models import of_comparison, of_serving
from textkin.cli.summaries.reports import of_models
from textkin.cli.terminal import confirm, present
from textkin.client.arguments import ReadArgs

app = typer.Typer(help="List, promote, roll back, compare, export, pin or delete models.")
Number = Annotated[int, typer.Argument(metavar="N")]


@listing_by_default(app)
def list_models(project: flags.ProjectName = None, json: flags.Json = False) -> None:
    """List the models, and say which are in service, pinned or behind the project."""
    found = textkin.Project(project).models.list()
    present({"models": found}, of_models(found), json)


@app.command()
def promote(number: Number, project: flags.ProjectName = None, json: flags.Json = False) -> None:
    """Put a model in service: it answers by default, whatever is trained later."""
    serving = textkin.Project(project).models.promote(number)
    present(serving, of_serving(serving), json)


@app.command()
def rollback(
    number: Annotated[
        int | None, typer.Argument(metavar="[N]", help="Refuse unless this model answers now.")
    ] = None,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Put back the model that answered before. Repeat it to go further back."""
    serving = textkin.Project(project).models.rollback(number)
    present(serving, of_serving(serving), json)


@app.command()
def demote(project: flags.ProjectName = None, json: flags.Json = False) -> None:
    """Let the newest model answer by default, as it does before any is promoted."""
    serving = textkin.Project(project).models.demote()
    present(serving, of_serving(serving), json)


@app.command()
@flags.grouped
def compare(
    first: Number,
    second: Annotated[int, typer.Argument(metavar="M")],
    file: Annotated[str | None, typer.Argument(metavar="[FILE]")] = None,
    *,
    project: flags.ProjectName = None,
    json: flags.Json = False,
    reading: ReadArgs,
) -> None:
    """Compare two models on FILE, or on a sample of the unlabelled texts."""
    found = textkin.Project(project).models.compare(first, second, file, **reading)
    present(found, of_comparison(found), json)


@app.command()
def export(
    folder: Annotated[str, typer.Argument(metavar="FOLDER")],
    model: flags.Model = None,
    force: flags.Force = False,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Write a model as a folder that needs neither Neo4j nor torch."""
    number = textkin.Project(project).models.export(folder, model=model, force=force)
    said = f"Exported model {number}. Use it with: textkin classify FILE --exported"
    present({"model": number, "output": folder}, [f"{said} {shlex.quote(folder)}"], json)


@app.command()
def pin(number: Number, project: flags.ProjectName = None, json: flags.Json = False) -> None:
    """Keep a model however many are trained after it."""
    textkin.Project(project).models.pin(number)
    present({"model": number, "pinned": True}, [f"Model {number} is pinned."], json)


@app.command()
def unpin(number: Number, project: flags.ProjectName = None, json: flags.Json = False) -> None:
    """Let a model be pruned once it is not one of the last three."""
    textkin.Project(project).models.unpin(number)
    present({"model": number, "pinned": False}, [f"Model {number} is not pinned."], json)


@app.command()
def delete(
    numbers: Annotated[list[int], typer.Argument(metavar="N...")],
    yes: flags.Yes = False,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Delete models, their predictions, and the graphs that only they needed."""
    numbers = sorted(set(numbers))
    named = f"model{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
    opened = textkin.Project(project)
    confirm(f"This would delete {named} of project {opened.name!r}.", yes)
    opened.models.delete(*numbers)
    present({"deleted": numbers}, [f"Deleted {named}."], json)
