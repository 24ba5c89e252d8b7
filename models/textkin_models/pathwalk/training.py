"""Fits a PathWalk, an epoch at a time, and keeps the weights that did best on the dev texts."""

from __future__ import annotations

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from textkin_models.device import flushing_denormals
from textkin_models.evaluation.multilabel import decide, micro_f1
from textkin_models.optimisation import margin_loss, require_finite
from textkin_models.pathwalk.batch import Batch, Embeddings, Lookup
from textkin_models.pathwalk.counts import LabelCounts
from textkin_models.pathwalk.grams import train_grams
from textkin_models.pathwalk.network import PathWalk
from textkin_models.pathwalk.paths import UNKNOWN, Paths
from textkin_models.pathwalk.sampling import Sampler
from textkin_models.pathwalk.scoring import scorer_of
from textkin_models.pathwalk.stepping import Masks, Optimiser, learning_rate
from textkin_schema.arrays import Floats, Ints
from textkin_schema.progress import report_progress

if TYPE_CHECKING:
    from textkin_schema.options.pathwalk import WalkNetworkOptions, WalkRecipe

logger = logging.getLogger("textkin.models")

Arrays = dict[str, NDArray[Any]]

# Texts are sorted by length within this many batches, which saves padding and keeps them mixed.
_BATCHES_PER_POOL = 16
_AVERAGINGS_PER_EPOCH = 16
#: The dev texts can double or halve the two weights of a blend this many times.
_DOUBLINGS = np.array(list(product(np.arange(-2.5, 1.6, 0.5), repeat=2)))
# A model's real thresholds are tuned later. These only have to be fair to every epoch.
_LOGIT_THRESHOLDS = np.linspace(-2, 3, 11)


@dataclass(frozen=True)
class LabelledPaths:
    """Texts as paths, and the classes that they belong to."""

    paths: Paths
    classes: NDArray[np.bool_]  # [texts, classes]


@dataclass(frozen=True)
class Lexicon:
    """The words and edges that get embeddings of their own."""

    words: int
    #: The keys are in rising order.
    edge_keys: Ints
    #: The embeddings start from these vectors, of about unit variance: [words, width].
    word_vectors: Floats | None = None


