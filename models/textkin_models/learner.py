"""Defines what shared code needs of a method: a learner on one graph, and its models."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from textkin_models.evaluation.baseline import Regression
from textkin_models.labels import Prompt
from textkin_models.resources import Resources
from textkin_schema.arrays import Floats
from textkin_schema.corpus import Corpus
from textkin_schema.examples import Examples, Scored, Text
from textkin_schema.options.training import TrainOptions
from textkin_schema.records.explanation import Evidence, LabelledText
from textkin_schema.records.reports import GraphInfo

#: Given the scores of a text and its variants, this says how far each lowers the answer's.
EffectsOf = Callable[[Floats], Floats]


#: An explanation shows this many labelled texts.
LABELLED_SHOWN = 5


class Inquiry(NamedTuple):
    """What a method is told in order to explain one label of one text."""

    text: Text
    #: The label is its place among the `names` of the classes.
    label: int
    names: Sequence[str]
    effects_of: EffectsOf
    #: These have been measured, by taking each word out of the text.
    word_effects: Mapping[str, float]
    #: The text was answered under these `answer` options of the recipe.
    options: Any


class Reasons(NamedTuple):
    """A method's part of an `Explanation`."""

    evidence: list[Evidence]
    cypher: str | None
    type_attention: Mapping[str, float] = {}
    nearest_labelled: Sequence[LabelledText] = ()
    tokens: Sequence[str] = ()
    alike: Sequence[LabelledText] = ()
    expansion: str | None = None


class Trained(Protocol):
    """A trained network with its graph. Its scores are not yet calibrated."""

    def score(
        self, texts: Sequence[Text], options: Any, stored: bool = False, edited: Text | None = None
    ) -> Scored:
        """Score one or more texts under the recipe's `answer` options.

        `stored` says that the project holds the texts, so that their vectors are worth keeping.
        `edited` is the text that they are all variants of.
        """

    def explain(self, inquiry: Inquiry) -> Reasons:
        """Give the evidence for a text's answer."""

    def embed(self, texts: Sequence[Text]) -> Floats:
        """Return what the network has learnt to make of stored texts: [texts, width]."""

    def features(self, texts: Sequence[Text], stored: bool = False) -> Floats | None:
        """Return the texts' centred encoder vectors, if the graph has such: [texts, width]."""

    def warm_ups(self) -> list[Callable[[], object]]:
        """List short tasks that fetch and compute what later answers would otherwise wait for."""

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return all that is needed, beside the graph, to load the model again."""


class EncodesAhead(Protocol):
    """A model whose encoder can read the next texts while another thread has it score some."""

    def encode_ahead(self, texts: Sequence[Text], stored: bool) -> None: ...


class Learner(Protocol):
    """Trains any number of networks on one graph: a model, and one for each fold."""

    @property
    def graph(self) -> GraphInfo: ...

    @property
    def warnings(self) -> list[str]: ...

    def fit(self, train: Examples, dev: Examples | None, multi_label: bool, title: str) -> Trained:
        """Train a network, and report its progress under `title`.

        `dev` comes only with a recipe that stops early. Its texts need not be in the graph.
        """

    def baseline_vectors(self, texts: Sequence[Text]) -> Floats | None:
        """Return the encoder's vectors for the baseline, if the method has encoded the texts."""


class LinksColumns(Protocol):
    """The learner of a recipe that has `linked_columns`."""

    def blanked(self, lacking: Mapping[str, Sequence[Text]]) -> Learner:
        """Return a learner for which the texts under each column have no value in it."""


class Blends(Protocol):
    """A model of a recipe that `blends`."""

    def blend_in(self, regression: Regression, share: float) -> None:
        """Take this share of every answer's logits from the regression."""


def learner_in_memory(
    corpus: Corpus, options: TrainOptions, resources: Resources, prompts: Sequence[Prompt] = ()
) -> Learner:
    """Build a method's graph in arrays. Each method's package has a `learner` module for this."""
    method = import_module(f"textkin_models.{options.recipe.family}.learner")
    learner: Learner = method.learner_in_memory(corpus, options, resources, prompts)
    return learner
