"""Puts jobs, the reports of their steps, and the status of a project into lines."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from textkin.cli.summaries.advice import of_audit, of_suggestions
from textkin.cli.summaries.cleaning import of_cleaning
from textkin.cli.summaries.groups import of_discovery, of_drift
from textkin.cli.summaries.models import of_contest
from textkin.cli.summaries.phrases import counted, first_of, local_time
from textkin.cli.summaries.volumes import of_volumes
from textkin.cli.terminal import table
from textkin_schema.scope import address_of

if TYPE_CHECKING:
    from textkin_schema.jobs import Job
    from textkin_schema.records.ingest import IngestReport
    from textkin_schema.records.reports import (
        ClassifyReport,
        Estimate,
        Evaluation,
        FileReport,
        ModelInfo,
        RunReport,
        Tuning,
    )
    from textkin_schema.records.sources import SourceInfo, SourceUsed
    from textkin_schema.records.upkeep import KeptModel, ProjectStatus
    from textkin_schema.rows import Layout

_LISTED = 10
_CONFLICTS_LISTED = 3
_NAMED = 30


def of_job(report: "RunReport") -> Iterator[str]:
    if report.ingest:
        yield from of_ingest(report.ingest)
    if report.model:
        yield from of_model(report.model)
    if report.evaluation:
        yield from of_evaluation(report.evaluation)
    if report.classify:
        yield from of_classification(report.classify)
    yield from _of_targets(report)
    if report.suggestions:
        yield from of_suggestions(report.suggestions, None)
    if report.audit:
        yield from of_audit(report.audit)
    if report.volumes:
        yield from of_volumes(report.volumes)
    if report.discovery:
        yield from of_discovery(report.discovery)
    if report.drift:
        yield from of_drift(report.drift)


def _of_targets(report: "RunReport") -> Iterator[str]:
    for target, own in report.targets.items():
        yield ""
        yield f"The column {target!r}:"
        yield from of_model(own.model, shared=report.model)
        yield from of_classification(own.classify)


def _of_graph(model: "ModelInfo") -> Iterator[str]:
    yield from of_cleaning(model.set_aside)
    graph = model.graph
    nodes = ", ".join(f"{count:,} {_plural(name)}" for name, count in graph.nodes.items())
    yield f"Graph: {nodes}; {sum(graph.edges.values()):,} edges."
    if graph.entity_sources:
        yield (
            f"Entities from {', '.join(graph.entity_sources)}: {graph.edges['MENTIONS']:,} "
            f"mentions, {graph.edges['RELATED_TO'] // 2:,} related pairs."
        )


def of_model(model: "ModelInfo", shared: "ModelInfo | None" = None) -> Iterator[str]:
    """Leave the graph out if it is that of the `shared` model."""
    if not (shared and shared.graph.id == model.graph.id):
        yield from _of_graph(model)
    named = f"{len(model.label_names):,} label names and " if model.label_names else ""
    yield (
        f"Model {model.number} ({model.method}) learnt from {named}{model.labelled:,} "
        f"labelled texts: {counted(model.labels)}."
    )
    if model.tuning:
        yield _of_tuning(model.tuning, "micro-F1" if model.thresholds else "accuracy")
        if model.tuning.rate and model.recipe.distils:
            yield "The figures of cross-validation are the teacher's. Check the student on a file."
    if not (model.calibration and model.calibration.texts):
        yield "Its scores are not calibrated, since that takes cross-validation."
    if model.evaluation:
        yield from _headline(model.evaluation)
    yield from model.notes
    yield from of_contest(model)


def _of_tuning(tuning: "Tuning", figure: str) -> str:
    if not tuning.trials:
        return "Too few texts are labelled to cross-validate, so the encoder was not tuned."
    plain, best = tuning.trials[0], min(tuning.trials[1:], key=lambda trial: trial.brier)
    change = (
        f"the scores' squared error from {plain.brier:.3f} to {best.brier:.3f}, "
        f"and {figure} from {plain.f1:.1%} to {best.f1:.1%}"
    )
    if tuning.rate is None:
        return f"The untuned model was kept, since in cross-validation tuning took {change}."
    return (
        f"The encoder was tuned at rate {tuning.rate:g}. In cross-validation, that took {change}."
    )


def of_classification(report: "ClassifyReport") -> Iterator[str]:
    labels = f": {counted(report.labels)}" if report.labels else ""
    yield f"Model {report.model} classified {report.texts - report.abstained:,} texts{labels}."
    if report.abstained:
        yield f"It gave no answer for {report.abstained:,}: {counted(report.reasons)}."
    if report.min_score is not None:
        yield f"A label needed a score of {report.min_score:.3f}."
    if report.raised:
        raised = ", ".join(f"{name} {score:.3f}" for name, score in report.raised.items())
        yield f"These needed more, or they would fall far under the precision: {raised}."
    if report.flags:
        yield f"Answers to doubt: {counted(report.flags)}."
    if report.drift:
        yield report.drift.summary + " `textkin drift` has more." * bool(report.drift.alarms)
    if report.output not in (None, "-"):
        yield f"Wrote {report.output}."


def of_file(report: "FileReport") -> Iterator[str]:
    for target, own in report.targets.items():
        yield from (f"{target}: {line}" for line in of_classification(own))
    yield from of_classification(report)


def of_evaluation(figures: "Evaluation") -> Iterator[str]:
    yield from _headline(figures)
    yield f"Macro-F1: {_range(figures.macro_f1)}"
    if several := figures.multi_label:
        yield f"Precision: {several.micro_precision:.1%} micro, {several.macro_precision:.1%} macro"
        yield f"Recall: {several.micro_recall:.1%} micro, {several.macro_recall:.1%} macro"
    yield ""
    yield from table(
        ["label", "texts", "precision", "recall", "F1"],
        (
            [c.label, c.texts, _range(c.precision), _range(c.recall), f"{c.f1:.1%}"]
            for c in figures.classes
        ),
    )
    if figures.coverage:
        yield ""
        yield from table(
            ["min score", "coverage", "precision" if several else "accuracy"],
            (
                [f"{p.min_score:.3f}", f"{p.coverage:.0%}", _range(p.accuracy)]
                for p in figures.coverage
            ),
        )
        yield f"Expected calibration error: {figures.calibration_error:.3f}"
        if figures.folds:
            yield "This table holds for texts like the labelled ones, which include no junk."
    if point := figures.at_line:
        yield (
            f"At the line of {point.min_score:.3f}, {point.coverage:.1%} of the labels are still "
            f"given, and {_range(point.accuracy)} of those are right."
        )
    yield from _of_groups(figures)
    if commonest := figures.confusions[:10]:
        yield ""
        rows = ([c.label, c.predicted or "(nothing)", c.texts] for c in commonest)
        yield from table(["label", "taken for", "texts"], rows)


def _of_groups(figures: "Evaluation") -> Iterator[str]:
    if not figures.by:
        return
    header = [figures.by, "texts", "exact match" if figures.multi_label else "accuracy", "macro-F1"]
    header += ["still given", "right of those"] * bool(figures.at_line)
    rows = []
    for group in figures.groups:
        row = [
            group.value or "(blank)",
            f"{group.texts:,}",
            *map(_range, (group.accuracy, group.macro_f1)),
        ]
        row += [f"{at.coverage:.1%}", _range(at.accuracy)] if (at := group.at_line) else ["", ""]
        rows.append(row[: len(header)])
    yield ""
    yield from table(header, rows)
    if figures.groups_left_out:
        yield f"The table leaves out {figures.groups_left_out:,} more values."


def of_jobs(jobs: Sequence["Job"]) -> Iterator[str]:
    yield from table(
        ["job", "project", "kind", "state", "created", "progress", "attempts"],
        (
            [
                j.id,
                address_of(j.project),
                j.kind,
                j.state,
                local_time(j.created),
                _progress(j),
                j.attempts,
            ]
            for j in jobs
        ),
    )
    yield from (f"{job.id}: {job.error}" for job in jobs if job.error)


def _plural(node_type: str) -> str:
    label, _, column = node_type.partition(":")
    if column:
        return f"values of {column}"
    return "entities" if label == "Entity" else f"{label.lower()}s"


def _progress(job: "Job") -> str:
    if job.state == "done":
        return "predictions to fetch" if job.has_predictions and not job.local else ""
    if job.step is None:
        return "reading the input"
    if job.progress and job.parts == 1:
        stage, done, total = job.progress
        return f"{stage} {done / total:.0%}" if total else stage
    return f"{job.step} {job.parts_done:,}/{job.parts:,}"


def _headline(figures: "Evaluation") -> Iterator[str]:
    how = f"in {figures.folds}-fold cross-validation " if figures.folds else ""
    name, ours, theirs = "Accuracy", figures.accuracy, figures.baseline_accuracy
    if several := figures.multi_label:
        name, ours, theirs = "Micro-F1", several.micro_f1, several.baseline_micro_f1
    yield f"{name} {how}on {figures.texts:,} texts, with its 95% interval: {_range(ours)}"
    if theirs:
        yield f"Encoder + logistic regression on the same folds: {_range(theirs)}"
    if several:
        yield f"Exact match: {_range(figures.accuracy)}. No label at all: {several.empty:.1%}."
    yield from figures.notes


def _range(estimate: "Estimate") -> str:
    return f"{estimate.value:.1%} ({100 * estimate.low:.1f} to {100 * estimate.high:.1f})"


def of_ingest(report: "IngestReport") -> Iterator[str]:
    unit = report.layout.unit if report.layout else "line"
    if report.dry_run and report.layout:
        yield from _of_layout(report.layout)
        fates = f"{report.new:,} can be stored"
    else:
        fates = f"{report.new:,} new, {report.updated:,} updated, {report.unchanged:,} unchanged"
    if report.source:
        yield from _of_source(report.source)
    yield f"Read {report.read:,} rows: {fates}, {report.refused:,} refused."
    for refusal in report.refusals[:_LISTED]:
        which = f" (id {refusal.id})" if refusal.id else ""
        yield f"  {unit.capitalize()} {refusal.line}{which}: {refusal.reason}"
    if report.refused > _LISTED:
        yield f"  and {report.refused - _LISTED:,} more. --json lists {len(report.refusals):,}."
    columns = {"Labels": report.labels} | {f"Labels in {t!r}": c for t, c in report.targets.items()}
    yield from (f"{title}: {counted(found, _NAMED)}." for title, found in columns.items() if found)
    if report.conflicting:
        yield f"{report.conflicting:,} text(s) occur under different labels:"
    for conflict in report.conflicts[:_CONFLICTS_LISTED]:
        sides = zip(conflict.labels, conflict.lines, strict=True)
        places = " and ".join(f"{'|'.join(labels)} ({unit} {line})" for labels, line in sides)
        yield f"  {conflict.text[:60]!r} is {places}"
    if report.conflicting > _CONFLICTS_LISTED:
        more = report.conflicting - _CONFLICTS_LISTED
        yield f"  and {more:,} more. --json lists {len(report.conflicts):,}."
    yield from _of_changes(report, unit)
    if report.dry_run:
        yield "This was a dry run, so nothing was stored."


def _of_source(source: "SourceUsed") -> Iterator[str]:
    if source.unrelated_project:
        yield (
            f"Project {source.unrelated_project!r} has other texts, so {source.name} got a project "
            f"of its own: {source.project!r}."
        )
    elif source.copy_of:
        yield (
            f"{source.name} is source {source.number} of project {source.project!r}, "
            f"a copy of source {source.copy_of[-1]}."
        )
    elif (source.number or 0) > 1 or not source.is_new:
        known = "new source" if source.is_new else "source"
        yield f"{source.name} is {known} {source.number} of project {source.project!r}."


def _of_changes(report: "IngestReport", unit: str) -> Iterator[str]:
    if report.set_apart and report.source:
        yield (
            f"{report.set_apart:,} new text(s) have ids that other texts had, and those stay as "
            f"they are. Commands know the new ones as ID@{report.source.number}."
        )
    if report.reworded:
        yield f"{report.reworded:,} text(s) were reworded, and are still the same texts."
    if report.labels_kept:
        yield (
            f"{report.labels_kept:,} text(s) keep a label that differs from the file's. "
            "`textkin texts relabel` or --sync replaces it."
        )
    for row in report.overruled[:_CONFLICTS_LISTED]:
        yield f"  {unit.capitalize()} {row.line} (id {row.id}): {row.reason}"
    if report.texts_removed or report.labels_cleared:
        yield f"Texts removed: {report.texts_removed:,}. Labels cleared: {report.labels_cleared:,}."


def _of_layout(layout: "Layout") -> Iterator[str]:
    form = [
        layout.format,
        layout.sheet and f"sheet {layout.sheet!r}",
        layout.encoding,
        layout.delimiter and f"split at {layout.delimiter!r}",
        layout.delimiter and ("quoted" if layout.quoted else "unquoted"),
        None if layout.has_header else "no header",
    ]
    yield f"{layout.name}: {', '.join(filter(None, form))}."
    yield f"Columns: {first_of(layout.columns, _NAMED)}."
    roles = {"Text": layout.text_column, "Label": layout.label_column, "Id": layout.id_column}
    yield " ".join(f"{role}: {repr(name) if name else 'none'}." for role, name in roles.items())


def of_status(status: "ProjectStatus") -> Iterator[str]:
    labels = f": {counted(status.labels)}" if status.labels else ""
    yield f"Project {status.name}: {status.texts:,} texts, {status.labelled:,} labelled{labels}."
    if status.targets:
        yield f"These further label columns are named with --project: {', '.join(status.targets)}."
    if status.sources:
        yield ""
        header = ["source", "name", "read", "rows", "labelled", "texts in", "labels in", "ids in"]
        yield from table(header, map(_source_cells, status.sources))
    if status.models or status.sources:
        yield ""
    yield from of_models(status.models)


def _source_cells(source: "SourceInfo") -> list[object]:
    layout = source.layout
    roles = (layout.text_column, layout.label_column, layout.id_column) if layout else [None] * 3
    counts = f"{source.rows:,}", f"{source.labelled:,}"
    return [source.number, source.name, local_time(source.read), *counts, *(r or "" for r in roles)]


def of_models(models: Sequence["KeptModel"]) -> Iterator[str]:
    if not models:
        yield "No model yet. `textkin train` makes one."
        return
    yield from table(
        ["model", "method", "trained", "texts", "labels", "cross-validated", "encoder", "state"],
        (
            [
                model.number,
                model.method,
                local_time(model.created),
                f"{model.graph.nodes['Text']:,}",
                f"{model.labelled:,}",
                f"{model.evaluation.accuracy.value:.1%}" if model.evaluation else "",
                model.graph.encoder.name if model.graph.encoder else "none",
                _state(model),
            ]
            for model in models
        ),
    )
    if (newest := models[-1]).behind:
        yield ""
        yield f"Model {newest.number} is behind the project: {'; '.join(newest.behind)}."
        yield "It answers as it did. `textkin train` makes a model of the project as it is now."


def _state(model: "KeptModel") -> str:
    service = "in service" if model.in_service else "was in service"
    states = {service: model.served, "pinned": model.pinned, "behind": model.behind}
    return ", ".join(state for state, holds in states.items() if holds)
