"""HGAT's settings. docs/methods.md explains each."""

import os
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from textkin_schema.options.groups import AnswerOptions, BaseRecipe, Options, Stopping

#: Any other source of entities is a file.
ENTITY_SOURCES = ("auto", "wordnet", "phrases", "capitals", "tagme", "none")
#: As a linked column, this also stands for the hashtags in a text.
HASHTAGS = "hashtags"
#: For the label of each kind of node, the relationship that leads to it from a text.
RELATIONSHIPS = {
    "Text": "SIMILAR_TO",
    "Word": "USES",
    "Topic": "ABOUT",
    "Entity": "MENTIONS",
    "Attribute": "HAS",
}
#: The relationship between two nodes of one kind, such as entities, once in each direction.
RELATED_TO = "RELATED_TO"
#: This changes a recipe into that of a graph whose encoder is not tuned.
UNTUNED: dict[str, object] = {"tuning_rates": ()}
#: The query of a sampled walk grows with its hops.
MOST_SAMPLED_HOPS = 6


def _path_as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


Name = Annotated[str, BeforeValidator(_path_as_text), Field(min_length=1)]
Names = Annotated[
    tuple[Name, ...],
    BeforeValidator(lambda one: (one,) if isinstance(one, str | os.PathLike) else one),
    AfterValidator(lambda names: tuple(dict.fromkeys(names))),
]
Rates = Annotated[
    tuple[Annotated[float, Field(gt=0, le=1)], ...],
    BeforeValidator(
        lambda rates: rates if isinstance(rates, list | tuple) else str(rates).split(",")
    ),
    BeforeValidator(lambda rates: () if rates == "none" else rates),
]
#: A setting that is None suits itself to the task. On a command line, that is spelt out.
_AUTO = BeforeValidator(lambda value: None if value in ("auto", "null") else value)
# A recipe of format 1 lacks these settings, and its model was trained as they say.
_IN_FORMAT_1: dict[str, dict[str, object]] = {
    "network": {"edge_attention": False, "read_topics": True},
    "fit": {"loss": "margin", "names_count": False},
    "answer": {"relevance": "attention"},
}
#: Format 1's `hgat` and `fast` had these settings unless a user had set others.
FORMER_DEFAULTS: dict[str, object] = {
    **_IN_FORMAT_1["network"],
    **_IN_FORMAT_1["fit"],
    **_IN_FORMAT_1["answer"],
    "hidden": 64,
    "fusion": 0.4,
    "learning_rate": 0.01,
    "steps": 60,
    "self_training_steps": 25,
    "smoothing": 0.4,
}
Variant = Literal["hgat", "type-only", "node-only", "no-attention", "gcn-hin", "gat-hin"]


class GraphOptions(Options):
    """The settings that shape the graph. Changing one builds a new graph."""

    #: The paper's features, and its undirected, unweighted, symmetrically normalised edges.
    as_paper: bool = False
    #: The weight of a node's edge to itself in the paper's graph, where every other weighs 1.
    self_loop: int = Field(1, ge=1, le=100)
    #: In the paper's graph, each row of TF-IDF sums to 1, and an entity has no vector beside it.
    released_features: bool = False
    #: Whether the model reads only a text's message, and a long one in windows.
    clean: bool = True
    neighbours: int = Field(15, ge=0, le=100)
    topics: int = Field(20, ge=0, le=500)
    topics_per_text: int = Field(2, ge=1, le=20)
    words: bool = True
    #: A word in fewer texts than this is ignored.
    min_texts: int = Field(2, ge=1)
    #: The values of these columns become Attribute nodes.
    link: Names = Field((), max_length=20)
    #: A file stands here as NAME#DIGEST once it has been read, as does `entity_vectors`.
    entities: Names = ("auto",)
    entity_vectors: Name | None = None
    #: Whether WordNet's single common nouns are entities too.
    common_nouns: bool = False
    #: Whether its adjectives and verbs are.
    adjectives_and_verbs: bool = False
    #: The most entities that one is related to.
    related: int = Field(5, ge=0, le=100)
    #: With more distinct texts than this, the nearest are found approximately.
    exact_up_to: int = Field(50_000, ge=0)

    @property
    def has_entities(self) -> bool:
        return self.entities not in ((), ("none",))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.as_paper and self.neighbours:
            raise ValueError("the paper's graph has no similar texts, so neighbours must be 0")
        if (self.self_loop != 1 or self.released_features) and not self.as_paper:
            raise ValueError(
                "self_loop and released_features need the paper's graph, as_paper=true"
            )
        if "none" in self.entities and len(self.entities) > 1:
            raise ValueError("entities=none cannot go with another source")
        return self


