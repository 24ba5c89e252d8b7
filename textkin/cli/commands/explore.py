"""The commands cypher, export, status, neighbors and doctor, which only read."""

import json as json_module
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import textkin
from textkin.cli import flags
from textkin.cli.summaries.reports import of_status
from textkin.cli.terminal import present, show, table

if TYPE_CHECKING:
    from textkin_schema.records.queries import Neighborhood, Simplices

_WORDS_SHOWN = 6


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


def neighbors(
    text: Annotated[str, typer.Argument(metavar="TEXT")],
    model: flags.Model = None,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Show the words that PathWalk finds around a text, and the Cypher that finds them."""
    found = textkin.Project(project).neighbors(text, model=model)
    present(found, _of_neighborhood(found), json)


def _of_neighborhood(found: "Neighborhood") -> Iterator[str]:
    yield f"Model {found.model} reads: {' '.join(found.tokens)}"
    if found.tokens_cut:
        yield f"It leaves out the last {found.tokens_cut:,} token(s)."
    yield ""
    if found.patterns:
        header = ["Simplex", "Pattern", "Found", "Words for k (* is sampled)"]
        yield from table(header, map(_of_pattern, found.patterns))
    else:
        yield "No word outside the text forms a simplex with it."
    for query in found.queries:
        yield ""
        yield from query.cypher.split("\n")
        for name, uids in query.parameters.items():
            yield f"// ${name} = {json_module.dumps(uids)}"


def _of_pattern(pattern: "Simplices") -> list[object]:
    words = [f"{word}*" for word in pattern.sampled]
    words += [word for word in pattern.neighbors if word not in pattern.sampled]
    shown = " ".join(words[:_WORDS_SHOWN]) + (" ..." if len(words) > _WORDS_SHOWN else "")
    start = "" if pattern.start is None else f"{pattern.start} -> "
    return [pattern.simplex, f"{start}k -> {pattern.end}", f"{len(words):,}", shown]


def doctor(json: flags.Json = False) -> None:
    """Check Java, the store, the broker, the encoder, disk space and the GPU."""
    checks, lines = textkin.diagnose(), []
    for check in checks:
        lines.append(f"{check.state:<8} {check.name:<8} {check.found}")
        if check.remedy:
            lines.append(f"{'':<17} {check.remedy}")
    present({"checks": checks}, lines, json)
    raise typer.Exit(int(any(check.state == "failed" for check in checks)))
