"""Fits an HGAT to a few labels, and then to its own surest answers."""

from __future__ import annotations

import copy
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from textkin_models.device import flushing_denormals
from textkin_models.hgat.blocks import Block, Inputs, Neighbourhood
from textkin_models.hgat.network import Hgat
from textkin_models.hgat.scoring import Scorer
from textkin_models.hgat.sizing import steps_for, weight_decay_for
from textkin_models.hgat.text_sums import TextSums
from textkin_models.optimisation import Adam, margin_loss, require_finite
from textkin_schema.arrays import Floats, Hin, Ints, Labelled
from textkin_schema.progress import report_progress

if TYPE_CHECKING:
    from textkin_schema.options.hgat import HgatRecipe

logger = logging.getLogger("textkin.models")

# Each round of self-training trusts this much more of every predicted class.
_SHARE_PER_ROUND = 0.2
_PSEUDO_LABELS_PER_CLASS = 300
# Pseudo-labels are smoothed this many times as much as answers.
_PSEUDO_LABEL_SMOOTHING = 1.25
_LABELS_PER_NAME = 3
# Self-training drifts away from small and hard classes, so the rounds' weights are averaged.
_NEWEST_ROUND = 0.5

# Scoring the dev texts costs about half as much as a step.
_STEPS_PER_LOOK = 5
_LOSS_LEFT_WHEN_LEARNT = 0.25
_MOST_DEV_TEXTS_AT_ONCE = 2000
_ALL_SIMILAR = Neighbourhood()


@dataclass(frozen=True)
class _Targets:
    nodes: Ints
    classes: Floats  # [texts, classes], from 0 to 1
    weights: Floats

    def __len__(self) -> int:
        return len(self.nodes)

    def __add__(self, other: _Targets) -> _Targets:
        return _Targets(*map(np.concatenate, zip(astuple(self), astuple(other), strict=True)))

    def take(self, rows: Ints) -> _Targets:
        return _Targets(self.nodes[rows], self.classes[rows], self.weights[rows])