class WalkTrainer:
    """Trains one network. No global random state is read or changed."""

    def __init__(
        self,
        lexicon: Lexicon,
        sampler: Sampler,
        train: LabelledPaths,
        recipe: WalkRecipe,
        seed: int,
        device: torch.device,
        multi_label: bool = False,
    ) -> None:
        self._lexicon, self._sampler, self._options = lexicon, sampler, recipe.fit
        self._seed, self._multi_label = seed, multi_label
        self._train, self._counts = train, None
        if recipe.network.label_counts:
            kinds = recipe.network.text_edges, recipe.network.ngrams
            self._counts = LabelCounts.of(train.paths, train.classes, *kinds)
        self._usual_blend = self._blend = _usual_blend(recipe.network, train, multi_label)
        start, width = torch.Generator().manual_seed(seed), recipe.network.width
        self.network = PathWalk(train.classes.shape[1], recipe.network, start).to(device)
        words, edges = (
            torch.randn(rows, width, generator=start)
            for rows in (lexicon.words, 1 + len(lexicon.edge_keys))
        )
        if lexicon.word_vectors is not None:
            words = torch.tensor(lexicon.word_vectors, dtype=torch.float32)
        words, edges = (table.mul_(recipe.fit.start_scale).to(device) for table in (words, edges))
        self._equations = self.network.equations()
        self._tables = Embeddings(words, edges, lexicon.edge_keys, self._equations.ops)
        self._weights = {**dict(self.network.named_parameters()), "words": words, "edges": edges}
        self._optimiser = Optimiser(self._weights, recipe.fit)
        self._masks = Masks(recipe.network.dropout, seed, device)
        averaged = self._weights if recipe.fit.averaging else {}
        self._average = {name: weight.detach().clone() for name, weight in averaged.items()}
        #: A merit says how well an epoch's weights did on the dev texts.
        self.merits: list[float] = []
        self.best: Arrays = {}

    @flushing_denormals()
    def run_epoch(self, dev: LabelledPaths | None, title: str) -> None:
        """Train for one epoch, after which `state` is ready. With no `dev`, the last is best."""
        epoch = self.epoch
        random = np.random.default_rng([self._seed, epoch])
        batches = self.batches(random)
        every = math.ceil(len(batches) / _AVERAGINGS_PER_EPOCH)
        stage = f"{title}, epoch {epoch + 1}"
        for done, texts in enumerate(batches):
            report_progress(stage, done, len(batches))
            self.step(texts, random, epoch + done / len(batches))
            if self._average and (len(batches) - 1 - done) % every == 0:
                self._update_average(epoch + (done + 1) / len(batches), every / len(batches))
        self.merits.append(self._judge(dev, stage) if dev else epoch)
        logger.debug("%s: %.4f on the dev texts", stage, self.merits[-1])
        if not self.stale:
            self.best = self.arrays()

    @property
    def finished(self) -> bool:
        return self.epoch >= self._options.epochs or self.stale >= (self._options.patience or 1)

    @property
    def epoch(self) -> int:
        """Return the number of epochs that are done."""
        return len(self.merits)

    @property
    def stale(self) -> int:
        """Return the number of epochs since the best one. The earliest wins a tie."""
        return len(self.merits) - 1 - int(np.argmax(self.merits)) if self.merits else 0

    def batches(self, random: np.random.Generator) -> list[Ints]:
        lengths = self._train.paths.lengths
        size, batches = self._options.batch_size, list[Ints]()
        while len(batches) < self._options.least_steps:
            order = random.permutation(len(lengths))
            for start in range(0, len(order), size * _BATCHES_PER_POOL):
                pool = order[start : start + size * _BATCHES_PER_POOL]
                pool = pool[np.argsort(lengths[pool], kind="stable")]
                batches += np.array_split(pool, math.ceil(len(pool) / size))
        return [batches[number] for number in random.permutation(len(batches))]

    def step(self, texts: Ints, random: np.random.Generator, epochs: float = 0) -> None:
        """Learn from one batch. The `epochs` that are done decide the learning rate."""
        paths, classes = self._train.paths.take(texts), self._train.classes[texts]
        network, options = self.network, self._options
        salt = int(random.integers(2**62))
        neighbours = self._sampler.sample(paths, network.options.neighbours, salt)
        # Passing some words and edges off as unseen is what trains the vectors for unseen ones.
        unseen = random.random(len(paths.words)) < options.word_dropout
        batch = Batch(Paths(np.where(unseen, UNKNOWN, paths.words), paths.lengths), neighbours)
        hidden = np.flatnonzero(random.random(len(batch.edge_keys)) < options.edge_dropout)
        lookup = Lookup(self._tables, batch.edge_keys, batch.paths.words, hidden)
        letters = network.options.ngrams
        leanings = self._counts.leanings(paths, classes, letters) if self._counts else None
        drop = partial(self._masks.drop, random=random)
        logits = batch.logits(self._equations, lookup, leanings, drop)
        loss = self._loss(logits, classes)
        require_finite(loss)
        leaves = self._weights | {"words": lookup.words, "edges": lookup.own}
        found = torch.autograd.grad(loss, list(leaves.values()), materialize_grads=True)
        indices = self._tables.ops.indices
        rows = {"words": indices(lookup.word_rows), "edges": indices(lookup.edge_rows)}
        gradients = dict(zip(leaves, found, strict=True))
        self._optimiser.step(gradients, rows, learning_rate(options, epochs))

    def arrays(self) -> Arrays:
        """Return the model as it stands.

        Words and edges that no step has reached count as unseen.
        """
        arrays = _to_arrays(self._average or self._weights)
        words, edges = (
            self._optimiser.squares[table].any(dim=1).cpu().numpy() for table in ("words", "edges")
        )
        if self._lexicon.word_vectors is None:
            arrays["words"][~words] = arrays["words"][UNKNOWN]
        arrays |= self._fixed
        edges[UNKNOWN] = True
        keys = self._lexicon.edge_keys[edges[1:]]
        return arrays | {"edges": arrays["edges"][edges], "edge_keys": keys, "blend": self._blend}

    def state(self) -> Arrays:
        """Return all that the later epochs and the result depend on, once an epoch is done."""
        steps = np.array([self._optimiser.steps])
        changed = [name for name in self.best if self.stale and name not in self._fixed]
        best = {f"best/{name}": self.best[name] for name in changed}
        counts = {"merits": np.array(self.merits), "steps": steps, "blend": self._blend}
        return _to_arrays(self._tensors()) | counts | best

    @torch.no_grad()
    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.tensor(state[name]))
        self._optimiser.steps = int(state["steps"][0])
        self.merits, self._blend = state["merits"].tolist(), state["blend"]
        best = {name[5:]: array for name, array in state.items() if name.startswith("best/")}
        self.best = best | self._fixed if best else self.arrays()

    @cached_property
    def _fixed(self) -> Arrays:
        """Return the parts of the model that no epoch changes."""
        arrays, train = self._counts.to_arrays() if self._counts else {}, self._train
        if self.network.options.ngrams:
            arrays |= train_grams(train.paths, train.classes, self._seed).to_arrays()
        return arrays

    def _tensors(self) -> dict[str, Tensor]:
        groups = {"weight": self._weights, "average": self._average}
        groups |= {"mean": self._optimiser.means, "square": self._optimiser.squares}
        return {f"{g}/{name}": t for g, group in groups.items() for name, t in group.items()}

    @torch.no_grad()
    def _update_average(self, epochs: float, since_last: float) -> None:
        """Update the moving average, with Adam's bias correction so that it forgets its start."""
        kept = self._options.averaging
        share = min(1, (1 - kept**since_last) / (1 - kept**epochs))
        for name, average in self._average.items():
            average.lerp_(self._weights[name], share)

    def _loss(self, logits: Tensor, classes: NDArray[np.bool_]) -> Tensor:
        targets = torch.as_tensor(classes, dtype=logits.dtype, device=logits.device)
        if self._multi_label:
            return margin_loss(logits, targets).mean()
        return torch.nn.functional.cross_entropy(logits, targets)

    def _judge(self, dev: LabelledPaths, stage: str) -> float:
        """Settle the blend, and return the epoch's merit, which is at most 1.

        A network alone is judged by accuracy or micro-F1. A blend's answers change too little from
        epoch to epoch for that, so it is judged by its loss.
        """
        scorer = scorer_of(self.arrays(), self.network.options, self._sampler, self._tables.ops)
        parts = scorer.parts(dev.paths, lambda: report_progress(stage, 1, 1))
        if self._fixed:
            blends = (self._usual_blend * 2**_DOUBLINGS).astype(np.float32)
            losses = np.array([self._loss(torch.tensor(parts @ b), dev.classes) for b in blends])
            # The penalty keeps a few dev texts from taking the blend far from the usual one.
            best = np.argmin(losses * len(parts) + (_DOUBLINGS**2).sum(axis=1))
            self._blend = blends[best]
            return round(math.exp(-losses[best]), 3)
        logits, cuts = parts[:, :, 0], _LOGIT_THRESHOLDS if self._multi_label else [None]
        reached = max(micro_f1(decide(logits, cut, True), dev.classes) for cut in cuts)
        answers = logits.argmax(axis=1)
        if reached < 1 and (answers == answers[0]).all():
            # A new network may give every text the commonest class. That must not use up its
            # patience, so such an epoch ranks above the ones before it and below any real one.
            return -1 / (self.epoch + 1)
        return reached


def _usual_blend(options: WalkNetworkOptions, train: LabelledPaths, multi_label: bool) -> Floats:
    """Return the weights of the network and of the linear model that suit most sets."""
    if not options.ngrams:
        return np.array([1, 0.2], np.float32)
    # A margin must be stretched further to win against more classes.
    stretch = 2 if multi_label else 1.4 * math.log(max(2, train.classes.shape[1]))
    return np.array([0.5, stretch], np.float32)


def _to_arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}
