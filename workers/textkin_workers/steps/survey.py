"""A project's texts as points, for the jobs that look at them all, such as `suggest`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textkin_graphstore.connection import Store
from textkin_models.advice.communities import dense
from textkin_models.hin.novelty import NoveltyDetector, blended
from textkin_models.text.copies import near_copies
from textkin_schema.arrays import Floats, Ints, Labelled
from textkin_schema.corpus import Corpus
from textkin_schema.errors import InputError
from textkin_schema.jobs import Job, Outcome
from textkin_schema.options.hgat import GraphOptions
from textkin_workers.corpus import corpus_for
from textkin_workers.encoding import planned_encoder
from textkin_workers.hgat.building import stored_hin
from textkin_workers.hgat.graph import StoredHin
from textkin_workers.methods import METHODS

#: The most unlabelled texts that are looked at.
SAMPLE = 10_000

# This graph serves the methods whose own does not say which texts are alike.
_PLAIN_GRAPH = GraphOptions(topics=0, words=False, entities=("none",))


def build_graph(store: Store, job: Job, payload: bytes) -> Outcome:
    survey_project(store, job)
    return Outcome()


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
    #: These texts are in the sample whatever their hashes, unless they are labelled.
    wanted: Sequence[int] = ()

    @cached_property
    def unlabelled(self) -> Ints:
        return np.setdiff1d(np.arange(len(self.graph.nodes.digests)), self.labelled.nodes)

    @cached_property
    def sample(self) -> Ints:
        """Return a fair sample of the unlabelled nodes, which are in the order of their hashes."""
        wanted = np.intersect1d(self.bodies(self.wanted), self.unlabelled)
        return np.union1d(self.unlabelled[:SAMPLE], wanted)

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
        features = dense(blended(self.graph, np.append(self.sample, self.labelled.nodes[:SAMPLE])))
        return features[: len(self.sample)], features[len(self.sample) :]

    @cached_property
    def novelty(self) -> Floats | None:
        """Return the sample's novelty, or None if too few texts are labelled to judge by."""
        detector = NoveltyDetector(self.graph, self.graph.analyser.centre, self.labelled)
        labelled = self.corpus.bodies(self.uids(self.labelled.nodes))
        detector.judge_by_labelled(near_copies(list(labelled)))
        return detector.novelty(self.graph, self.sample)

    @cached_property
    def labelled(self) -> Labelled:
        names = sorted({name for labels in self.corpus.labels.values() for name in labels})
        column = {name: place for place, name in enumerate(names)}
        nodes, rows = np.unique(self.bodies(self.corpus.labels), return_inverse=True)
        classes = np.zeros((len(nodes), len(names)), bool)
        for row, labels in zip(rows, self.corpus.labels.values(), strict=True):
            classes[row, [column[name] for name in labels]] = True
        return Labelled(nodes, classes)
