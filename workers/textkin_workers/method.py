"""Defines what the steps of a job need of a method, whose graph is in Neo4j."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

from textkin_graphstore.connection import Store
from textkin_models.labels import Prompt
from textkin_models.learner import Learner, Trained
from textkin_schema.corpus import Corpus
from textkin_schema.jobs import Job
from textkin_schema.options.hgat import GraphOptions
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.records.queries import Neighborhood
from textkin_schema.records.reports import GraphInfo, ModelInfo

R = TypeVar("R")


class Method(ABC, Generic[R]):
    """One network with all its presets, whose recipes are of type R.

    A method imports torch only when it is asked to work, since every step imports this interface.
    """

    def plan(
        self, store: Store, job: Job, recipe: R, corpus: Corpus, classes: int
    ) -> EncoderRef | None:
        """Refuse a training that cannot succeed, and pin any encoder that labels do not choose."""
        return None

    @abstractmethod
    def build_graph(
        self, store: Store, job: Job, recipe: R, corpus: Corpus, prompts: Sequence[Prompt]
    ) -> Learner:
        """Build the corpus's graph or reuse it, hold it for the job, and return a learner on it."""

    def build_graph_with(
        self,
        store: Store,
        job: Job,
        recipe: R,
        corpus: Corpus,
        prompts: Sequence[Prompt],
        ref: EncoderRef,
    ) -> Learner:
        """Do as `build_graph` does, with a tuned encoder. Only a recipe that tunes needs this."""
        raise NotImplementedError

    @abstractmethod
    def load(
        self,
        store: Store,
        project: str,
        info: ModelInfo,
        recipe: R,
        arrays: Mapping[str, NDArray[Any]],
    ) -> Trained: ...

    @abstractmethod
    def erase(self, store: Store, project: str, graph: GraphInfo, texts: Mapping[int, str]) -> None:
        """Take texts, given as bodies by uid, out of the graph's arrays and counts.

        Some may not be in the graph. Their nodes are still there, and a call can be repeated.
        """

    def neighbors(
        self, store: Store, project: str, info: ModelInfo, recipe: R, text: str
    ) -> Neighborhood | None:
        """Return the neighbours of a text's words, if the method has such."""
        return None

    def similarity_graph(self, recipe: R) -> GraphOptions | None:
        """Return the options of the method's graph, if it says which texts are alike."""
        return None
