"""Defines the explanation of why a model gave a text its label."""

from html import escape
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field, JsonValue

from textkin_schema.options.hgat import RELATIONSHIPS
from textkin_schema.rows import Prediction

_KINDS: list[JsonValue] = [*(label.lower() for label in RELATIONSHIPS), "neighbor"]
_WORDS_SHOWN = 8
EvidenceKind = Annotated[str, Field(json_schema_extra={"enum": _KINDS})]


class Described(NamedTuple):
    """A node as a person sees it. Only a text has an id and labels."""

    name: str
    id: str | None
    labels: list[str]


class Evidence(BaseModel):
    """A node that the text is linked to; for PathWalk, one of its words or a word's neighbour."""

    kind: EvidenceKind
    #: A word, a name, "column: value", or a similar text's body.
    name: str
    #: How far the label's score falls without it. Below 0, it speaks against the label.
    #: A word is taken out of the text, and any other node loses its edge.
    effect: float
    #: Its share of the text's attention, or for a neighbour of its word's. None for a path's word.
    attention: float | None = None
    #: Its node's uid, as a string since JSON's numbers are too short. A new entity has none.
    node: str | None = None
    #: A similar text has its id, and the labels that people have given it.
    id: str | None = None
    labels: list[str] = []
    #: For PathWalk: the word's place among the tokens, or the place where a detour ends.
    position: int | None = None
    #: A neighbour's detour leaves the text `simplex - 1` tokens earlier. At 1 it only arrives.
    simplex: int | None = None


class WordEffect(BaseModel):
    """A word of the text, and what happens to the answer when it is taken out."""

    word: str
    #: How far the label's score falls without it. Below 0, it speaks against the label.
    effect: float
    #: The labels that the text gets without it.
    labels_without: list[str]
    #: Each place where the model read it has a start and an end in the text, in characters.
    spans: list[tuple[int, int]] = []


class LabelledText(BaseModel):
    """A labelled text that is near the one being explained."""

    id: str
    text: str
    #: The labels are as the model learnt them.
    labels: list[str]
    #: The similarity is a cosine.
    similarity: float


class Explanation(BaseModel):
    """A prediction, with the evidence for one of its labels."""

    #: One sentence gives the answer and its reason.
    summary: str = ""
    #: The summary names these words. There are none if the answer rests on many.
    deciding_words: list[str] = []
    #: The largest effect comes first. A long text has only those of its weightiest passages.
    words: list[WordEffect] = []
    #: The texts with this label that are most like this one.
    alike: list[LabelledText] = []
    model: int
    method: str
    prediction: Prediction
    #: This is what the model read of the text, if it set anything aside.
    read: str | None = None
    #: The label that the effects are about. None if the text has no content.
    label: str | None = None
    #: The largest effect comes first.
    evidence: list[Evidence] = []
    #: For HGAT: the first layer's attention to each type of node, and to the text "itself".
    type_attention: dict[str, float] = {}
    nearest_labelled: list[LabelledText] = []
    #: For PathWalk: the text as the model reads it.
    tokens: list[str] = []
    #: This query returns the evidence in the graph. It has no parameters, and no user's text.
    cypher: str | None = None
    #: For HGAT and a new text: the query of Algorithm 1, which returns the stored edges it reads.
    expansion: str | None = None

    def strongest_words(self) -> list[WordEffect]:
        """Return the words that the summary names, and the few that move the score most."""
        named = self.deciding_words
        ranked = sorted(self.words, key=lambda one: (one.word not in named, -abs(one.effect)))
        return sorted(ranked[:_WORDS_SHOWN], key=lambda one: -one.effect)

    def _repr_html_(self) -> str:
        """Show the sentence, the words and the labelled texts in a notebook."""
        doubts = ", ".join(self.prediction.flags)
        words = [(one.word, f"{100 * one.effect:+.1f}") for one in self.strongest_words()]
        alike = [(one.text, one.id) for one in self.alike]
        # These classes keep a notebook from reading a text's dollar signs as formulas.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(self.summary)}</b></p>'
            + (f"<p>Reasons to doubt it: {escape(doubts)}.</p>" if doubts else "")
            + _table(("Word", "Points lost without it"), words)
            + _table((f"The most alike texts labelled {self.label}", "Id"), alike)
            + "</div>"
        )


def _table(header: tuple[str, str], rows: list[tuple[str, str]]) -> str:
    def line(tag: str, cells: tuple[str, str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(line("td", row) for row in rows)
    return body and f"<table>{line('th', header)}{body}</table>"
