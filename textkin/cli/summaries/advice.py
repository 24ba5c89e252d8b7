"""Puts explanations, suggestions and audits into lines."""

import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from textkin.cli.summaries.phrases import shortened
from textkin.cli.terminal import table

if TYPE_CHECKING:
    from textkin_schema.records.explanation import Evidence, Explanation, LabelledText
    from textkin_schema.records.findings import Audit, Suggestions
    from textkin_schema.rows import StoredText

_FOR, _AGAINST, _SCORES = 6, 2, 3
_TEXT_WIDTH = 70


def of_explanation(found: "Explanation") -> Iterator[str]:
    answer = found.prediction
    yield found.summary
    if found.label is None:
        return
    if found.read:
        yield f"The model read: {found.read}"
    if answer.flags:
        yield f"Reasons to doubt it: {', '.join(answer.flags)}."
    yield ""
    yield f"The points that {found.label} loses when a word is taken out of the text:"
    yield from table(
        ["points", "word", "answer without it"],
        (
            [_points(one.effect), one.word, _labels(one.labels_without) or "no label"]
            for one in found.strongest_words()
        ),
    )
    yield from _labelled(f"most alike texts labelled {found.label}", found.alike)
    others = [one for one in found.nearest_labelled if found.label not in one.labels]
    yield from _labelled("near texts with other labels", others)

    best = ", ".join(f"{name} {score:.1%}" for name, score in [*answer.scores.items()][:_SCORES])
    said = _labels(answer.labels) or "no label"
    yield ""
    yield f"Model {found.model} ({found.method}) says {said}. Scores: {best}."
    yield from _of_graph(found)


def _of_graph(found: "Explanation") -> Iterator[str]:
    if found.type_attention:
        by_weight = sorted(found.type_attention.items(), key=lambda pair: -pair[1])
        shares = ", ".join(f"{_kind(kind)} {share:.0%}" for kind, share in by_weight if share)
        yield f"Attention by type: {shares}."
    linked = [piece for piece in found.evidence if piece.kind != "word"]
    shown = linked[:_FOR] + [piece for piece in linked[_FOR:][-_AGAINST:] if piece.effect < 0]
    if shown:
        yield ""
        yield f"The points that {found.label} loses when a link in the graph is taken away:"
        rows = (_evidence_row(piece, found.tokens) for piece in shown)
        yield from table(["points", "attention", "kind", "evidence"], rows)
    if len(shown) < len(linked) or len(found.strongest_words()) < len(found.words):
        yield "--json has the rest."
    if found.evidence and found.cypher:
        yield ""
        yield from found.cypher.split("\n")


def _labelled(title: str, texts: Sequence["LabelledText"]) -> Iterator[str]:
    rows = [[f"{one.similarity:.2f}", _labels(one.labels), one.id, _cut(one.text)] for one in texts]
    if rows:
        yield ""
        yield from table(["cosine", "label", "id", title], rows)


def of_suggestions(found: "Suggestions", project: str | None = None) -> Iterator[str]:
    if not found.texts:
        yield "Every text is labelled, so there is nothing to suggest."
    elif found.output is None:
        guessed = found.model is not None
        yield from table(
            ["id", "cluster", "size", *["guess"] * guessed, "text"],
            (
                [
                    one.id,
                    one.cluster + " (new)" * one.new,
                    f"{one.stands_for:,}",
                    *([_labels(one.prediction.labels)] if one.prediction else []),
                    _cut(one.text),
                ]
                for one in found.texts
            ),
        )
        yield ""
        yield "With --out FILE, they go into a file that you can fill in and ingest."
    elif found.output != "-":
        yield f"Wrote {len(found.texts):,} texts to {found.output}. Fill in its label column, then:"
        flag = f" --project {shlex.quote(project)}" if project else ""
        yield f"textkin ingest {shlex.quote(found.output)}{flag} && textkin train{flag}"


def of_audit(audit: "Audit") -> Iterator[str]:
    def heading(title: str, kind: str, shown: Sequence[object]) -> str:
        cut = f", of which these are the first {len(shown):,}" * (len(shown) < audit.found[kind])
        return f"{title}: {audit.found[kind]:,}{cut}."

    yield heading("Labels that are probably wrong", "doubtful", audit.doubtful)
    if audit.doubtful:
        yield from table(
            ["id", "label", "its score", "likelier", "text"],
            (
                [
                    t.id,
                    _labels(t.labels),
                    f"{t.label_score:.1%}",
                    _labels(t.suggested),
                    _cut(t.text),
                ]
                for t in audit.doubtful
            ),
        )
    yield ""
    yield heading("Sets of near-duplicates", "duplicates", audit.duplicates)
    for copies in audit.duplicates:
        yield f"{copies.size:,} texts{', under different labels' * copies.conflict}:"
        yield from _examples(copies.texts)
    yield ""
    yield heading("Groups that fit no label", "groups", audit.groups)
    for group in audit.groups:
        yield f"{group.size:,} texts, with the words: {', '.join(group.words) or '(none typical)'}"
        yield from _examples(group.texts)
    if audit.notes:
        yield ""
    yield from audit.notes


def _examples(texts: Sequence["StoredText"]) -> Iterator[str]:
    for one in texts[:3]:
        yield f"  {one.id}  {_cut(one.text)}{_in_brackets(one.labels)}"


def _evidence_row(piece: "Evidence", tokens: Sequence[str]) -> list[object]:
    name = _cut(piece.name) + _in_brackets(piece.labels)
    if piece.simplex and piece.position is not None:
        start = f"{tokens[piece.position - piece.simplex + 1]} -> " if piece.simplex > 1 else ""
        name = f"{start}({name}) -> {tokens[piece.position]}"
    attention = "" if piece.attention is None else f"{piece.attention:.1%}"
    return [_points(piece.effect), attention, _kind(piece.kind), name]


def _points(effect: float) -> str:
    return f"{100 * effect:+z.2f}"


def _kind(name: str) -> str:
    """Word a kind of node or evidence. A kind that has no wording here goes by its own name."""
    label, _, column = name.partition(":")
    return column or {"text": "similar text"}.get(label.lower(), label.lower())


def _labels(names: Sequence[str]) -> str:
    return ", ".join(names)


def _in_brackets(labels: Sequence[str]) -> str:
    return f" [{_labels(labels)}]" if labels else ""


def _cut(text: str) -> str:
    return shortened(text, _TEXT_WIDTH)
