"""run, ingest, train, classify and evaluate."""

from typing import Annotated

import typer

from textkin.cli import flags, summaries
from textkin.cli.flags import open_project, reading_options, sync_choice, training_options
from textkin.cli.terminal import reporting, show, show_json
from textkin.schema.errors import InputError

_FILE_HELP = "A CSV, TSV or JSON Lines file, or - for standard input."
File = Annotated[str, typer.Argument(metavar="FILE", help=_FILE_HELP)]
OptionalFile = Annotated[str | None, typer.Argument(metavar="[FILE]", help=_FILE_HELP)]


def run(
    context: typer.Context,
    file: File,
    out: flags.Out = None,
    force: flags.Force = False,
    project: flags.ProjectName = None,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    id_column: flags.IdColumn = None,
    no_labels: flags.NoLabels = False,
    label_separator: flags.LabelSeparator = None,
    format: flags.Format = None,
    encoding: flags.Encoding = None,
    delimiter: flags.Delimiter = None,
    quoted: flags.Quoted = None,
    sync: flags.Sync = False,
    yes: flags.Yes = False,
    method: flags.Method = "hgat",
    encoder: flags.Encoder = None,
    seed: flags.Seed = 0,
    settings: flags.Set = None,
    no_evaluate: flags.NoEvaluate = False,
    json: flags.Json = False,
) -> None:
    """Label a file: ingest it, train, and write it back with predictions."""
    flags.keep_output_apart(out, json)
    options = reading_options(context) | training_options(context)
    with reporting():
        report = open_project(project).run(
            file, out, force=force, sync=sync_choice(sync, yes), **options
        )
    if json:
        show_json(report.model_dump(mode="json"))
    else:
        show(summaries.of_job(report), err=out == "-")


def ingest(
    context: typer.Context,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=_FILE_HELP)],
    project: flags.ProjectName = None,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    id_column: flags.IdColumn = None,
    no_labels: flags.NoLabels = False,
    label_separator: flags.LabelSeparator = None,
    format: flags.Format = None,
    encoding: flags.Encoding = None,
    delimiter: flags.Delimiter = None,
    quoted: flags.Quoted = None,
    sync: flags.Sync = False,
    yes: flags.Yes = False,
    json: flags.Json = False,
) -> None:
    """Add and update texts and labels. A file of ids and labels alone labels stored texts."""
    if sync and len(files) > 1:
        raise InputError("--sync makes the project mirror one file, so it takes only one.")
    target, reports = open_project(project), []
    for file in files:
        with reporting():
            reports.append(
                target.ingest(file, sync=sync_choice(sync, yes), **reading_options(context))
            )
        if not json:
            show(summaries.of_ingest(reports[-1]))
    if json:
        show_json({"project": target.name, "files": [r.model_dump(mode="json") for r in reports]})


def train(
    context: typer.Context,
    project: flags.ProjectName = None,
    method: flags.Method = "hgat",
    encoder: flags.Encoder = None,
    seed: flags.Seed = 0,
    settings: flags.Set = None,
    no_evaluate: flags.NoEvaluate = False,
    json: flags.Json = False,
) -> None:
    """Train a model on the project's texts and labels."""
    with reporting():
        model = open_project(project).train(**training_options(context))
    if json:
        show_json(model.model_dump(mode="json"))
    else:
        show(summaries.of_model(model))


def classify(
    context: typer.Context,
    file: OptionalFile = None,
    out: flags.Out = None,
    force: flags.Force = False,
    model: flags.Model = None,
    project: flags.ProjectName = None,
    text_column: flags.TextColumn = None,
    id_column: flags.IdColumn = None,
    format: flags.Format = None,
    encoding: flags.Encoding = None,
    delimiter: flags.Delimiter = None,
    quoted: flags.Quoted = None,
    json: flags.Json = False,
) -> None:
    """Classify a file's texts, or with no file the project's unlabelled ones.

    A file's predictions go to standard output unless --out names a file. The project's own texts
    get PREDICTED edges.
    """
    flags.keep_output_apart(out, json)
    target, options = open_project(project), reading_options(context)
    if file and json and out is None:
        with reporting():
            predictions = target.classify(file, model=model, **options)
        show_json({"predictions": [prediction.model_dump() for prediction in predictions]})
        return
    if file and out is None:
        out = "-"
    with reporting():
        report = target.classify_to(out, file, model=model, force=force, **options)
    if json:
        show_json(report.model_dump(mode="json"))
    else:
        show(summaries.of_classification(report), err=out == "-")


def evaluate(
    context: typer.Context,
    file: OptionalFile = None,
    model: flags.Model = None,
    project: flags.ProjectName = None,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    label_separator: flags.LabelSeparator = None,
    format: flags.Format = None,
    encoding: flags.Encoding = None,
    delimiter: flags.Delimiter = None,
    quoted: flags.Quoted = None,
    json: flags.Json = False,
) -> None:
    """Score a model on a labelled file, or with no file cross-validate on the project's labels."""
    with reporting():
        figures = open_project(project).evaluate(file, model=model, **reading_options(context))
    if json:
        show_json(figures.model_dump(mode="json"))
    else:
        show(summaries.of_evaluation(figures))
