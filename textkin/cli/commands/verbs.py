"""The commands run, ingest, train, classify and evaluate."""

import os
from typing import Annotated, Any

import typer

import textkin
from textkin.cli import flags
from textkin.cli.summaries import reports
from textkin.cli.terminal import agrees, present, show, show_json
from textkin.client.arguments import AbstainArgs, ReadArgs, ThresholdArgs, TrainArgs, source_choice
from textkin_schema.errors import InputError

_FILE_HELP = "A table, a file or folder of texts, or - for standard input."
File = Annotated[str, typer.Argument(metavar="FILE", help=_FILE_HELP)]
OptionalFile = Annotated[str | None, typer.Argument(metavar="[FILE]", help=_FILE_HELP)]
NoLabels = Annotated[bool, flags.switch("--no-labels", "Read no labels from the file.")]
Sync = Annotated[
    bool, flags.switch("--sync", "Also remove the texts and labels that the file lacks.")
]
AsSource = Annotated[
    str | None,
    flags.text_flag("--as-source", "N", "The source that the file is, or new. Default: detected."),
]
DryRun = Annotated[
    bool, flags.switch("--dry-run", "Show what is understood of the file, and store nothing.")
]


@flags.grouped
def run(
    file: File,
    *,
    out: flags.Out = None,
    force: flags.Force = False,
    project: flags.ProjectName = None,
    no_labels: NoLabels = False,
    sync: Sync = False,
    yes: flags.Yes = False,
    as_source: AsSource = None,
    dry_run: DryRun = False,
    training: TrainArgs,
    abstain: AbstainArgs,
    detach: flags.Detach = False,
    json: flags.Json = False,
    reading: ReadArgs,
) -> None:
    """Label a file: ingest it, train, and write it back with predictions."""
    flags.keep_output_apart(out, json)
    if not dry_run:
        _launch_store_for(file)
    how, target = _intake(sync, yes, dry_run, as_source), textkin.Project(project)
    reading["no_labels"] = no_labels
    if dry_run:
        seen = target.preview(file, **reading)
        if seen.layout and seen.layout.text_column is None:
            raise InputError(f"{file} has no column of texts. Name it with --text-column.")
        present({"ingest": seen}, reports.of_ingest(seen), json)
    elif detach:
        _detach(target, "run", file, json, out, **how, **training, **abstain, **reading)
    else:
        report = target.run(file, out, force=force, **how, **training, **abstain, **reading)
        present(report, reports.of_job(report), json, out)


@flags.grouped
def ingest(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=_FILE_HELP)],
    *,
    project: flags.ProjectName = None,
    no_labels: NoLabels = False,
    sync: Sync = False,
    yes: flags.Yes = False,
    as_source: AsSource = None,
    dry_run: DryRun = False,
    detach: flags.Detach = False,
    json: flags.Json = False,
    reading: ReadArgs,
) -> None:
    """Add and update texts and labels. A file of ids and labels alone labels stored texts."""
    if sync and len(files) > 1:
        raise InputError("--sync makes the project mirror one file, so it takes only one.")
    how, target = _intake(sync, yes, dry_run, as_source), textkin.Project(project)
    reading["no_labels"] = no_labels
    if dry_run:
        seen = [target.preview(file, **reading) for file in files]
        lines = (line for report in seen for line in reports.of_ingest(report))
        return present({"project": project, "files": seen}, lines, json)
    if detach:
        if len(files) > 1:
            raise InputError("--detach starts one job, so it takes only one file.")
        return _detach(target, "ingest", files[0], json, **how, **reading)
    ingested = []
    for file in files:
        ingested.append(target.ingest(file, **how, **reading))
        if not json:
            show(reports.of_ingest(ingested[-1]))
    if json:
        show_json({"project": target.name, "files": ingested})


