"""cypher, export and status: the commands that only read."""

import json as json_module
from typing import Annotated

import typer

from textkin.cli import flags
from textkin.cli.flags import open_project
from textkin.cli.status_summary import of_status
from textkin.cli.terminal import reporting, show, show_json, table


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
    with reporting():
        result = open_project(project).cypher(query, bound, timeout=timeout, limit=limit)
    if json:
        show_json(result.model_dump(mode="json"))
    else:
        show(table(result.columns, ([_cell(value) for value in row] for row in result.rows)))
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
    with reporting():
        count = open_project(project).export(out, force=force)
    if json:
        show_json({"texts": count, "output": out})
    elif out != "-":
        show([f"Wrote {count:,} texts to {out}."])


def status(project: flags.ProjectName = None, json: flags.Json = False) -> None:
    """Show a project's texts, labels and models."""
    with reporting():
        found = open_project(project).status()
    if json:
        show_json(found.model_dump(mode="json"))
    else:
        show(of_status(found))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return value if isinstance(value, str) else json_module.dumps(value, ensure_ascii=False)
