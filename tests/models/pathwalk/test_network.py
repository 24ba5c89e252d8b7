"""The fast network against a plain transcription of Eq. 2-5."""

import numpy as np
import pytest
import torch

from benchmarks.pathwalk_plain import Padded, PlainPathWalk
from tests.models.pathwalk.walks import fetch_from, plain_recipe, random_corpus
from textkin_models.backends.interface import no_dropout
from textkin_models.backends.on_numpy import NUMPY
from textkin_models.pathwalk.batch import Batch, Embeddings, Lookup
from textkin_models.pathwalk.counts import LabelCounts
from textkin_models.pathwalk.network import PathWalk
from textkin_models.pathwalk.paths import Paths
from textkin_models.pathwalk.sampling import Sampler
from textkin_models.pathwalk.scoring import ScoringLimits, WalkScorer, scorer_of

CORPUS = random_corpus(0)
# Word 25 has no edge at all, and many of these edges are in no stored text.
TEXTS = [[3], [25], [25, 4], *CORPUS[:6], *random_corpus(1, texts=6)]
CLASSES = np.eye(3, dtype=bool)[np.arange(len(CORPUS)) % 3]
VARIANTS = [
    {"pooling": "last", "label_counts": False},
    {"pooling": "max", "label_counts": False, "text_edges": False},
    {"pooling": "max"},
]


class Setup:
    def __init__(self, simplices=(1, 2, 3, 4), **changes):
        self.options, random = plain_recipe(dropout=0, **changes).network, torch.Generator()
        self.network = PathWalk(3, self.options, random.manual_seed(0))
        # Larger than a fresh network's weights, so that attention is far from even.
        for parameter in self.network.parameters():
            parameter.data = torch.randn(parameter.shape, generator=random) / 3
        keys = np.unique(Paths.of(CORPUS).edges())[::2]
        tables = (torch.randn(rows, 16, generator=random) for rows in (26, 1 + len(keys)))
        self.tables, self.sampler = (
            Embeddings(*tables, keys, self.network.equations().ops),
            Sampler(fetch_from(CORPUS), simplices),
        )
        self.counts = None
        if self.options.label_counts:
            self.counts = LabelCounts.of(Paths.of(CORPUS), CLASSES)

    def scorer(self, limits=None):
        blend, network = np.array([1, 0]), self.network.equations()
        return WalkScorer(network, self.tables, self.counts, blend, self.sampler, limits)

    def arrays(self):
        tensors = self.network.state_dict() | {
            "words": self.tables.words,
            "edges": self.tables.edges,
        }
        return {name: value.numpy() for name, value in tensors.items()}

    def on_numpy(self):
        arrays = self.arrays() | {"edge_keys": self.tables.edge_keys, "blend": np.array([1, 0])}
        arrays |= self.counts.to_arrays() if self.counts else {}
        return scorer_of(arrays, self.options, self.sampler, NUMPY)

    def plain(self, paths, neighbours):
        plain = PlainPathWalk(self.arrays(), self.options)
        rows = {key: row for row, key in enumerate(self.tables.edge_keys.tolist(), 1)}
        batch = Padded.of(paths, neighbours, 3, rows)
        if not self.counts:
            return plain, plain(batch)
        counted = torch.tensor(self.counts.leanings(paths)).split(paths.lengths.tolist())
        counted = torch.nn.utils.rnn.pad_sequence(counted, batch_first=True)
        return plain, plain(batch, self.network.leaning(counted.flatten(2)).detach())


@pytest.mark.parametrize("variant", VARIANTS)
def test_training_gives_the_plain_logits_and_gradients(variant):
    setup, paths = Setup(**variant), Paths.of(TEXTS)
    neighbours = setup.sampler.sample(paths, 3)
    assert set(neighbours.simplices) == {1, 2, 3, 4}
    plain, expected = setup.plain(paths, neighbours)
    batch, network = Batch(paths, neighbours), setup.network
    lookup = Lookup(setup.tables, batch.edge_keys, paths.words)
    leanings = setup.counts and setup.counts.leanings(paths)
    logits = batch.logits(network.equations(), lookup, leanings, no_dropout)
    torch.testing.assert_close(logits, expected, atol=1e-5, rtol=1e-5)

    logits.square().sum().backward()
    expected.square().sum().backward()
    for ours, theirs in [
        (lookup.words.grad, plain.x.weight.grad[lookup.word_rows]),
        (lookup.own.grad, plain.e.weight.grad[lookup.edge_rows]),
        (network.placeholder.grad, plain.placeholder.grad),
        (network.attention.weight.grad, plain.w_1.weight.grad),
        (network.arrival.weight.grad, plain.w_o.weight.grad[:, 32:]),
    ]:
        assert theirs.abs().max() > 1e-3
        torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("simplices", [(1, 2, 3, 4), (1,), (3,), ()])
@pytest.mark.parametrize("variant", VARIANTS)
def test_inference_gives_the_plain_logits(variant, simplices):
    setup, paths = Setup(simplices, **variant), Paths.of(TEXTS)
    expected = setup.plain(paths, setup.sampler.sample(paths, 3))[1].detach()
    for scorer in (setup.scorer(), setup.on_numpy()):
        np.testing.assert_allclose(scorer.logits(paths), expected, atol=1e-5)


def test_an_answer_depends_on_neither_its_batch_nor_what_is_remembered():
    alone = [Setup().scorer().logits(Paths.of([text]))[0] for text in TEXTS[:8]]
    tight = ScoringLimits(positions_per_batch=30, values_per_cpu_piece=100, values_remembered=1000)
    together = Setup().scorer(tight).logits(Paths.of(CORPUS + TEXTS))
    np.testing.assert_allclose(together[len(CORPUS) :][:8], alone, atol=1e-5)


def test_a_counted_text_leans_as_if_it_had_not_been_counted():
    counts = LabelCounts.of(Paths.of(CORPUS), CLASSES)
    for left_out in range(5):
        others = np.arange(len(CORPUS)) != left_out
        without = LabelCounts.of(Paths.of(CORPUS).take(np.flatnonzero(others)), CLASSES[others])
        without = LabelCounts(without.keys, without.classes, without.texts, counts.totals)
        text = Paths.of([CORPUS[left_out]])
        own = counts.leanings(text, CLASSES[[left_out]])
        np.testing.assert_allclose(own, without.leanings(text), atol=1e-6)


def test_copies_of_a_text_are_counted_once():
    once = LabelCounts.of(Paths.of(CORPUS), CLASSES)
    twice = LabelCounts.of(Paths.of([*CORPUS, *CORPUS]), np.vstack([CLASSES, CLASSES]))
    np.testing.assert_equal(twice.to_arrays(), once.to_arrays())


def test_words_and_edges_lean_towards_their_class_and_unseen_ones_nowhere():
    counts = LabelCounts.of(Paths.of([[1, 2], [2, 1]]), np.eye(2, dtype=bool))
    leanings = counts.leanings(Paths.of([[2, 1, 9]]))
    np.testing.assert_allclose(leanings[0, 1], np.log([2 / 3, 4 / 3]), atol=1e-6)
    leanings[0, 1] = 0
    assert not leanings.any()
