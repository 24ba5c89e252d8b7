"""PathWalk's settings. docs/pathwalk.md explains each one."""

from typing import Literal

from pydantic import Field, field_validator

from textkin_schema.options.groups import AnswerOptions, BaseRecipe, Options, Stopping


class DigraphOptions(Options):
    """The settings that shape the word digraph. Changing one builds a new graph."""

    #: Whether the model reads only a text's message, and a long one in windows.
    clean: bool = True
    #: A graph's own record says which of the two was chosen.
    units: Literal["auto", "words", "characters"] = "auto"
    #: Rarer words share one token.
    min_count: int = Field(1, ge=1, le=10**9)


class WalkNetworkOptions(Options):
    """The settings of PathWalk's network and of the neighbours that it reads."""

    max_length: int = Field(64, ge=1, le=1000)
    simplices: tuple[int, ...] = (2, 3, 4)
    #: This is K of Eq. 1. Neighbours cost time, and have added no accuracy on a whole set.
    neighbours: int = Field(0, ge=0, le=200)
    #: Whether a word is fused with the edge that leaves it (Eq. 2).
    text_edges: bool = True
    #: Whether the BiLSTM is told how often each word and edge came with each label.
    label_counts: bool = True
    #: Whether a linear model over n-grams of words and letters joins in the answers.
    ngrams: bool = True
    width: int = Field(32, ge=2, le=1024)
    hidden: int = Field(32, ge=1, le=1024)
    #: The paper takes each direction's last state.
    pooling: Literal["last", "max"] = "max"
    dropout: float = Field(0.3, ge=0, lt=1)

    @field_validator("simplices", mode="before")
    @classmethod
    def _listed(cls, value: object) -> tuple[int, ...]:
        parts = value if isinstance(value, list | tuple) else str(value).split(",")
        names = {str(part).strip() for part in parts} - {"", "none"}
        if not names <= {"1", "2", "3", "4"}:
            raise ValueError("expected some of 1, 2, 3 and 4, as in simplices=2,3")
        return tuple(sorted(map(int, names)))

    @property
    def patterns(self) -> tuple[int, ...]:
        """The simplices that have to be fetched."""
        return self.simplices if self.neighbours else ()


class WalkFitOptions(Stopping):
    """The settings of PathWalk's training."""

    patience: int = Field(2, ge=0)
    held_back: float = Field(0.1, gt=0, le=0.9)
    epochs: int = Field(20, ge=1, le=10_000)
    #: An epoch goes through the texts again until it has taken this many steps.
    least_steps: int = Field(40, ge=1, le=100_000)
    batch_size: int = Field(64, ge=1, le=100_000)
    learning_rate: float = Field(0.01, gt=0, le=10)
    optimiser: Literal["adam", "adamax"] = "adam"
    #: `halving` warms the rate up for an epoch, and halves it where the authors' code does.
    schedule: Literal["constant", "halving"] = "constant"
    #: The largest value of any gradient.
    clip: float = Field(2.0, gt=0)
    #: The share of the averaged weights that outlasts an epoch. 0 takes the latest weights.
    averaging: float = Field(0.3, ge=0, le=0.99)
    word_vectors: Literal["random", "corpus", "encoder"] = "random"
    #: The standard deviation that embeddings start with.
    start_scale: float = Field(0.1, gt=0, le=100)
    #: Rarer edges share one embedding.
    edge_min_count: int = Field(2, ge=1, le=10**9)
    word_dropout: float = Field(0.15, ge=0, lt=1)
    edge_dropout: float = Field(0.4, ge=0, lt=1)


class WalkRecipe(BaseRecipe):
    """All the settings of `pathwalk` and `pathwalk-paper`."""

    family: Literal["pathwalk"] = "pathwalk"
    graph: DigraphOptions = DigraphOptions()
    network: WalkNetworkOptions = WalkNetworkOptions()
    fit: WalkFitOptions = WalkFitOptions()
    answer: AnswerOptions = AnswerOptions()

    @field_validator("network", mode="before")
    @classmethod
    def _as_stored(cls, group: object) -> object:
        """A model or a waiting job of format 1 lacks `ngrams`, and has none."""
        return {"ngrams": False} | group if isinstance(group, dict) else group

    @property
    def uses_encoder(self) -> bool:
        return self.fit.word_vectors == "encoder"


_PAPER = WalkRecipe(
    graph=DigraphOptions(clean=False, min_count=5),
    network=WalkNetworkOptions(
        max_length=20,
        simplices=(1, 2, 3, 4),
        neighbours=45,
        label_counts=False,
        ngrams=False,
        width=300,
        hidden=300,
        pooling="last",
        dropout=0.2,
    ),
    fit=WalkFitOptions(
        patience=10,
        epochs=50,
        least_steps=1,
        batch_size=64,
        learning_rate=0.005,
        # The paper says Adam. These are what the authors' code and its logs show.
        optimiser="adamax",
        schedule="halving",
        averaging=0,
        start_scale=1,
        edge_min_count=1,
        word_dropout=0,
        # The authors' graph holds the test texts, so they never meet an unseen edge. We do.
        edge_dropout=0.2,
    ),
)

WALK_PRESETS: dict[str, WalkRecipe] = {"pathwalk": WalkRecipe(), "pathwalk-paper": _PAPER}
