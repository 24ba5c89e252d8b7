"""The commands discover and drift."""

from typing import Annotated

import typer

import textkin
from textkin.cli import flags
from textkin.cli.commands.verbs import OptionalFile
from textkin.cli.summaries.groups import of_accepted, of_discovery, of_drift
from textkin.cli.terminal import present
from textkin.client.arguments import ReadArgs, ThresholdArgs
from textkin_schema.errors import InputError

#: This exit status tells a scheduler that drift was found, and not that the command failed.
DRIFTED = 3

app = typer.Typer(help="Propose classes for texts that have no label and fit none, or accept them.")


@flags.listing_by_default(app, "propose")
def propose(
    count: Annotated[
        int | None, typer.Option("--count", "-n", metavar="N", help="How many classes.")
    ] = None,
    more: Annotated[bool, flags.switch("--more", "Half as many again as last time.")] = False,
    fewer: Annotated[bool, flags.switch("--fewer", "A third fewer than last time.")] = False,
    all: Annotated[bool, flags.switch("--all", "Disregard the labels that there are.")] = False,
    encoder: flags.Encoder = None,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Propose classes, each with a name, a size and typical texts."""
    if (count is not None) + more + fewer > 1:
        raise InputError("Give only one of --count, --more and --fewer.")
    found = textkin.Project(project).discover(
        "more" if more else "fewer" if fewer else count, all=all, encoder=encoder
    )
    present(found, of_discovery(found), json)


@app.command()
def accept(
    classes: Annotated[
        list[str] | None,
        typer.Argument(metavar="[N[=NAME]]...", help="Numbers, with any new names. Default: all."),
    ] = None,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Make labels of the last proposals, which `train` learns from their names and phrases."""
    chosen: dict[int, str | None] = {}
    for number, equals, name in (typed.partition("=") for typed in classes or []):
        if not number.isdecimal() or len(number) > 9 or int(number) in chosen:
            raise InputError(
                f"Name each proposal once by its number, as in 1 3=refunds, not as {number!r:.60}."
            )
        chosen[int(number)] = name if equals else None
    added = textkin.Project(project).accept(chosen or None)
    present({"labels": added}, of_accepted(added), json)


@flags.grouped
def drift(
    file: OptionalFile = None,
    *,
    model: flags.Model = None,
    threshold: ThresholdArgs,
    project: flags.ProjectName = None,
    json: flags.Json = False,
    reading: ReadArgs,
) -> None:
    """Compare a file's texts with those at training. The exit status is 3 if they have drifted.

    With no file, this takes the stored texts that are newer than the model.
    """
    found = textkin.Project(project).drift(file, model=model, **threshold, **reading)
    present(found, of_drift(found), json)
    raise typer.Exit(DRIFTED if found.alarms else 0)
