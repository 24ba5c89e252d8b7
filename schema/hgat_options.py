"""HGAT's settings. docs/methods.md explains each."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from textkin.schema.option_groups import AnswerOptions, Groups, Options, Stopping

Names = Annotated[tuple[str, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str) else v)]


class GraphOptions(Options):
    """These shape the graph, so changing one builds a new graph."""

    neighbours: int = Field(15, ge=0, le=100)
    topics: int = Field(20, ge=0, le=500)
    topics_per_text: int = Field(2, ge=1, le=20)
    words: bool = True
    #: Columns whose values become Attribute nodes.
    link: Names = ()
    #: With more distinct texts than this, the nearest are found approximately.
    exact_up_to: int = Field(50_000, ge=0)


class NetworkOptions(Options):
    """The defaults depart from the paper's Eq. 2-9 in the last two options."""

    hidden: int = Field(64, ge=1, le=4096)
    dropout: float = Field(0.5, ge=0, lt=1)
    #: λ of Eq. 8: how far node attention may move the graph's own weights.
    fusion: float = Field(0.4, ge=0, le=1)
    orphans: bool = True
    input_scale: float = Field(4.0, gt=0, le=1000)
    #: One transform for all node types, which must then share a feature space.
    shared_projection: bool = True
    #: Scale each type's message by its attention, and count the self-loop as a type of its own.
    weigh_types: bool = True


class FitOptions(Stopping):
    learning_rate: float = Field(0.01, gt=0, le=10)
    #: None means 1 / labels.
    weight_decay: float | None = Field(None, ge=0, le=1000)
    steps: int = Field(60, ge=1, le=100_000)
    #: Texts in one step. None means all of them, or as many as memory allows.
    batch_size: int | None = Field(None, ge=1)
    self_training_rounds: int = Field(3, ge=0, le=5)
    self_training_steps: int = Field(25, ge=1, le=100_000)
    #: The share of an answer that comes from the similar texts' answers.
    smoothing: float = Field(0.4, ge=0, le=1)


class HgatRecipe(Groups):
    family: Literal["hgat"] = "hgat"
    graph: GraphOptions = GraphOptions()
    network: NetworkOptions = NetworkOptions()
    fit: FitOptions = FitOptions()
    answer: AnswerOptions = AnswerOptions()


HGAT_PRESETS = {"hgat": HgatRecipe()}