@flags.grouped
def train(
    *,
    project: flags.ProjectName = None,
    training: TrainArgs,
    detach: flags.Detach = False,
    json: flags.Json = False,
    reading: ReadArgs,
) -> None:
    """Train a model on the project's texts and labels. Flags for reading apply to --dev."""
    if detach:
        return _detach(textkin.Project(project), "train", None, json, **training, **reading)
    model = textkin.Project(project).train(**training, **reading)
    present(model, reports.of_model(model), json)


@flags.grouped
def classify(
    file: OptionalFile = None,
    *,
    out: flags.Out = None,
    force: flags.Force = False,
    model: flags.Model = None,
    exported: Annotated[
        str | None, flags.text_flag("--exported", "FOLDER", "Use this model, and no store.")
    ] = None,
    settings: flags.Set = None,
    abstain: AbstainArgs,
    project: flags.ProjectName = None,
    no_labels: NoLabels = False,
    detach: flags.Detach = False,
    json: flags.Json = False,
    reading: ReadArgs,
) -> None:
    """Classify a file's texts, or with no file the project's unlabelled ones.

    A file's predictions go to standard output unless --out names a file. The project's own texts
    get PREDICTED edges.
    """
    flags.keep_output_apart(out, json)
    arguments: dict[str, Any] = {**abstain, **reading, "no_labels": no_labels}
    if exported is not None:
        if not file or detach or settings or model is not None or (json and out is None):
            raise InputError(
                "--exported needs a FILE, and with --json an --out. "
                "It takes no --model, --set or --detach."
            )
        out = out or "-"
        report = textkin.ExportedModel(exported).classify_to(out, file, force=force, **arguments)
        present(report, reports.of_classification(report), json, out)
    else:
        target = textkin.Project(project)
        arguments |= {"model": model, "options": flags.settings_in(settings)}
        if detach:
            return _detach(target, "classify", file, json, out, **arguments)
        if file and out is None:
            if json:
                return show_json({"predictions": target.classify(file, **arguments)})
            out = "-"
        written = target.classify_to(out, file, force=force, **arguments)
        present(written, reports.of_file(written), json, out)


@flags.grouped
def evaluate(
    file: OptionalFile = None,
    *,
    model: flags.Model = None,
    by: Annotated[
        str | None, flags.text_flag("--by", "COLUMN", "Break the figures down by this column.")
    ] = None,
    threshold: ThresholdArgs,
    project: flags.ProjectName = None,
    detach: flags.Detach = False,
    json: flags.Json = False,
    reading: ReadArgs,
) -> None:
    """Score a model on a labelled file, or with no file cross-validate on the project's labels."""
    if detach:
        return _detach(
            textkin.Project(project), "evaluate", file, json, model=model, by=by, **threshold
        )
    figures = textkin.Project(project).evaluate(file, model=model, by=by, **threshold, **reading)
    present(figures, reports.of_evaluation(figures), json)


def _launch_store_for(file: str) -> None:
    """Let Neo4j start while the rest is imported. A download waits until the file has been seen."""
    from textkin_graphstore.server import launcher
    from textkin_schema.settings import load_settings

    settings = load_settings()
    if os.path.exists(file) and launcher.status(settings).state == "stopped":  # noqa: PTH110
        from textkin_graphstore.server.jars import jars_are_here

        if jars_are_here(settings):
            launcher.launch(settings)


def _intake(sync: bool, yes: bool, dry_run: bool, source: str | None) -> dict[str, Any]:
    def ask(texts: int, labels: int) -> bool:
        return agrees(f"--sync would remove {texts:,} text(s) and clear {labels:,} label(s).", yes)

    if sync and dry_run:
        raise InputError(
            "--dry-run looks only at the file. --sync alone shows its counts and asks first."
        )
    return {"sync": sync and ask, "as_source": source_choice(source)}


def _detach(
    project: "textkin.Project",
    verb: str,
    file: str | None,
    json: bool,
    out: str | None = None,
    **arguments: Any,
) -> None:
    if out is not None:
        raise InputError(
            "--detach writes no file. Fetch it with `textkin jobs result ID --out FILE`."
        )
    job = project.submit(verb, file, **arguments)
    present(job, [job.id], json)
