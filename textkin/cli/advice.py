"""explain, suggest and audit."""

from typing import Annotated

import typer

from textkin.cli import advice_summaries, flags
from textkin.cli.flags import open_project
from textkin.cli.terminal import reporting


def explain(
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]")] = None,
    id: Annotated[str | None, flags.text_flag("--id", "ID", "Explain this stored text.")] = None,
    label: Annotated[
        str | None, flags.text_flag("--label", "LABEL", "Explain this label's score instead.")
    ] = None,
    columns: Annotated[
        list[str] | None,
        flags.text_flag("--column", "NAME=VALUE", "The text's value in a linked column."),
    ] = None,
    model: flags.Model = None,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Show why a text gets its label: the evidence, and the Cypher that returns it."""
    cells: dict[str, list[str]] = {}
    for name, value in flags.pairs(columns, "--column", "product=router"):
        cells.setdefault(name, []).append(value)
    with reporting():
        found = open_project(project).explain(text, id=id, columns=cells, label=label, model=model)
    flags.present(found, advice_summaries.of_explanation(found), json)


def suggest(
    count: Annotated[int, typer.Option("--count", "-n", metavar="N", help="How many texts.")] = 20,
    out: flags.Out = None,
    force: flags.Force = False,
    model: flags.Model = None,
    encoder: flags.Encoder = None,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Pick the texts to label next. Fill in the --out file, and ingest it."""
    flags.keep_output_apart(out, json)
    with reporting():
        found = open_project(project).suggest(
            count, out=out, force=force, model=model, encoder=encoder
        )
    flags.present(found, advice_summaries.of_suggestions(found, project), json, out)


def audit(
    count: Annotated[
        int, typer.Option("--count", "-n", metavar="N", help="The most findings of each kind.")
    ] = 20,
    model: flags.Model = None,
    encoder: flags.Encoder = None,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Find labels that are probably wrong, near-duplicates, and texts that fit no label."""
    with reporting():
        found = open_project(project).audit(count, model=model, encoder=encoder)
    flags.present(found, advice_summaries.of_audit(found), json)
