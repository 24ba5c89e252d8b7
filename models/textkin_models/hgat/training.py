"""Fits an HGAT to a few labels, and then to its own surest answers."""

from __future__ import annotations

import copy
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from textkin_models.device import flushing_denormals
from textkin_models.evaluation.multilabel import decide
from textkin_models.hgat.blocks import Block, Inputs, block_for, inputs_for
from textkin_models.hgat.network import Hgat
from textkin_models.hgat.scoring import Scorer
from textkin_models.optimisation import margin_loss, require_finite
from textkin_schema.arrays import Floats, Hin, Ints, Labelled
from textkin_schema.progress import report_progress

if TYPE_CHECKING:
    from textkin_schema.options.hgat import FitOptions, HgatRecipe

logger = logging.getLogger("textkin.models")

# Each round of self-training trusts this much more of every predicted class.
_SHARE_PER_ROUND = 0.2
_PSEUDO_LABELS_PER_CLASS = 300
_PSEUDO_LABEL_SMOOTHING = 0.5
# Self-training drifts away from small and hard classes, so the rounds' weights are averaged.
_NEWEST_ROUND = 0.5

# Scoring the dev texts costs about half as much as a step.
_STEPS_PER_LOOK = 5
_LOSS_LEFT_WHEN_LEARNT = 0.25


@dataclass(frozen=True)
class _Batch:
    inputs: Inputs
    first: Block
    second: Block
    targets: Tensor  # [texts, classes], 0 or 1
    weights: Tensor  # [texts], summing to 1


