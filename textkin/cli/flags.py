"""Flags that several commands share."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from textkin.cli.terminal import clear_progress, show, show_json
from textkin_schema.errors import InputError

if TYPE_CHECKING:
    from pydantic import BaseModel

    from textkin.project import Project


def text_flag(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


ProjectName = Annotated[str | None, text_flag("--project", "NAME", "The project to work on.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Out = Annotated[
    str | None,
    text_flag("--out", "FILE", "Ends in .csv, .tsv, .xlsx, .jsonl or .parquet, or is -."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that is already there.")]
Model = Annotated[int | None, text_flag("--model", "N", "The model's number. Default: the newest.")]
Detach = Annotated[
    bool, typer.Option("--detach", help="Leave the job to the workers, and print its id.")
]

TextColumn = Annotated[
    list[str] | None,
    text_flag(
        "--text-column",
        "C",
        "The column with the texts, by name or number. Repeat it to join several.",
    ),
]
LabelColumn = Annotated[str | None, text_flag("--label-column", "C", "The column with the labels.")]
IdColumn = Annotated[str | None, text_flag("--id-column", "C", "The column with the ids.")]
NoLabels = Annotated[bool, typer.Option("--no-labels", help="Read no labels from the file.")]
LabelSeparator = Annotated[
    str | None, text_flag("--label-separator", "S", "Between labels in a cell. Default: |.")
]
Format = Annotated[
    str | None,
    text_flag(
        "--format",
        "F",
        "csv, tsv, xlsx, json, jsonl, parquet, lines or fasttext. Default: detected.",
    ),
]
Encoding = Annotated[str | None, text_flag("--encoding", "E", "Such as cp1252. Default: detected.")]
Delimiter = Annotated[
    str | None, text_flag("--delimiter", "D", "Between cells. Default: detected.")
]
Quoted = Annotated[
    bool | None,
    typer.Option("--quoted/--unquoted", help="Whether quotes enclose cells.", show_default=False),
]
Header = Annotated[
    bool | None,
    typer.Option(
        "--header/--no-header", help="Whether a row names the columns.", show_default=False
    ),
]
Sheet = Annotated[str | None, text_flag("--sheet", "NAME", "The sheet of a workbook.")]
_READING = {
    "text_column": TextColumn,
    "label_column": LabelColumn,
    "id_column": IdColumn,
    "label_separator": LabelSeparator,
    "format": Format,
    "encoding": Encoding,
    "delimiter": Delimiter,
    "quoted": Quoted,
    "header": Header,
    "sheet": Sheet,
}
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show what is understood of the file, and store nothing.")
]
Sync = Annotated[
    bool, typer.Option("--sync", help="Also remove the texts and labels that the file lacks.")
]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask before removing anything.")]

Method = Annotated[
    str,
    typer.Option(
        "--method", metavar="NAME", help="hgat, fast, pathwalk, hgat-paper or pathwalk-paper."
    ),
]
Effort = Annotated[
    str, typer.Option("--effort", metavar="LEVEL", help="high tunes the encoder too, and is slow.")
]
Encoder = Annotated[
    str | None,
    text_flag("--encoder", "NAME", "A Hugging Face name, a folder or none. Default: by language."),
]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="Seeds the training.")]
Set = Annotated[
    list[str] | None, text_flag("--set", "NAME=VALUE", "Change a setting of the method.")
]
Dev = Annotated[str | None, text_flag("--dev", "FILE", "Labelled texts to stop the training by.")]
Link = Annotated[
    list[str] | None, text_flag("--link", "COLUMN", "Link texts that share its values.")
]
Entities = Annotated[
    list[str] | None,
    text_flag(
        "--entities", "SOURCE", "wordnet, phrases, tagme, none or a file. Default: by language."
    ),
]
EntityVectors = Annotated[
    str | None, text_flag("--entity-vectors", "FILE", "Entities' vectors, in word2vec format.")
]
LabelNames = Annotated[
    list[str] | None,
    text_flag(
        "--label-names", "A,B,...", "Start these labels from their names, with no labelled text."
    ),
]
NoEvaluate = Annotated[bool, typer.Option("--no-evaluate", help="Leave out cross-validation.")]

MinScore = Annotated[
    float | None, text_flag("--min-score", "S", "Give no label that scores less, from 0 to 1.")
]
TargetPrecision = Annotated[
    float | None,
    text_flag("--target-precision", "P", "Set that line so that this share of labels is right."),
]
AbstainFar = Annotated[
    bool, typer.Option("--abstain-far", help="Give no label to texts far from everything labelled.")
]
Top = Annotated[int, typer.Option("--top", metavar="N", help="Give the N - 1 runners-up too.")]


def open_project(name: str | None) -> "Project":
    from textkin.project import Project

    return Project(name)


def reads_a_file(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags that say how to read a file. `reading_options` collects them."""

    @functools.wraps(command)
    def with_flags(**flags: Any) -> None:
        command(**{name: value for name, value in flags.items() if name not in _READING})

    own = inspect.signature(command)
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag)
        for name, flag in _READING.items()
    ]
    with_flags.__signature__ = own.replace(parameters=[*own.parameters.values(), *added])  # type: ignore[attr-defined]
    return with_flags


