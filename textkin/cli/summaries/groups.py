"""Puts proposed classes and drift into lines."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from textkin.cli.summaries.phrases import counted, shortened, some
from textkin.cli.terminal import table

if TYPE_CHECKING:
    from textkin_schema.records.groups import Discovery, Drift, Group, Shift

_EXAMPLES, _SHARES = 3, 12


def of_discovery(found: "Discovery") -> Iterator[str]:
    for one in found.classes:
        yield f"{one.number}. {one.name}: {some(one.size, 'text')} ({one.size / found.texts:.0%})"
        yield from _of_group(one)
    if found.covered:
        yield f"{found.covered:,} of the {some(found.texts, 'unlabelled text')} fit a label."
    yield from found.notes
    if found.classes:
        yield "--more and --fewer propose again. `textkin discover accept` makes labels of all,"
        yield "and `textkin discover accept 1 2=NAME` of some, with any new names."
    else:
        yield "No class is left to propose. --all disregards the labels."


def of_accepted(labels: Mapping[str, str]) -> Iterator[str]:
    if labels:
        yield from table(["label", "description"], labels.items())
        yield ""
        yield "`textkin train` learns them from these words, and `textkin suggest` picks examples."
    else:
        yield "No class was proposed, so none was accepted."


def of_drift(found: "Drift") -> Iterator[str]:
    sample = f", by a sample of {found.compared:,}" if found.compared < found.texts else ""
    yield f"Compared {some(found.texts, 'text')} with those of model {found.model}{sample}."
    yield found.summary
    yield ""
    figures = {
        "mean score": found.score,
        "far from everything labelled": found.far,
        "given a label": found.answered,
        "expected precision": found.precision,
    }
    # Of many labels, those whose shares have moved most are shown.
    moved = sorted(found.shares.items(), key=lambda one: -abs(one[1].now - (one[1].before or 0)))
    figures |= {f"share of {name}": shift for name, shift in moved[:_SHARES]}
    yield from table(
        ["", "at training", "now", ""],
        ([name, *_cells(shift)] for name, shift in figures.items() if shift),
    )
    yield ""
    for group in found.groups:
        taken = f", taken for {counted(group.taken_for, _EXAMPLES)}" if group.taken_for else ""
        yield f"New group, {group.name}: {some(group.size, 'text')}{taken}"
        yield from _of_group(group)
    yield from found.notes
    if found.groups:
        yield "Once these texts are ingested, `textkin suggest` picks from the new groups first."


def _cells(shift: "Shift") -> list[str]:
    before = "" if shift.before is None else f"{shift.before:.1%}"
    return [before, f"{shift.now:.1%}", "changed" * shift.changed]


def _of_group(group: "Group") -> Iterator[str]:
    if group.phrases:
        yield f"   {', '.join(group.phrases)}"
    yield from (f"   - {shortened(one.text, 90)}" for one in group.texts[:_EXAMPLES])
    yield ""
