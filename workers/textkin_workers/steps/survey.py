"""A project's texts as points, for the jobs that look at them all: `suggest` and `audit`."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import Listing
from textkin_graphstore.work.parts import step_results
from textkin_models.hin.analyser import unit_rows
from textkin_models.hin.novelty import blended
from textkin_schema.arrays import Floats, Ints, Labelled
from textkin_schema.errors import InputError
from textkin_schema.jobs import Job
from textkin_schema.options.hgat import GraphOptions, HgatRecipe
from textkin_schema.payloads import ENCODER
from textkin_workers.hgat.build import graph_for
from textkin_workers.hgat.graph import StoredHin

#: The most unlabelled texts that are looked at.
SAMPLE = 10_000

_TF_IDF_WIDTH = 128
# For the methods whose own graph does not say which texts are alike.
_PLAIN_GRAPH = GraphOptions(topics=0, words=False, entities=("none",))


class Survey:
    """Its nodes are those of distinct bodies, in the graph that training would use."""

    def __init__(self, store: Store, job: Job, listing: Listing) -> None:
        if not len(listing.uids):
            raise InputError(f"Project {job.project!r} has no texts. Ingest some.")
        recipe, options, ref = job.options.train.recipe, _PLAIN_GRAPH, None
        if isinstance(recipe, HgatRecipe) and not recipe.graph.as_paper:
            options, ref = recipe.graph, ENCODER.load(next(step_results(store, job.id, "plan")))
        self.graph = StoredHin(store, job.project, graph_for(store, job, options, listing, ref))
        self.labelled = self._labelled(listing)
        #: In the order of their hashes, so the first are a fair sample.
        self.unlabelled = np.setdiff1d(
            np.arange(len(self.graph.nodes.digests)), self.labelled.nodes
        )
        self.sample = self.unlabelled[:SAMPLE]

    def uids(self, nodes: Ints) -> list[int]:
        return list(self.graph.nodes.uids[nodes].tolist())

    def bodies(self, uids: Iterable[int]) -> Ints:
        nodes = self.graph.nodes
        return nodes.original_of[nodes.numbers(np.fromiter(uids, np.int64))]

    def scaled_up(self, sampled: int) -> int:
        return round(sampled * len(self.unlabelled) / len(self.sample))

    @cached_property
    def points(self) -> tuple[Floats, Floats]:
        """Of the sample and of the labelled texts, dense and at unit length."""
        features = blended(self.graph, np.append(self.sample, self.labelled.nodes[:SAMPLE]))
        if not isinstance(features, np.ndarray):
            from sklearn.utils.extmath import randomized_svd

            if min(features.shape) > _TF_IDF_WIDTH:
                left, lengths, _ = randomized_svd(features, _TF_IDF_WIDTH, random_state=0)
                features = unit_rows(left * lengths)
            else:
                features = features.toarray()
        return features[: len(self.sample)], features[len(self.sample) :]

    def _labelled(self, listing: Listing) -> Labelled:
        names = sorted({name for labels in listing.labels.values() for name in labels})
        column = {name: place for place, name in enumerate(names)}
        nodes, rows = np.unique(self.bodies(listing.labels), return_inverse=True)
        classes = np.zeros((len(nodes), len(names)), bool)
        for row, labels in zip(rows, listing.labels.values(), strict=True):
            classes[row, [column[name] for name in labels]] = True
        return Labelled(nodes, classes)
