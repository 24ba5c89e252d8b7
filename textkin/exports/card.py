"""Writes the model card, which tells whoever is handed an export what it is and how good."""

import re
from collections.abc import Iterator

from textkin_models.entities.gazetteer import Gazetteer
from textkin_models.frozen import Frozen
from textkin_schema.records.reports import Estimate, ModelInfo

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#]")
_USE = """\
## Use

```python
from textkin import ExportedModel

model = ExportedModel("FOLDER")  # this folder
model.predict(["A text to classify"], min_score=0.5)
```

`textkin serve --exported FOLDER` serves it, and `textkin classify FILE --exported FOLDER` labels a
file. It needs no database and no torch."""
_LIMITS = """\
## Limits

The model knows only these labels, and texts like those that it learnt from. The folder holds none
of those texts as it was written, but it can hold each one's hash, vector, words and labels. These
can give away what a text said, so guard the folder as you would the texts."""


def model_card(project: str, info: ModelInfo, frozen: Frozen) -> str:
    each = "one or more" if info.thresholds else "one"
    sections = [
        f"# Model {info.number} of {_plain(project)}",
        f"This textkin model gives a short text {each} of {len(info.labels):,} labels.",
        "\n".join(f"- {fact}" for fact in _facts(info, frozen)),
        _USE,
        *_figures(info),
        _LIMITS,
    ]
    if "gazetteer" in frozen.blobs and (
        notice := Gazetteer.from_bytes(frozen.blobs["gazetteer"]).notice
    ):
        sections += ["## The licence of its list of entities", f"```\n{notice}\n```"]
    return "\n\n".join(sections) + "\n"


def _facts(info: ModelInfo, frozen: Frozen) -> Iterator[str]:
    if info.target:
        yield f"It predicts the label column {_plain(info.target)}."
    yield (
        f"It was trained on {info.created:%Y-%m-%d} by the method `{info.method}`, on "
        f"{info.graph.nodes['Text']:,} texts. It learnt from {info.labelled:,} labelled texts."
    )
    for encoder in info.graph.encoder.members if info.graph.encoder and frozen.embedder else ():
        yield (
            f"It includes the encoder {_plain(encoder.name)} (revision {encoder.revision[:12]}), "
            "whose own licence applies."
        )
    if columns := [" + ".join(map(_plain, names)) for names in info.text_columns]:
        yield f"In a table, it looks for the text in: {', or '.join(columns)}."
    if linked := info.recipe.linked_columns:
        yield f"It also reads: {', '.join(map(_plain, linked))}."
    if "tagme" in info.graph.entity_sources:
        yield "It sends each text to TAGME, and needs TEXTKIN_TAGME_TOKEN."
    if not (info.calibration and info.calibration.texts):
        yield "Its scores are not calibrated."


def _figures(info: ModelInfo) -> Iterator[str]:
    yield "## Labels and figures"
    rows = {name: f"| {_plain(name)} | {count:,} |" for name, count in info.labels.items()}
    if (found := info.evaluation) is None:
        yield "The model was not cross-validated, so its accuracy is not known."
        yield "\n".join(["| Label | Labelled texts |", "|---|--:|", *rows.values()])
        return
    figure = "Exact matches" if found.multi_label else "Accuracy"
    summary = (
        f"{figure}: {_share(found.accuracy)}. Macro-F1: {_share(found.macro_f1)}. These come from "
        f"cross-validation on {found.texts:,} labelled texts, with 95% intervals."
    )
    yield " ".join([summary, *map(_plain, found.notes)])
    lines = ["| Label | Labelled texts | Precision | Recall |", "|---|--:|--:|--:|"]
    held = {one.label: one for one in found.classes if one.texts}
    for name, row in rows.items():
        one = held.get(name)
        lines.append(
            f"{row} {_share(one.precision)} | {_share(one.recall)} |" if one else f"{row} | |"
        )
    yield "\n".join(lines)


def _share(estimate: Estimate) -> str:
    return f"{estimate.value:.1%} ({estimate.low:.0%} to {estimate.high:.0%})"


def _plain(name: str) -> str:
    """Keep a user's name for something from being read as Markdown or HTML."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(name.split()))