class NetworkOptions(Options):
    """The network's settings. The later ones depart from the paper's Eq. 2-9 by default."""

    variant: Variant = "hgat"
    #: The attention and the first weights are the paper's Eq. 3-7, or those of its authors' code.
    form: Literal["printed", "released"] = "printed"
    #: Each layer reads one hop further.
    layers: int = Field(2, ge=2, le=4)
    #: None means a width that suits the number of classes.
    hidden: Annotated[int | None, _AUTO] = Field(None, ge=1, le=4096)
    dropout: float = Field(0.5, ge=0, lt=1)
    #: λ of Eq. 8: how far node attention may move the graph's own weights.
    fusion: float = Field(0.6, ge=0, le=1)
    #: λ after the first layer, in the printed form. None means the same as in the first.
    later_fusion: Annotated[float | None, _AUTO] = Field(None, ge=0, le=1)
    orphans: bool = True
    input_scale: float = Field(4.0, gt=0, le=1000)
    #: All node types share one transform, and must then share a feature space.
    shared_projection: bool = True
    #: They share one from the second layer on, even if each has its own in the first.
    shared_output: bool = False
    #: Scale each type's message by its attention, and count the self-loop as a type of its own.
    weigh_types: bool = True
    #: Node attention also reads an edge's weight, and how far its two ends agree.
    edge_attention: bool = True
    #: Whether the network reads topics even though the graph has similar texts.
    read_topics: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.form == "released" and (self.weigh_types or self.edge_attention):
            raise ValueError("weigh_types and edge_attention need form=printed")
        return self


class FitOptions(Stopping):
    """The settings of HGAT's training, self-training and smoothing."""

    learning_rate: float = Field(0.015, gt=0, le=10)
    #: None means one that suits the task, here and for `steps` and `smoothing`.
    weight_decay: Annotated[float | None, _AUTO] = Field(None, ge=0, le=1000)
    steps: Annotated[int | None, _AUTO] = Field(None, ge=1, le=100_000)
    #: The loss where a text can have several labels. The margin loss is the paper's Eq. 13.
    loss: Literal["cross-entropy", "margin"] = "cross-entropy"
    #: A step has this many texts. None means all of them, or as many as memory allows.
    batch_size: Annotated[int | None, _AUTO] = Field(None, ge=1)
    self_training_rounds: int = Field(3, ge=0, le=5)
    self_training_steps: int = Field(15, ge=1, le=100_000)
    #: The share of an answer that comes from the similar texts' answers.
    smoothing: Annotated[float | None, _AUTO] = Field(None, ge=0, le=1)
    #: The share of an answer's logits that comes from the answers of texts with its words.
    word_smoothing: float = Field(0.6, ge=0, le=1)
    #: Learn from the classes' names too, where they are words that fit their labelled texts.
    names_count: bool = True
    #: Estimate the classes' real shares from the unlabelled texts, and correct the scores for them.
    class_shares: bool = True
    #: Give each class the same weight in the loss, and keep self-training from eroding it.
    balance: bool = True
    #: High effort tries larger encoders and joined views, and tunes the encoder.
    effort: Literal["normal", "high"] = "normal"
    #: The encoder's learning rates, tried in turn until one does better than no tuning.
    tuning_rates: Rates = Field((1e-4, 3e-5), max_length=10)
    #: Whether a student with no encoder learns from the network, and answers in its place.
    student: bool = False


