"""Puts a project's volumes into lines."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from textkin.cli.summaries.phrases import some
from textkin.cli.terminal import table

if TYPE_CHECKING:
    from textkin_schema.records.volumes import Volume, Volumes

_LABELS_IN_COURSE = 8


def of_volumes(found: "Volumes") -> Iterator[str]:
    yield f"People labelled {found.labelled:,} of {some(found.texts, 'text')}."
    if found.share_routed is not None:
        line = "" if found.min_score is None else f", with a score of {found.min_score:.3f} or more"
        yield f"Model {found.model} routes {found.routed:,} of the others ({_routed(found)}){line}."
    yield ""
    yield from table(
        ["label", "texts", "share", "routed by the model"],
        (
            [name, f"{n:,}", f"{n / found.texts:.1%}", f"{found.routed_labels.get(name, 0):,}"]
            for name, n in found.labels.items()
        ),
    )
    if found.course:
        names = list(found.labels)[:_LABELS_IN_COURSE]
        yield ""
        yield from table(
            [f"{found.date_column}, by {found.period}", "texts", "routed", *names],
            (
                [one.start, f"{one.texts:,}", _routed(one), *(one.labels.get(n, 0) for n in names)]
                for one in found.course
            ),
        )
        if len(found.labels) > len(names):
            yield "These are the largest labels. --json has them all."
    if found.undated:
        yield f"The course leaves out {some(found.undated, 'text')} with no date."
    yield from found.notes


def _routed(volume: "Volume") -> str:
    return "" if volume.share_routed is None else f"{volume.share_routed:.1%}"
