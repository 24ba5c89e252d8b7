"""run, ingest, train, classify and evaluate."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from textkin.cli import flags, summaries
from textkin.cli.flags import (
    caution_options,
    open_project,
    reading_options,
    sync_choice,
    training_options,
)
from textkin.cli.ingest_summary import of_ingest
from textkin.cli.terminal import reporting, show, show_json
from textkin_schema.errors import InputError

if TYPE_CHECKING:
    from textkin_schema.records.ingest import IngestReport

_FILE_HELP = "A table, a file or folder of texts, or - for standard input."
File = Annotated[str, typer.Argument(metavar="FILE", help=_FILE_HELP)]
OptionalFile = Annotated[str | None, typer.Argument(metavar="[FILE]", help=_FILE_HELP)]


@flags.reads_a_file
def run(
    context: typer.Context,
    file: File,
    out: flags.Out = None,
    force: flags.Force = False,
    project: flags.ProjectName = None,
    no_labels: flags.NoLabels = False,
    sync: flags.Sync = False,
    yes: flags.Yes = False,
    dry_run: flags.DryRun = False,
    method: flags.Method = "hgat",
    effort: flags.Effort = "normal",
    encoder: flags.Encoder = None,
    seed: flags.Seed = 0,
    settings: flags.Set = None,
    dev: flags.Dev = None,
    link: flags.Link = None,
    entities: flags.Entities = None,
    entity_vectors: flags.EntityVectors = None,
    label_names: flags.LabelNames = None,
    no_evaluate: flags.NoEvaluate = False,
    min_score: flags.MinScore = None,
    target_precision: flags.TargetPrecision = None,
    abstain_far: flags.AbstainFar = False,
    top: flags.Top = 1,
    detach: flags.Detach = False,
    json: flags.Json = False,
) -> None:
    """Label a file: ingest it, train, and write it back with predictions."""
    flags.keep_output_apart(out, json)
    options = reading_options(context) | training_options(context) | caution_options(context)
    if dry_run:
        (seen,) = _preview(context, project, [file], sync)
        if seen.layout and seen.layout.text_column is None:
            raise InputError(f"{file} has no column of texts. Name it with --text-column.")
        if json:
            return show_json({"ingest": seen.model_dump(mode="json")})
        return show(of_ingest(seen))
    if detach:
        return _detach(project, "run", [file], json, out, sync=sync_choice(sync, yes), **options)
    with reporting():
        report = open_project(project).run(
            file, out, force=force, sync=sync_choice(sync, yes), **options
        )
    flags.present(report, summaries.of_job(report), json, out)


@flags.reads_a_file
def ingest(
    context: typer.Context,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=_FILE_HELP)],
    project: flags.ProjectName = None,
    no_labels: flags.NoLabels = False,
    sync: flags.Sync = False,
    yes: flags.Yes = False,
    dry_run: flags.DryRun = False,
    detach: flags.Detach = False,
    json: flags.Json = False,
) -> None:
    """Add and update texts and labels. A file of ids and labels alone labels stored texts."""
    if sync and len(files) > 1:
        raise InputError("--sync makes the project mirror one file, so it takes only one.")
    if dry_run:
        seen = _preview(context, project, files, sync)
        if json:
            return show_json(
                {"project": project, "files": [r.model_dump(mode="json") for r in seen]}
            )
        return show(line for report in seen for line in of_ingest(report))
    if detach:
        options = reading_options(context)
        return _detach(project, "ingest", files, json, sync=sync_choice(sync, yes), **options)
    target, reports = open_project(project), []
    for file in files:
        with reporting():
            reports.append(
                target.ingest(file, sync=sync_choice(sync, yes), **reading_options(context))
            )
        if not json:
            show(of_ingest(reports[-1]))
    if json:
        show_json({"project": target.name, "files": [r.model_dump(mode="json") for r in reports]})


@flags.reads_a_file
def train(
    context: typer.Context,
    project: flags.ProjectName = None,
    method: flags.Method = "hgat",
    effort: flags.Effort = "normal",
    encoder: flags.Encoder = None,
    seed: flags.Seed = 0,
    settings: flags.Set = None,
    dev: flags.Dev = None,
    link: flags.Link = None,
    entities: flags.Entities = None,
    entity_vectors: flags.EntityVectors = None,
    label_names: flags.LabelNames = None,
    no_evaluate: flags.NoEvaluate = False,
    detach: flags.Detach = False,
    json: flags.Json = False,
) -> None:
    """Train a model on the project's texts and labels. Flags for reading apply to --dev."""
    options = reading_options(context) | training_options(context)
    if detach:
        return _detach(project, "train", [None], json, **options)
    with reporting():
        model = open_project(project).train(**options)
    flags.present(model, summaries.of_model(model), json)


