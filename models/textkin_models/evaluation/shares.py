"""Corrects scores for the classes' shares of the unlabelled texts."""

from typing import NamedTuple

import numpy as np

from textkin_models.evaluation.logits import as_scores, logits_of
from textkin_schema.arrays import Floats, Ints

FEWEST_SAMPLED = 100

# Later rounds add little where the shares differ, and amplify a model's bias where they do not.
_ROUNDS = 3
# A few unlabelled texts say little, so each class starts with this many at its labelled share.
_PRIOR_TEXTS_PER_CLASS = 10
_LARGEST_CORRECTION = 10
# With even classes of this many labels each, the estimated log ratios varied by up to this much.
_MANY_LABELS, _VARIANCE_OF_BIAS = 40, 0.1
# A balanced loss takes about this much of the labelled shares out of the logits.
_PRIOR_LOST = 0.5
# A class keeps at least this part of the texts that its estimated share entitles it to.
_KEPT_OF_SHARE = 0.8


class Correction(NamedTuple):
    """The classes' estimated shares, and the offsets on the logits that follow from them."""

    shares: Floats
    offsets: Floats
    #: A labelled text of each class stands for this many unlabelled ones, relative to the others.
    weights: Floats


def correct_shares(unlabelled: Floats, sizes: Ints) -> Correction:
    """Estimate the correction from these texts' scores. `sizes` counts each class's labels."""
    logits = logits_of(unlabelled, False)
    ratios = _share_ratios(logits + _PRIOR_LOST * np.log(sizes), sizes)
    offsets = np.log(ratios)
    # Half the labels give about twice the variance, and a weak class then looks like a rare one.
    bias = _VARIANCE_OF_BIAS * max(1, float(np.mean(_MANY_LABELS / sizes)))
    offsets *= 1 - bias / max(offsets.var(), bias)
    shares = sizes * ratios / (sizes @ ratios)
    return Correction(shares, _sparing_rare_classes(logits, offsets, shares), np.exp(offsets))


def _share_ratios(logits: Floats, sizes: Ints) -> Floats:
    """Return each class's share of these texts, over its share of the labels.

    This is the expectation-maximisation of Saerens, Latinne and Decaestecker (2002), cut short.
    """
    learnt = sizes / sizes.sum()
    prior, ratios = _PRIOR_TEXTS_PER_CLASS * len(learnt), np.ones(len(learnt))
    for _ in range(_ROUNDS):
        found = as_scores(logits + np.log(ratios), False).sum(axis=0)
        ratios = (found / learnt + prior) / (len(logits) + prior)
        ratios = ratios.clip(1 / _LARGEST_CORRECTION, _LARGEST_CORRECTION)
    return ratios


def _sparing_rare_classes(logits: Floats, offsets: Floats, shares: Floats) -> Floats:
    """Raise the offset of a class that would be given to far fewer texts than it has.

    The likeliest class is seldom a rare one, so the plain correction gives such a class up.
    """
    spared = offsets.copy()
    for column in np.argsort(-shares, kind="stable"):
        rivals = np.delete(logits + spared, column, axis=1).max(axis=1)
        needed = np.quantile(rivals - logits[:, column], _KEPT_OF_SHARE * shares[column])
        spared[column] = np.clip(needed, offsets[column], offsets.max())
    return spared
