"""Puts into lines how two models compare, and which one answers."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from textkin.cli.summaries.phrases import shortened, some
from textkin.cli.terminal import table

if TYPE_CHECKING:
    from textkin_schema.records.overview import Serving
    from textkin_schema.records.reports import Agreement, Estimate, ModelInfo, PairedScores
    from textkin_schema.records.upkeep import Comparison

_CHANCE = 0.05


def of_serving(serving: "Serving") -> Iterator[str]:
    if not serving.promoted:
        yield f"The newest model answers, which is now model {serving.model}."
    elif serving.previous:
        yield f"Model {serving.model} is in service. A rollback brings model {serving.previous}."
    else:
        yield f"Model {serving.model} is in service."


def of_contest(model: "ModelInfo") -> Iterator[str]:
    if not (found := model.against):
        return
    earlier = f" It had {found.accuracy.value:.1%} in cross-validation." if found.accuracy else ""
    yield f"Model {found.model} stays in service.{earlier}"
    if scores := found.scores:
        old, new = map(_interval, scores.accuracy)
        yield (
            f"On the {some(scores.texts, 'labelled text')} that it has not learnt from, it gets "
            f"{old} right, and model {model.number}'s folds get {new}."
        )
    yield from _of_agreement(found, [f"model {found.model}", f"model {model.number}"])
    column = f" --project PROJECT:{model.target}" if model.target else ""
    yield f"`textkin models promote {model.number}{column}` puts the new model in service."


def of_comparison(found: "Comparison") -> Iterator[str]:
    names = [f"model {model.number}" for model in found.models]
    figures = [model.evaluation for model in found.models]
    rows = [
        *(
            [name, *("-" if v is None else v for v in pair)]
            for name, pair in found.settings.items()
        ),
        ["texts", *(f"{model.graph.nodes['Text']:,}" for model in found.models)],
        ["labelled", *(f"{model.labelled:,}" for model in found.models)],
        ["cross-validated", *(f"{one.accuracy.value:.1%}" if one else "-" for one in figures)],
    ]
    if scores := found.scores:
        rows.append([f"accuracy on {some(scores.texts, 'row')}", *map(_interval, scores.accuracy)])
    yield from table(["", *names], rows)
    yield ""
    yield from _of_agreement(found, names)
    if found.disagreements:
        yield ""
        yield from table(
            [*names, "texts", "such as"],
            (
                [*(", ".join(a) or "(no label)" for a in d.answers), d.texts, shortened(d.example)]
                for d in found.disagreements
            ),
        )


def _of_agreement(found: "Agreement", names: list[str]) -> Iterator[str]:
    if found.scores:
        yield _verdict(found.scores, names)
    yield f"They agree on {found.agreed:,} of {some(found.texts, 'text')}."
    for split in found.splits:
        yield (
            f"Model {split.model}'s {split.label!r} has become {', '.join(map(repr, split.into))}, "
            "and they are compared as one label."
        )


def _verdict(scores: "PairedScores", names: list[str]) -> str:
    first, second = scores.only_right
    verdict = "That may well be chance"
    if scores.p_value < _CHANCE:
        verdict = f"{names[second > first].capitalize()} is the better one"
    return (
        f"Only {names[0]} is right on {some(first, 'row')}, and only {names[1]} on {second:,}. "
        f"{verdict} (McNemar's test, p = {scores.p_value:.2g})."
    )


def _interval(share: "Estimate") -> str:
    return f"{share.value:.1%} ({share.low:.1%} to {share.high:.1%})"
