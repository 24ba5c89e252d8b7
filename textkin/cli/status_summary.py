"""How a project stands, put into lines for people."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from textkin.cli.phrases import counted, local_time
from textkin.cli.terminal import table

if TYPE_CHECKING:
    from textkin.schema.status import ProjectStatus


def of_status(status: "ProjectStatus") -> Iterator[str]:
    labels = f": {counted(status.labels)}" if status.labels else ""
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
                local_time(model.created),
                f"{model.graph.nodes['Text']:,}",
                f"{model.labelled:,}",
                f"{model.evaluation.accuracy.value:.1%}" if model.evaluation else "",
                model.graph.encoder.name if model.graph.encoder else "none",
            ]
            for model in status.models
        ),
    )
