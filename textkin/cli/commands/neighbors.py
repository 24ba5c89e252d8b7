"""The neighbors command, which shows the simplices that PathWalk finds for a text."""

import json as json_module
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import textkin
from textkin.cli import flags
from textkin.cli.terminal import present, table

if TYPE_CHECKING:
    from textkin_schema.records.neighbors import Neighborhood, Simplices

_WORDS_SHOWN = 6


def neighbors(
    text: Annotated[str, typer.Argument(metavar="TEXT")],
    model: flags.Model = None,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Show the words that PathWalk finds around a text, and the Cypher that finds them."""
    found = textkin.Project(project).neighbors(text, model=model)
    present(found, _lines(found), json)


def _lines(found: "Neighborhood") -> Iterator[str]:
    yield f"Model {found.model} reads: {' '.join(found.tokens)}"
    if found.tokens_cut:
        yield f"It leaves out the last {found.tokens_cut:,} token(s)."
    yield ""
    if found.patterns:
        header = ["Simplex", "Pattern", "Found", "Words for k (* is sampled)"]
        yield from table(header, map(_row, found.patterns))
    else:
        yield "No word outside the text forms a simplex with it."
    for query in found.queries:
        yield ""
        yield from query.cypher.split("\n")
        for name, uids in query.parameters.items():
            yield f"// ${name} = {json_module.dumps(uids)}"


def _row(pattern: "Simplices") -> list[object]:
    words = [f"{word}*" for word in pattern.sampled]
    words += [word for word in pattern.neighbors if word not in pattern.sampled]
    shown = " ".join(words[:_WORDS_SHOWN]) + (" ..." if len(words) > _WORDS_SHOWN else "")
    start = "" if pattern.start is None else f"{pattern.start} -> "
    return [pattern.simplex, f"{start}k -> {pattern.end}", f"{len(words):,}", shown]
