"""Reports, put into lines for people."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from textkin.cli.terminal import table

if TYPE_CHECKING:
    from textkin.schema.jobs import Job
    from textkin.schema.reports import (
        ClassifyReport,
        Estimate,
        Evaluation,
        IngestReport,
        ModelInfo,
        ProjectStatus,
        RunReport,
    )

_LISTED = 10
_COUNTED = 20


def of_job(report: "RunReport") -> Iterator[str]:
    if report.ingest:
        yield from of_ingest(report.ingest)
    if report.model:
        yield from of_model(report.model)
    if report.evaluation:
        yield from of_evaluation(report.evaluation)
    if report.classify:
        yield from of_classification(report.classify)


def of_ingest(report: "IngestReport") -> Iterator[str]:
    yield (
        f"Read {report.read:,} rows: {report.new:,} new, {report.updated:,} updated, "
        f"{report.unchanged:,} unchanged, {report.refused:,} refused."
    )
    for refusal in report.refusals[:_LISTED]:
        which = f" (id {refusal.id})" if refusal.id else ""
        yield f"  Line {refusal.line}{which}: {refusal.reason}"
    if report.refused > _LISTED:
        yield f"  and {report.refused - _LISTED:,} more. --json lists {len(report.refusals):,}."
    if report.texts_removed or report.labels_cleared:
        yield f"Texts removed: {report.texts_removed:,}. Labels cleared: {report.labels_cleared:,}."


def of_model(model: "ModelInfo") -> Iterator[str]:
    graph = model.graph
    nodes = ", ".join(f"{count:,} {name.lower()}s" for name, count in graph.nodes.items())
    yield f"Graph: {nodes}; {sum(graph.edges.values()):,} edges."
    yield (
        f"Model {model.number} ({model.method}) learnt from {sum(model.labels.values()):,} "
        f"labelled texts: {_counts(model.labels)}."
    )
    if model.evaluation:
        yield from _headline(model.evaluation)


def of_classification(report: "ClassifyReport") -> Iterator[str]:
    labels = f": {_counts(report.labels)}" if report.labels else ""
    yield f"Model {report.model} classified {report.texts - report.abstained:,} texts{labels}."
    if report.abstained:
        yield f"It gave no answer for {report.abstained:,} that were unreadable or had no content."
    if report.flags:
        yield f"Answers to doubt: {_counts(report.flags)}."
    if report.output not in (None, "-"):
        yield f"Wrote {report.output}."


def of_evaluation(figures: "Evaluation") -> Iterator[str]:
    yield from _headline(figures)
    yield f"Macro-F1: {_range(figures.macro_f1)}"
    yield ""
    yield from table(
        ["label", "texts", "precision", "recall", "F1"],
        (
            [c.label, c.texts, _range(c.precision), _range(c.recall), f"{c.f1:.1%}"]
            for c in figures.classes
        ),
    )
    if figures.confusions:
        yield ""
        rows = ([c.label, c.predicted or "(no answer)", c.texts] for c in figures.confusions)
        yield from table(["label", "taken for", "texts"], rows)


def of_status(status: "ProjectStatus") -> Iterator[str]:
    labels = f": {_counts(status.labels)}" if status.labels else ""
    yield f"Project {status.name}: {status.texts:,} texts, {status.labelled:,} labelled{labels}."
    if not status.models:
        yield "No model yet. `textkin train` makes one."
        return
    yield ""
    yield from table(
        ["model", "method", "trained", "texts", "labels", "cross-validated", "encoder"],
        (
            [
                model.number,
                model.method,
                _local(model.created),
                f"{model.graph.nodes['Text']:,}",
                f"{sum(model.labels.values()):,}",
                f"{model.evaluation.accuracy.value:.1%}" if model.evaluation else "",
                model.graph.encoder.name if model.graph.encoder else "none",
            ]
            for model in status.models
        ),
    )


def of_jobs(jobs: Sequence["Job"]) -> Iterator[str]:
    yield from table(
        ["job", "project", "kind", "state", "created", "progress", "attempts"],
        (
            [j.id, j.project, j.kind, j.state, _local(j.created), _progress(j), j.attempts]
            for j in jobs
        ),
    )
    yield from (f"{job.id}: {job.error}" for job in jobs if job.error)


def _progress(job: "Job") -> str:
    if job.state == "done":
        return "predictions to fetch" if job.has_predictions and not job.local else ""
    if job.step is None:
        return "reading the input"
    if job.progress and job.parts == 1:
        stage, done, total = job.progress
        return f"{stage} {done / total:.0%}" if total else stage
    return f"{job.step} {job.parts_done:,}/{job.parts:,}"


def _local(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def _headline(figures: "Evaluation") -> Iterator[str]:
    how = f"in {figures.folds}-fold cross-validation " if figures.folds else ""
    accuracy = _range(figures.accuracy)
    yield f"Accuracy {how}on {figures.texts:,} texts, with its 95% interval: {accuracy}"
    if baseline := figures.baseline_accuracy:
        yield f"Encoder + logistic regression on the same folds: {_range(baseline)}"


def _range(estimate: "Estimate") -> str:
    return f"{estimate.value:.1%} ({100 * estimate.low:.1f} to {100 * estimate.high:.1f})"


def _counts(counts: Mapping[str, int]) -> str:
    shown = ", ".join(f"{name} {count:,}" for name, count in list(counts.items())[:_COUNTED])
    return shown + (f", and {len(counts) - _COUNTED:,} more" if len(counts) > _COUNTED else "")
