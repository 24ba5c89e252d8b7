"""Defines the explanation of why a model gave a text its label."""

from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field, JsonValue

from textkin_schema.options.hgat import RELATIONSHIPS
from textkin_schema.rows import Prediction

_KINDS: list[JsonValue] = [*(label.lower() for label in RELATIONSHIPS), "neighbor"]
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

    model: int
    method: str
    prediction: Prediction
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