@flags.reads_a_file
def classify(
    context: typer.Context,
    file: OptionalFile = None,
    out: flags.Out = None,
    force: flags.Force = False,
    model: flags.Model = None,
    exported: Annotated[
        str | None, flags.text_flag("--exported", "FOLDER", "Use this model, and no store.")
    ] = None,
    settings: flags.Set = None,
    min_score: flags.MinScore = None,
    target_precision: flags.TargetPrecision = None,
    abstain_far: flags.AbstainFar = False,
    top: flags.Top = 1,
    project: flags.ProjectName = None,
    no_labels: flags.NoLabels = False,
    detach: flags.Detach = False,
    json: flags.Json = False,
) -> None:
    """Classify a file's texts, or with no file the project's unlabelled ones.

    A file's predictions go to standard output unless --out names a file. The project's own texts
    get PREDICTED edges.
    """
    flags.keep_output_apart(out, json)
    options = reading_options(context) | caution_options(context)
    if exported is not None:
        if not file or detach or settings or model is not None or (json and out is None):
            raise InputError(
                "--exported needs a FILE, and with --json an --out. "
                "It takes no --model, --set or --detach."
            )
        return _classify_exported(exported, file, out or "-", json, force=force, **options)
    target = open_project(project)
    options["options"] = flags.changed_settings(context)
    if detach:
        return _detach(project, "classify", [file], json, out, model=model, **options)
    if file and json and out is None:
        with reporting():
            predictions = target.classify(file, model=model, **options)
        show_json({"predictions": [prediction.model_dump() for prediction in predictions]})
        return
    if file and out is None:
        out = "-"
    with reporting():
        report = target.classify_to(out, file, model=model, force=force, **options)
    flags.present(report, summaries.of_classification(report), json, out)


@flags.reads_a_file
def evaluate(
    context: typer.Context,
    file: OptionalFile = None,
    model: flags.Model = None,
    min_score: flags.MinScore = None,
    target_precision: flags.TargetPrecision = None,
    project: flags.ProjectName = None,
    detach: flags.Detach = False,
    json: flags.Json = False,
) -> None:
    """Score a model on a labelled file, or with no file cross-validate on the project's labels."""
    if detach:
        return _detach(project, "evaluate", [file], json, model=model, **caution_options(context))
    with reporting():
        figures = open_project(project).evaluate(
            file, model=model, **reading_options(context), **caution_options(context)
        )
    flags.present(figures, summaries.of_evaluation(figures), json)


def _classify_exported(folder: str, file: str, out: str, json: bool, **options: Any) -> None:
    from textkin.fast_model import FastModel

    with reporting():
        report = FastModel(folder).classify_to(out, file, **options)
    flags.present(report, summaries.of_classification(report), json, out)


def _preview(
    context: typer.Context, project: str | None, files: Sequence[str], sync: bool
) -> "list[IngestReport]":
    if sync:
        raise InputError(
            "--dry-run looks only at the file. --sync alone shows its counts and asks first."
        )
    with reporting():
        return [open_project(project).preview(file, **reading_options(context)) for file in files]


def _detach(
    project: str | None,
    verb: str,
    files: Sequence[str | None],
    json: bool,
    out: str | None = None,
    **options: Any,
) -> None:
    if out is not None:
        raise InputError(
            "--detach writes no file. Fetch it with `textkin jobs result ID --out FILE`."
        )
    if len(files) > 1:
        raise InputError("--detach starts one job, so it takes only one file.")
    with reporting():
        job = open_project(project).submit(verb, files[0], **options)
    flags.present(job, [job.id], json)
