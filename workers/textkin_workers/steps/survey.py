"""A project's texts as points, for the jobs that look at them all: `suggest` and `audit`."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textkin_graphstore.connection import Store
from textkin_models.hin.novelty import blended
from textkin_models.normalisation import unit_rows
from textkin_schema.arrays import Floats, Ints, Labelled
from textkin_schema.corpus import Corpus
from textkin_schema.errors import InputError
from textkin_schema.jobs import Job
from textkin_schema.options.hgat import GraphOptions
from textkin_workers.corpus import corpus_for
from textkin_workers.encoding import planned_encoder
from textkin_workers.hgat.graph import StoredHin, stored_hin
from textkin_workers.methods import METHODS

#: The most unlabelled texts that are looked at.
SAMPLE = 10_000

_TF_IDF_WIDTH = 128
# This graph serves the methods whose own does not say which texts are alike.
_PLAIN_GRAPH = GraphOptions(topics=0, words=False, entities=("none",))


def survey_project(store: Store, job: Job) -> "Survey":
    """Build the graph that training would use, if it says which texts are alike, or a plain one."""
    recipe = job.options.train.recipe
    own = METHODS[recipe.family].similarity_graph(recipe)
    plain = _PLAIN_GRAPH.model_copy(update={"clean": recipe.graph.clean})
    options, ref = (own, planned_encoder(store, job)) if own else (plain, None)
    corpus = corpus_for(store, job, options.link)
    if not len(corpus.uids):
        raise InputError(f"Project {job.project!r} has no texts. Ingest some.")
    return Survey(stored_hin(store, job, options, corpus, ref), corpus)


@dataclass
class Survey:
    """A project's distinct bodies, as nodes of a graph."""

    graph: StoredHin
    corpus: Corpus

    @cached_property
    def unlabelled(self) -> Ints:
        return np.setdiff1d(np.arange(len(self.graph.nodes.digests)), self.labelled.nodes)

    @property
    def sample(self) -> Ints:
        """Return a fair sample of the unlabelled nodes, which are in the order of their hashes."""
        return self.unlabelled[:SAMPLE]

    def uids(self, nodes: Ints) -> list[int]:
        return list(self.graph.nodes.uids[nodes].tolist())

    def bodies(self, uids: Iterable[int]) -> Ints:
        nodes = self.graph.nodes
        return nodes.original_of[nodes.numbers(np.fromiter(uids, np.int64))]

    def scaled_up(self, sampled: int) -> int:
        return round(sampled * len(self.unlabelled) / len(self.sample))

    @cached_property
    def points(self) -> tuple[Floats, Floats]:
        """Return dense unit vectors of the sample and of the labelled texts."""
        features = blended(self.graph, np.append(self.sample, self.labelled.nodes[:SAMPLE]))
        if not isinstance(features, np.ndarray):
            from sklearn.utils.extmath import randomized_svd

            if min(features.shape) > _TF_IDF_WIDTH:
                left, lengths, _ = randomized_svd(features, _TF_IDF_WIDTH, random_state=0)
                features = unit_rows(left * lengths)
            else:
                features = features.toarray()
        return features[: len(self.sample)], features[len(self.sample) :]

    @cached_property
    def labelled(self) -> Labelled:
        names = sorted({name for labels in self.corpus.labels.values() for name in labels})
        column = {name: place for place, name in enumerate(names)}
        nodes, rows = np.unique(self.bodies(self.corpus.labels), return_inverse=True)
        classes = np.zeros((len(nodes), len(names)), bool)
        for row, labels in zip(rows, self.corpus.labels.values(), strict=True):
            classes[row, [column[name] for name in labels]] = True
        return Labelled(nodes, classes)
