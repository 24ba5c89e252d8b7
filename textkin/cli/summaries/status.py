"""Says how a project and its models stand."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from textkin.cli.summaries.phrases import counted, local_time
from textkin.cli.terminal import table

if TYPE_CHECKING:
    from textkin_schema.records.status import KeptModel, ProjectStatus


def of_status(status: "ProjectStatus") -> Iterator[str]:
    labels = f": {counted(status.labels)}" if status.labels else ""
    yield f"Project {status.name}: {status.texts:,} texts, {status.labelled:,} labelled{labels}."
    if status.models:
        yield ""
    yield from of_models(status.models)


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
                ", ".join(["pinned"] * model.pinned + ["behind"] * bool(model.behind)),
            ]
            for model in models
        ),
    )
    if (newest := models[-1]).behind:
        yield ""
        yield f"Model {newest.number} is behind the project: {'; '.join(newest.behind)}."
        yield "It answers as it did. `textkin train` makes a model of the project as it is now."
