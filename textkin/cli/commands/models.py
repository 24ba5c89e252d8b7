"""The commands that list, compare, export, pin, unpin and delete models."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import textkin
from textkin.cli import flags
from textkin.cli.flags import listing_by_default
from textkin.cli.summaries.phrases import shortened, some
from textkin.cli.summaries.reports import of_models
from textkin.cli.terminal import confirm, present, table
from textkin.client.arguments import ReadArgs

if TYPE_CHECKING:
    from textkin_schema.records.upkeep import Comparison, PairedScores

app = typer.Typer(help="List, compare, export, pin, unpin or delete models.")
Number = Annotated[int, typer.Argument(metavar="N")]

_CHANCE = 0.05


@listing_by_default(app)
def list_models(project: flags.ProjectName = None, json: flags.Json = False) -> None:
    """List the models, and say which are pinned or behind the project."""
    found = textkin.Project(project).models.list()
    present({"models": found}, of_models(found), json)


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
    present(found, _of_comparison(found), json)


@app.command()
def export(
    folder: Annotated[str, typer.Argument(metavar="FOLDER")],
    model: flags.Model = None,
    force: flags.Force = False,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Write a model of --method fast as a folder that needs neither Neo4j nor torch."""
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


def _of_comparison(found: "Comparison") -> Iterator[str]:
    names = [f"model {model.number}" for model in found.models]
    figures = [model.evaluation for model in found.models]
    rows = [
        *(
            [name, *("-" if v is None else v for v in pair)]
            for name, pair in found.settings.items()
        ),
        ["texts", *(f"{model.graph.nodes['Text']:,}" for model in found.models)],
        ["labelled", *(f"{model.labelled:,}" for model in found.models)],
        ["cross-validated", *(f"{one.accuracy.value:.1%}" if one else "-" for one in figures)],
    ]
    if scores := found.scores:
        intervals = (f"{e.value:.1%} ({e.low:.1%} to {e.high:.1%})" for e in scores.accuracy)
        rows.append([f"accuracy on {some(scores.texts, 'row')}", *intervals])
    yield from table(["", *names], rows)
    yield ""
    if scores:
        yield _verdict(scores, names)
    yield f"They agree on {found.agreed:,} of {some(found.texts, 'text')}."
    if found.disagreements:
        yield ""
        yield from table(
            [*names, "texts", "such as"],
            (
                [*(", ".join(a) or "(no label)" for a in d.answers), d.texts, shortened(d.example)]
                for d in found.disagreements
            ),
        )


def _verdict(scores: "PairedScores", names: list[str]) -> str:
    first, second = scores.only_right
    verdict = "That may well be chance"
    if scores.p_value < _CHANCE:
        verdict = f"{names[second > first].capitalize()} is the better one"
    return (
        f"Only {names[0]} is right on {some(first, 'row')}, and only {names[1]} on {second:,}. "
        f"{verdict} (McNemar's test, p = {scores.p_value:.2g})."
    )