def reading_options(context: typer.Context) -> dict[str, Any]:
    """Those of a command's flags that say how to read a file."""
    from textkin_schema.rows import ReadOptions

    given = context.params.items()
    return {k: v for k, v in given if k in ReadOptions.model_fields and v not in (None, ())}


def training_options(context: typer.Context) -> dict[str, Any]:
    """Those of a command's flags that say how to train."""
    flags = context.params
    names = ("method", "effort", "encoder", "seed", "dev", "link", "entities", "entity_vectors")
    chosen = {name: flags[name] for name in names}
    typed = [name for names in flags["label_names"] or [] for name in names.split(",")]
    chosen["label_names"] = [name for name in typed if name.strip()] or None
    return chosen | {"options": changed_settings(context), "evaluate": not flags["no_evaluate"]}


def caution_options(context: typer.Context) -> dict[str, Any]:
    """Those of a command's flags that say when to abstain."""
    from textkin_schema.options.abstain import AbstainOptions

    return {
        name: value for name, value in context.params.items() if name in AbstainOptions.model_fields
    }


def changed_settings(context: typer.Context) -> dict[str, str]:
    given = pairs(context.params["settings"], "--set", "topics=30")
    return {name.strip().replace("-", "_"): value.strip() for name, value in given}


def pairs(typed: Iterable[str] | None, flag: str, example: str) -> list[tuple[str, str]]:
    parts = [pair.partition("=") for pair in typed or []]
    if wrong := [name for name, equals, _ in parts if not equals]:
        raise InputError(f"{flag} takes NAME=VALUE, as in {flag} {example}, but got {wrong[0]!r}.")
    return [(name, value) for name, _, value in parts]


def sync_choice(sync: bool, yes: bool) -> bool | Callable[[int, int], bool]:
    def ask(texts: int, labels: int) -> bool:
        counts = f"--sync would remove {texts:,} text(s) and clear {labels:,} label(s)."
        if not sys.stdin.isatty():
            raise InputError(f"{counts} Nothing was changed. Pass --yes to go on.")
        clear_progress()
        return typer.confirm(f"{counts} Go on?", err=True)

    return ask if sync and not yes else sync


def keep_output_apart(out: str | None, json: bool) -> None:
    if json and out == "-":
        raise InputError("--json and --out - both need standard output. Give --out a file.")


def present(report: "BaseModel", lines: Iterable[str], json: bool, out: str | None = None) -> None:
    """Print a report, aside from any rows that have gone to standard output."""
    if json:
        show_json(report.model_dump(mode="json"))
    else:
        show(lines, err=out == "-")