@dataclass(frozen=True)
class _Batch:
    inputs: Inputs | TextSums
    blocks: list[Block]
    targets: Tensor  # [texts, classes]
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
        similar: Neighbourhood = _ALL_SIMILAR,
        run: int = 0,
    ) -> None:
        """All runs of a seed start from the same weights, and differ in their later draws."""
        self._graph, self._labelled, self._options = graph, labelled, (options := recipe.fit)
        self._random = np.random.default_rng([seed, run] if run else seed)
        start, classes = torch.Generator().manual_seed(seed), labelled.classes.shape[1]
        self.network = Hgat(graph.node_types, classes, recipe.network, start, multi_label, similar)
        #: The share of an answer that is to come from the similar texts' answers.
        self.smoothing = similar.smoothing if options.smoothing is None else options.smoothing
        self._steps, self._batch_size = (
            options.steps or steps_for(classes, multi_label),
            options.batch_size,
        )
        if (decay := options.weight_decay) is None:
            decay = weight_decay_for(len(labelled), classes, multi_label)
        weights, spared = dict(self.network.to(device).named_parameters()), []
        if multi_label and options.loss == "cross-entropy":
            # Most classes are absent from a text. The bias says so, and leaves the weights free.
            shares = (labelled.classes.sum(axis=0) + 0.5) / (len(labelled) + 1)
            spared.append(bias := weights.pop(f"bias{recipe.network.layers}"))
            bias.data[:classes] = torch.from_numpy(shares).logit()
        self._optimiser = Adam([(weights.values(), decay), (spared, 0.0)], options.learning_rate)

    @flushing_denormals()
    def fit(
        self,
        unlabelled: Ints,
        stage: str = "Training",
        dev: Labelled | None = None,
        is_typical: Callable[[Labelled], NDArray[np.bool_]] | None = None,
        names: Labelled | None = None,
    ) -> Hgat:
        """Train on the labels. Self-training draws its pseudo-labels from `unlabelled`.

        With `dev`, each stretch of training stops early, and goes back to its best step.
        `is_typical` says which pseudo-labels to keep. `names` are the classes' names, as texts.
        """
        options, labelled = self._options, self._labelled
        rounds = options.self_training_rounds if len(unlabelled) else 0
        total = self._steps + rounds * options.self_training_steps
        steps_done = count(1)
        best = None
        if dev:
            best = BestStep(self.network, self._graph, dev, options.patience, self.smoothing)

        def descend(targets: _Targets, steps: int) -> None:
            def should_stop(step: int, loss: float) -> bool:
                report_progress(stage, next(steps_done), total)
                return bool(best and best.should_stop(step, steps, loss))

            self._descend(targets, steps, should_stop)
            if best:
                best.restore()

        given = self._targets(labelled, 1)
        if names:
            given += self._targets(names, _LABELS_PER_NAME)
        descend(given, self._steps)
        average = copy.deepcopy(self.network.state_dict())
        for done in range(rounds):
            pseudo = self._pseudo_labels(unlabelled, (done + 1) * _SHARE_PER_ROUND, is_typical)
            descend(given + pseudo, options.self_training_steps)
            for name, values in self.network.state_dict().items():
                average[name].lerp_(values, _NEWEST_ROUND if options.balance else 1)
        self.network.load_state_dict(average)
        self.network.absorb_whitening()
        return self.network

    @property
    def _balanced(self) -> bool:
        return self._options.balance and not self.network.multi_label

    def _targets(self, texts: Labelled, labels_each: float) -> _Targets:
        """Weigh each text as so many labelled texts of its class."""
        sizes = np.maximum(self._labelled.classes.sum(axis=0), 1)
        weights = texts.classes @ (1 / sizes) if self._balanced else np.ones(len(texts))
        return _Targets(texts.nodes, texts.classes.astype(np.float32), labels_each * weights)

    def _pseudo_labels(
        self,
        unlabelled: Ints,
        share: float,
        is_typical: Callable[[Labelled], NDArray[np.bool_]] | None,
    ) -> _Targets:
        smoothing = min(_PSEUDO_LABEL_SMOOTHING * self.smoothing, 1)
        scores = Scorer(self.network, self._graph, smoothing).stored(unlabelled)
        best, sureness = scores.argmax(1), scores.max(1)
        picks = []
        for predicted in range(scores.shape[1]):
            members = np.flatnonzero(best == predicted)
            surest = members[np.argsort(-sureness[members], kind="stable")]
            surest = np.sort(surest[: math.ceil(share * len(members))])
            picks.append(self._random.permutation(surest)[:_PSEUDO_LABELS_PER_CLASS])
        picked = np.concatenate(picks)
        pseudo = Labelled(unlabelled[picked], best[picked, None] == np.arange(scores.shape[1]))
        pseudo = pseudo.take(is_typical(pseudo)) if is_typical else pseudo
        # Together the pseudo-labels weigh no more than the real labels.
        targets = self._targets(pseudo, min(1, len(self._labelled) / max(len(pseudo), 1)))
        if self.network.multi_label:
            # A text's second label is often under any threshold, and must not be learnt as absent.
            return replace(targets, classes=scores[picked])
        if self._balanced and len(pseudo):
            # Only a class with more than the usual pseudo-labels may outweigh its own labels.
            counts = pseudo.classes.sum(axis=0)
            most = pseudo.classes @ (1 / np.clip(counts, 1, counts.mean().clip(1)))
            return replace(targets, weights=np.minimum(targets.weights, most))
        return targets

    def _descend(
        self,
        texts: _Targets,
        steps: int,
        should_stop: Callable[[int, float], bool],
    ) -> None:
        """Take the steps. Texts that are too many for one batch are sampled afresh each time."""
        whole, done = None, 0
        while done < steps:
            size = min(len(texts), self._batch_size or len(texts))
            try:
                if size == len(texts):
                    whole = whole or self._batch(texts)
                    loss = self._step(whole)
                else:
                    # Each step takes enough minibatches that training passes over the texts once.
                    for _ in range(math.ceil(len(texts) / (size * self._steps))):
                        drawn = self._random.choice(len(texts), size, replace=False)
                        loss = self._step(self._batch(texts.take(drawn)))
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
                whole, self._batch_size = None, size // 2
                logger.info("Out of GPU memory: now training on %d texts at a time.", size // 2)
                continue
            done += 1
            if should_stop(done, loss):
                return

    def _batch(self, texts: _Targets) -> _Batch:
        ops = self.network.backend
        return _Batch(
            *self.network.neighbourhood(self._graph, texts.nodes),
            ops.floats(texts.classes),
            ops.floats(texts.weights / texts.weights.sum()),
        )

    def _step(self, batch: _Batch) -> float:
        logits = self.network(batch.inputs, batch.blocks, self._random)
        real = slice(self.network.classes)
        if self.network.multi_label and self._options.loss == "margin":
            losses = margin_loss(logits[:, real], batch.targets)
        elif self.network.multi_label:
            each = binary_cross_entropy_with_logits(
                logits[:, real], batch.targets, reduction="none"
            )
            losses = each.sum(1)
        else:
            # Eq. 12. The orphan classes take part in the softmax, and are nobody's target.
            losses = -(batch.targets * logits.log_softmax(1)[:, real]).sum(1)
        loss = losses @ batch.weights
        require_finite(loss)
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        self._optimiser.step()
        return loss.item()


def averaged(networks: Sequence[Hgat]) -> Hgat:
    """Give the first network the mean weights of all, which must have had the same start."""
    weights = [network.state_dict() for network in networks]
    means = {name: torch.stack([own[name] for own in weights]).mean(0) for name in weights[0]}
    networks[0].load_state_dict(means)
    return networks[0]


class BestStep:
    """Keeps the weights that score dev texts best.

    The measure is the squared error of the scores. On a few dozen texts accuracy moves in jumps,
    and cross-entropy turns up long before the answers get worse. On a hard task the error favours a
    network that is unsure of everything, so steps count only once the labels have been learnt.
    """

    def __init__(
        self, network: Hgat, graph: Hin, dev: Labelled, patience: int, smoothing: float
    ) -> None:
        self._network, self._graph, self._dev = network, graph, dev
        self._patience, self._smoothing = patience, smoothing
        self._error, self._step = np.inf, 0
        self._first_loss, self._learnt = 0.0, False
        self._weights = copy.deepcopy(network.state_dict())

    def should_stop(self, step: int, last: int, loss: float) -> bool:
        self._first_loss = self._first_loss or loss
        self._learnt |= loss < _LOSS_LEFT_WHEN_LEARNT * self._first_loss
        if step < last and (step % _STEPS_PER_LOOK or not self._learnt):
            return False
        error = np.square(self.dev_scores() - self._dev.classes).sum()
        if error < self._error:
            self._error, self._step = error, step
            self._weights = copy.deepcopy(self._network.state_dict())
        return step - self._step >= self._patience

    def dev_scores(self) -> Floats:
        network = self._network
        if self._smoothing or len(self._dev) > _MOST_DEV_TEXTS_AT_ONCE:
            return Scorer(network, self._graph, self._smoothing).stored(self._dev.nodes)
        # A scorer would make the embedding of every text of the dev texts' topics.
        with network.backend.inference():
            return network.backend.to_numpy(network.scores(network(*self._neighbourhood)))

    @cached_property
    def _neighbourhood(self) -> tuple[Inputs | TextSums, list[Block]]:
        return self._network.neighbourhood(self._graph, self._dev.nodes)

    def restore(self) -> None:
        self._network.load_state_dict(self._weights)
        self._step = 0
