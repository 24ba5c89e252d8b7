"""Puts jobs, and the reports of trainings, classifications and evaluations, into lines."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from textkin.cli.summaries.advice import of_audit, of_suggestions
from textkin.cli.summaries.ingest import of_ingest
from textkin.cli.summaries.phrases import counted, local_time
from textkin.cli.terminal import table

if TYPE_CHECKING:
    from textkin_schema.jobs import Job
    from textkin_schema.records.reports import (
        ClassifyReport,
        Estimate,
        Evaluation,
        ModelInfo,
        RunReport,
        Tuning,
    )


def of_job(report: "RunReport") -> Iterator[str]:
    if report.ingest:
        yield from of_ingest(report.ingest)
    if report.model:
        yield from of_model(report.model)
    if report.evaluation:
        yield from of_evaluation(report.evaluation)
    if report.classify:
        yield from of_classification(report.classify)
    if report.suggestions:
        yield from of_suggestions(report.suggestions, None)
    if report.audit:
        yield from of_audit(report.audit)


def of_model(model: "ModelInfo") -> Iterator[str]:
    graph = model.graph
    nodes = ", ".join(f"{count:,} {_plural(name)}" for name, count in graph.nodes.items())
    yield f"Graph: {nodes}; {sum(graph.edges.values()):,} edges."
    if graph.entity_sources:
        yield (
            f"Entities from {', '.join(graph.entity_sources)}: {graph.edges['MENTIONS']:,} "
            f"mentions, {graph.edges['RELATED_TO'] // 2:,} related pairs."
        )
    named = f"{len(model.label_names):,} label names and " if model.label_names else ""
    yield (
        f"Model {model.number} ({model.method}) learnt from {named}{model.labelled:,} "
        f"labelled texts: {counted(model.labels)}."
    )
    if model.tuning:
        yield _of_tuning(model.tuning, "micro-F1" if model.thresholds else "accuracy")
        if model.tuning.rate and model.recipe.exportable:
            yield "The figures of cross-validation are the teacher's. Check the student on a file."
    if not (model.calibration and model.calibration.texts):
        yield "Its scores are not calibrated, since that takes cross-validation."
    if model.evaluation:
        yield from _headline(model.evaluation)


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
    if report.flags:
        yield f"Answers to doubt: {counted(report.flags)}."
    if report.output not in (None, "-"):
        yield f"Wrote {report.output}."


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
            yield "This table holds for texts whose classes have the shares of the labelled ones."
    if point := figures.at_line:
        yield (
            f"At the line of {point.min_score:.3f}, {point.coverage:.1%} of the labels are still "
            f"given, and {_range(point.accuracy)} of those are right."
        )
    if commonest := figures.confusions[:10]:
        yield ""
        rows = ([c.label, c.predicted or "(nothing)", c.texts] for c in commonest)
        yield from table(["label", "taken for", "texts"], rows)


def of_jobs(jobs: Sequence["Job"]) -> Iterator[str]:
    yield from table(
        ["job", "project", "kind", "state", "created", "progress", "attempts"],
        (
            [j.id, j.project, j.kind, j.state, local_time(j.created), _progress(j), j.attempts]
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


def _range(estimate: "Estimate") -> str:
    return f"{estimate.value:.1%} ({100 * estimate.low:.1f} to {100 * estimate.high:.1f})"
