"""PathWalk as a method: it reads a text with the simplices that Cypher finds for it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textkin_graphstore.blobs import read_arrays
from textkin_graphstore.connection import Store
from textkin_graphstore.graph import digraph
from textkin_graphstore.graph.graphs import graph_uid
from textkin_graphstore.model import checkpoints
from textkin_models.cleaning.cleaner import Cleaner
from textkin_models.labels import Prompt
from textkin_models.learner import Learner, Trained
from textkin_models.pathwalk.digraph import SAMPLE, units_of, walk_tokens
from textkin_models.resources import Resources
from textkin_schema.corpus import Corpus
from textkin_schema.errors import InputError
from textkin_schema.jobs import Job
from textkin_schema.options.pathwalk import WalkRecipe
from textkin_schema.options.training import NO_ENCODER
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.records.queries import Neighborhood
from textkin_schema.records.reports import GraphInfo, ModelInfo
from textkin_workers.encoding import pin_encoder, resources_for
from textkin_workers.method import Method
from textkin_workers.pathwalk.graph import open_digraph, write_digraph
from textkin_workers.pathwalk.neighbors import find_neighbors

logger = logging.getLogger("textkin.workers")


class PathWalkMethod(Method[WalkRecipe]):
    """The presets `pathwalk` and `pathwalk-paper`."""

    def build_graph(
        self,
        store: Store,
        job: Job,
        recipe: WalkRecipe,
        corpus: Corpus,
        prompts: Sequence[Prompt],
    ) -> Learner:
        from textkin_models.pathwalk.learner import WalkLearner, require_words

        checkpoints.prune_checkpoints(store, job.project)
        ref = _encoder_for_words(store, job, recipe, corpus)
        # A model's fingerprint takes in its graph, and through this tag its encoder too.
        info = write_digraph(store, job, recipe.graph, corpus, ref.identity if ref else "")
        require_words(info, recipe)
        graph = open_digraph(store, job.project, info, recipe.network)
        resources = resources_for(store, job.project, ref)
        seed = job.options.train.seed
        return WalkLearner(graph, corpus, recipe, seed, resources, _StoredCheckpoints(store, job))

    def load(
        self,
        store: Store,
        project: str,
        info: ModelInfo,
        recipe: WalkRecipe,
        arrays: Mapping[str, NDArray[Any]],
    ) -> Trained:
        from textkin_models.pathwalk.model import TrainedWalk

        graph = open_digraph(store, project, info.graph, recipe.network)
        several, backend = info.thresholds is not None, Resources(store.settings).backend
        return TrainedWalk(graph, recipe.network, arrays, several, backend, trims=True)

    def neighbors(
        self, store: Store, project: str, info: ModelInfo, recipe: WalkRecipe, text: str
    ) -> Neighborhood:
        return find_neighbors(store, project, info, recipe, text)

    def erase(self, store: Store, project: str, graph: GraphInfo, texts: Mapping[int, str]) -> None:
        """Lower the counts that these texts added to. Words and edges that only they had go."""
        arrays = read_arrays(store, graph_uid(graph.id), "nodes")
        members, read = arrays["uids"], Cleaner.of(arrays).read
        tokens, units = digraph.read_tokens(store, graph.id), units_of(graph)
        erased = np.intersect1d(members, np.array(list(texts), np.int64)).tolist()
        paths = {text: tokens.path(walk_tokens(read(texts[text]), units)) for text in erased}
        digraph.erase_paths(store, graph.id, tokens, paths)


@dataclass(frozen=True)
class _StoredCheckpoints:
    store: Store
    job: Job

    def take(self, key: str) -> dict[str, NDArray[Any]] | None:
        return checkpoints.take_checkpoint(self.store, self.job.project, self.job.id, key)

    def save(self, key: str, epoch: int, state: Mapping[str, NDArray[Any]]) -> None:
        checkpoints.save_checkpoint(self.store, self.job.project, self.job.id, key, epoch, state)


def _encoder_for_words(
    store: Store, job: Job, recipe: WalkRecipe, corpus: Corpus
) -> EncoderRef | None:
    """Return the encoder that word vectors are to start from, if any."""
    name = job.options.train.encoder
    if not recipe.uses_encoder:
        if name not in (None, NO_ENCODER):
            logger.warning("PathWalk uses the encoder only with --set word_vectors=encoder.")
        return None
    if name == NO_ENCODER:
        raise InputError("word_vectors=encoder needs an encoder. Pass --encoder auto, or name one.")
    if job.options.encoder:
        return job.options.encoder
    from textkin_models.text.language import default_encoder

    name = name or default_encoder(list(corpus.bodies(corpus.sample(SAMPLE))))
    return pin_encoder(store, job.project, name)
