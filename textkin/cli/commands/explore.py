"""The commands cypher, export and status, which only read."""

import json as json_module
from typing import Annotated

import typer

import textkin
from textkin.cli import flags
from textkin.cli.summaries.status import of_status
from textkin.cli.terminal import present, show, table


def cypher(
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    parameters: Annotated[
        list[str] | None,
        typer.Option("--param", metavar="NAME=VALUE", help="Bind $NAME to a text."),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most rows to return.")] = 1000,
    timeout: Annotated[float, typer.Option(min=0.001, help="The most seconds to run.")] = 30,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Run a read-only Cypher query, with $project, $graph and $model bound."""
    bound = dict(flags.pairs(parameters, "--param", "word=card"))
    result = textkin.Project(project).cypher(query, bound, timeout=timeout, limit=limit)
    rows = ([_cell(value) for value in row] for row in result.rows)
    present(result, table(result.columns, rows), json)
    if result.truncated:
        show(
            [f"Only the first {len(result.rows):,} rows are shown. --limit raises that."], err=True
        )


def export(
    out: Annotated[
        str, typer.Option(metavar="FILE", help="Ends in .csv, .tsv or .jsonl, or is -.")
    ],
    force: flags.Force = False,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Write the project's texts, with the labels that people gave them."""
    flags.keep_output_apart(out, json)
    count = textkin.Project(project).export(out, force=force)
    if out != "-":
        present({"texts": count, "output": out}, [f"Wrote {count:,} texts to {out}."], json)


def status(project: flags.ProjectName = None, json: flags.Json = False) -> None:
    """Show a project's texts, labels and models."""
    found = textkin.Project(project).status()
    present(found, of_status(found), json)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return value if isinstance(value, str) else json_module.dumps(value, ensure_ascii=False)