class Trainer:
    """Trains one network. No global random state is read or changed."""

    def __init__(
        self,
        graph: Hin,
        labelled: Labelled,
        recipe: HgatRecipe,
        seed: int,
        device: torch.device,
        multi_label: bool = False,
    ) -> None:
        self._graph, self._labelled, self._options = graph, labelled, recipe.fit
        self._random = np.random.default_rng(seed)
        start = torch.Generator().manual_seed(seed)
        classes = labelled.classes.shape[1]
        self.network = Hgat(graph.node_types, classes, recipe.network, start, multi_label)
        self.network.to(device)
        decay = self._options.weight_decay
        self._optimiser = torch.optim.Adam(
            self.network.parameters(),
            self._options.learning_rate,
            weight_decay=1 / len(labelled) if decay is None else decay,
            fused=True,
        )
        self._batch_size = self._options.batch_size

    @flushing_denormals()
    def fit(
        self,
        unlabelled: Ints,
        stage: str = "Training",
        dev: Labelled | None = None,
        is_typical: Callable[[Labelled], NDArray[np.bool_]] | None = None,
    ) -> Hgat:
        """Train on the labels. Self-training draws its pseudo-labels from `unlabelled`.

        With `dev`, each stretch of training stops early, and goes back to its best step.
        `is_typical` says which pseudo-labels to keep.
        """
        options, labelled = self._options, self._labelled
        rounds = options.self_training_rounds if len(unlabelled) else 0
        total = options.steps + rounds * options.self_training_steps
        steps_done = count(1)
        best = BestStep(self.network, self._graph, dev, options) if dev else None

        def descend(texts: Labelled, weights: Floats, steps: int) -> None:
            def should_stop(step: int, loss: float) -> bool:
                report_progress(stage, next(steps_done), total)
                return bool(best and best.should_stop(step, steps, loss))

            self._descend(texts, weights, steps, should_stop)
            if best:
                best.restore()

        balanced = options.balance and not self.network.multi_label
        sizes = np.maximum(labelled.classes.sum(axis=0), 1)
        weights = labelled.classes @ (1 / sizes) if balanced else np.ones(len(labelled))
        descend(labelled, weights, options.steps)
        average = copy.deepcopy(self.network.state_dict())
        for done in range(rounds):
            pseudo = self._pseudo_labels(unlabelled, (done + 1) * _SHARE_PER_ROUND)
            pseudo = pseudo.take(is_typical(pseudo)) if is_typical else pseudo
            # Together the pseudo-labels weigh no more than the real labels.
            theirs = np.full(len(pseudo), min(1, len(labelled) / max(len(pseudo), 1)))
            if balanced and len(pseudo):
                # Only a class with more than the usual pseudo-labels may outweigh its own labels.
                counts = pseudo.classes.sum(axis=0)
                most = 1 / np.clip(counts, 1, counts.mean().clip(1))
                theirs = np.minimum(theirs * (pseudo.classes @ (1 / sizes)), pseudo.classes @ most)
            both = Labelled(
                np.concatenate([labelled.nodes, pseudo.nodes]),
                np.concatenate([labelled.classes, pseudo.classes]),
            )
            descend(both, np.append(weights, theirs), options.self_training_steps)
            for name, values in self.network.state_dict().items():
                average[name].lerp_(values, _NEWEST_ROUND if balanced else 1)
        self.network.load_state_dict(average)
        return self.network

    def _pseudo_labels(self, unlabelled: Ints, share: float) -> Labelled:
        scorer = Scorer(self.network, self._graph, _PSEUDO_LABEL_SMOOTHING)
        scores = scorer.stored(unlabelled)
        best, sureness = scores.argmax(1), scores.max(1)
        picks = []
        for predicted in range(scores.shape[1]):
            members = np.flatnonzero(best == predicted)
            surest = members[np.argsort(-sureness[members], kind="stable")]
            surest = np.sort(surest[: math.ceil(share * len(members))])
            picks.append(self._random.permutation(surest)[:_PSEUDO_LABELS_PER_CLASS])
        picked = np.concatenate(picks)
        threshold = None
        if self.network.multi_label:
            # Above this threshold, labelled texts get as many labels as they really have.
            known = scorer.stored(self._labelled.nodes)
            threshold = np.quantile(known, 1 - self._labelled.classes.mean(), keepdims=True)
        return Labelled(unlabelled[picked], decide(scores[picked], threshold, at_least_one=True))

    def _descend(
        self,
        texts: Labelled,
        weights: Floats,
        steps: int,
        should_stop: Callable[[int, float], bool],
    ) -> None:
        """Take the steps. Texts that are too many for one batch are sampled afresh each time."""
        whole, done = None, 0
        while done < steps:
            size = min(len(texts), self._batch_size or len(texts))
            try:
                if size == len(texts):
                    whole = whole or self._batch(texts, weights)
                    loss = self._step(whole)
                else:
                    # Each step takes enough minibatches that training passes over the texts once.
                    for _ in range(math.ceil(len(texts) / (size * self._options.steps))):
                        drawn = self._random.choice(len(texts), size, replace=False)
                        loss = self._step(self._batch(texts.take(drawn), weights[drawn]))
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
                whole, self._batch_size = None, size // 2
                logger.info("Out of GPU memory: now training on %d texts at a time.", size // 2)
                continue
            done += 1
            if should_stop(done, loss):
                return

    def _batch(self, texts: Labelled, weights: Floats) -> _Batch:
        ops, self_channel = self.network.backend, self.network.options.weigh_types
        self._graph.expand(np.unique(texts.nodes), 2)
        second = block_for(self._graph, texts.nodes, self_channel, ops)
        first = block_for(self._graph, second.nodes, self_channel, ops)
        return _Batch(
            inputs_for(self._graph, first.nodes, ops),
            first,
            second,
            ops.floats(texts.classes),
            ops.floats(weights / weights.sum()),
        )

    def _step(self, batch: _Batch) -> float:
        logits = self.network(batch.inputs, batch.first, batch.second, self._random)
        real = slice(self.network.classes)
        if self.network.multi_label:
            losses = margin_loss(logits[:, real], batch.targets)
        else:
            # Eq. 12. The orphan classes take part in the softmax, and are nobody's target.
            losses = -(batch.targets * logits.log_softmax(1)[:, real]).sum(1)
        loss = losses @ batch.weights
        require_finite(loss)
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        self._optimiser.step()
        return loss.item()


class BestStep:
    """Keeps the weights that score dev texts best.

    The measure is the squared error of the scores. On a few dozen texts accuracy moves in jumps,
    and cross-entropy turns up long before the answers get worse. On a hard task the error favours a
    network that is unsure of everything, so steps count only once the labels have been learnt.
    """

    def __init__(self, network: Hgat, graph: Hin, dev: Labelled, options: FitOptions) -> None:
        self._network, self._graph, self._dev, self._options = network, graph, dev, options
        self._error, self._step = np.inf, 0
        self._first_loss, self._learnt = 0.0, False
        self._weights = copy.deepcopy(network.state_dict())

    def should_stop(self, step: int, last: int, loss: float) -> bool:
        self._first_loss = self._first_loss or loss
        self._learnt |= loss < _LOSS_LEFT_WHEN_LEARNT * self._first_loss
        if step < last and (step % _STEPS_PER_LOOK or not self._learnt):
            return False
        scores = Scorer(self._network, self._graph, self._options.smoothing).stored(self._dev.nodes)
        error = np.square(scores - self._dev.classes).sum()
        if error < self._error:
            self._error, self._step = error, step
            self._weights = copy.deepcopy(self._network.state_dict())
        return step - self._step >= self._options.patience

    def restore(self) -> None:
        self._network.load_state_dict(self._weights)
        self._step = 0
