"""The commands explain, suggest and audit."""

from typing import Annotated

import typer

import textkin
from textkin.cli import flags
from textkin.cli.summaries.advice import of_audit, of_explanation, of_suggestions
from textkin.cli.terminal import present
from textkin_schema.errors import InputError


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
    settings: flags.Set = None,
    expansion: Annotated[
        bool, flags.switch("--expansion", "Print only the Cypher that finds a new text's subgraph.")
    ] = False,
    model: flags.Model = None,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Show why a text gets its label: the evidence, and the Cypher that returns it."""
    cells: dict[str, list[str]] = {}
    for name, value in flags.pairs(columns, "--column", "product=router"):
        cells.setdefault(name, []).append(value)
    found = textkin.Project(project).explain(
        text, id=id, columns=cells, label=label, model=model, options=flags.settings_in(settings)
    )
    if not expansion:
        present(found, of_explanation(found), json)
    elif found.expansion:
        present({"expansion": found.expansion}, found.expansion.split("\n"), json)
    else:
        raise InputError(
            "This answer came from no expansion. --expansion needs a model of hgat or hgat-paper, "
            "and a text that its graph lacks."
        )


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
    found = textkin.Project(project).suggest(
        count, out=out, force=force, model=model, encoder=encoder
    )
    present(found, of_suggestions(found, project), json, out)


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
    found = textkin.Project(project).audit(count, model=model, encoder=encoder)
    present(found, of_audit(found), json)