class ExpansionOptions(AnswerOptions):
    """The paper's Algorithm 1, by which new texts reach into the stored graph."""

    hops: int = Field(2, ge=0)
    sampling: Literal["none", "random", "top-k", "weighted"] = "none"
    sample_size: int = Field(10, ge=1)
    #: What `top-k` and `weighted` go by. Only an edge's weight is known to Cypher.
    relevance: Literal["weight", "attention"] = "weight"
    #: A whole batch shares one graph, and its texts then affect each other's answers.
    joint: bool = False
    #: A text that the student is less sure of goes to its teacher.
    cascade: float = Field(0, ge=0, le=1)

    @property
    def draws_by_node(self) -> bool:
        """Say whether the worker draws one sample for each node, which all texts then share."""
        return self.relevance == "attention" and self.sampling != "none"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.sampling != "none" and self.relevance == "weight" and self.hops > MOST_SAMPLED_HOPS:
            raise ValueError(f"with sampling, hops may be {MOST_SAMPLED_HOPS} at most")
        return self

    def for_calibration(self) -> Self:
        # An exported student shares the calibration, and has no teacher to ask.
        return self.model_copy(update={"cascade": 0})


class HgatRecipe(BaseRecipe):
    """All the settings of `hgat`, `fast` and `hgat-paper`."""

    family: Literal["hgat"] = "hgat"
    graph: GraphOptions = GraphOptions()
    network: NetworkOptions = NetworkOptions()
    fit: FitOptions = FitOptions()
    answer: ExpansionOptions = ExpansionOptions()

    @field_validator(*_IN_FORMAT_1, mode="before")
    @classmethod
    def _as_stored(cls, group: Any, info: ValidationInfo) -> Any:
        return _IN_FORMAT_1[str(info.field_name)] | group if isinstance(group, dict) else group

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.answer.joint and not self.graph.as_paper:
            raise ValueError("joint=true is for hgat-paper, whose edges lead both ways")
        if self.answer.cascade and not self.fit.student:
            raise ValueError("cascade is for --method fast")
        return self

    @property
    def linked_columns(self) -> tuple[str, ...]:
        return self.graph.link

    @property
    def uses_encoder(self) -> bool:
        return True

    @property
    def encodes_texts(self) -> bool:
        return not self.graph.as_paper

    @property
    def high_effort(self) -> bool:
        return self.fit.effort == "high"

    @property
    def encoder_rates(self) -> tuple[float, ...]:
        return self.fit.tuning_rates if self.high_effort else ()

    @property
    def corrects_shares(self) -> bool:
        return self.fit.class_shares

    @property
    def blends(self) -> bool:
        return self.encodes_texts and not self.fit.student

    @property
    def distils(self) -> bool:
        return self.fit.student


HGAT_PRESETS = {
    "hgat": HgatRecipe(),
    "fast": HgatRecipe(fit=FitOptions(student=True)),
    "hgat-paper": HgatRecipe(
        graph=GraphOptions(
            as_paper=True,
            clean=False,
            neighbours=0,
            topics=15,
            words=False,
            min_texts=5,
            common_nouns=True,
            adjectives_and_verbs=True,
            related=20,
        ),
        network=NetworkOptions(
            hidden=512,
            dropout=0.8,
            fusion=0.1,
            later_fusion=0,
            input_scale=1,
            shared_projection=False,
            shared_output=True,
            weigh_types=False,
            edge_attention=False,
            read_topics=True,
        ),
        fit=FitOptions(
            learning_rate=0.005,
            weight_decay=5e-8,
            steps=300,
            loss="margin",
            patience=20,
            self_training_rounds=0,
            smoothing=0,
            word_smoothing=0,
            names_count=False,
            class_shares=False,
            balance=False,
        ),
    ),
}
