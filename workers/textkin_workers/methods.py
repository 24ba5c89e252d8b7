"""What training and classifying need of a method. Presets of one network are a family."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple, Protocol, cast

from numpy.typing import NDArray

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import Listing
from textkin_schema.arrays import Floats
from textkin_schema.examples import Examples, Scored, Text
from textkin_schema.jobs import Job
from textkin_schema.options.groups import AnswerOptions
from textkin_schema.options.training import Recipe
from textkin_schema.records.explanation import Evidence, LabelledText
from textkin_schema.records.reports import GraphInfo, ModelInfo

# By name, so that a process imports only the network that it uses.
_MODULES = {"hgat": "hgat.method", "pathwalk": "pathwalk.method"}


#: Given the scores of a text and then of some variants of it: how far each lowers the answer's.
EffectsOf = Callable[[Floats], Floats]


class Reasons(NamedTuple):
    """A family's part of an `Explanation`."""

    evidence: list[Evidence]
    cypher: str
    type_attention: Mapping[str, float] = {}
    nearest_labelled: Sequence[LabelledText] = ()
    tokens: Sequence[str] = ()


class Trained(Protocol):
    def score(self, texts: Sequence[Text], options: AnswerOptions, stored: bool = False) -> Scored:
        """There is at least one text. `stored` says that the project holds them all."""

    def explain(self, text: Text, effects_of: EffectsOf, names: Sequence[str]) -> Reasons:
        """`names` are those of the classes."""

    def embed(self, texts: Sequence[Text]) -> Floats:
        """[texts, width]: what the network has learnt to make of stored texts."""

    def warm_up(self) -> Iterator[None]:
        """Fetch and compute, in short steps, what later answers would otherwise wait for."""

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """All that `Family.load` needs beside the graph."""


class Learner(Protocol):
    """Trains any number of networks on one graph: a model, and one for each fold."""

    @property
    def graph(self) -> GraphInfo: ...

    @property
    def warnings(self) -> list[str]: ...

    def fit(self, train: Examples, dev: Examples | None, multi_label: bool, title: str) -> Trained:
        """`dev` comes only with a recipe that stops early, and is None if no text can be spared.

        Its texts need not be in the graph. `title` is for progress.
        """

    def baseline_vectors(self, texts: Sequence[Text]) -> Floats | None:
        """For encoder + logistic regression, if the texts have been through an encoder."""


class Family(Protocol):
    """A module with these functions."""

    def learner(
        self, store: Store, job: Job, listing: Listing, prompts: Sequence[str | None]
    ) -> Learner:
        """Build the graph of the listed texts, or reuse it, and hold it for the job.

        `prompts` says in words what each class is, if it starts from its name.
        """

    def load(
        self, store: Store, project: str, info: ModelInfo, arrays: Mapping[str, NDArray[Any]]
    ) -> Trained: ...

    def erase(self, store: Store, project: str, graph: GraphInfo, texts: Mapping[int, str]) -> None:
        """Take texts, given as bodies by uid, out of the graph's arrays and counts.

        Some may not be in the graph. Their nodes are still there, and a call can be repeated.
        """


def family_of(holder: Recipe | GraphInfo) -> Family:
    return cast(Family, import_module(f"textkin_workers.{_MODULES[holder.family]}"))
