"""Estimates the chance that a text fits no label, from labelled and unlabelled texts alone.

No labelled text is junk. So wherever unlabelled texts are denser than labelled ones, the excess is
junk. This is positive-unlabelled learning, with the logistic form of Ward et al. (2009).
"""

import numpy as np
from scipy.special import expit, ndtri

from textkin_models.evaluation.logits import logits_of
from textkin_models.evaluation.posterior import NEAR_CERTAIN, Posterior, fit_posterior
from textkin_schema.arrays import Floats
from textkin_schema.examples import Scored
from textkin_schema.options.abstain import NO_KNOWN_WORD

#: These are the weights on a constant, on novelty and on doubt, before any text has been seen.
PRIOR = Posterior(np.array([-4.0, 1.5, 0.3]), np.diag(np.square([1.0, 0.3, 0.25])))

_USUAL_LOGIT = 2


def novelty_of(scored: Scored) -> Floats:
    """Return the novelty. Where a method has none, a text is usual unless no word is known."""
    if scored.novelty is not None:
        return scored.novelty
    return np.where(scored.flags.get(NO_KNOWN_WORD, np.zeros(len(scored.scores), bool)), 1, 0.5)


def signs_of_junk(scores: Floats, novelty: Floats) -> Floats:
    """Return a constant, the novelty in standard deviations, and the doubt: [texts, 3]."""
    far = ndtri(np.clip(novelty, 0.01, 1 - NEAR_CERTAIN))
    doubt = _USUAL_LOGIT - logits_of(scores.max(axis=1), True)
    return np.column_stack([np.ones(len(far)), far, doubt])


def chance_of_fitting(signs: Floats, weights: Floats) -> Floats:
    chances: Floats = expit(-signs @ weights)
    return chances


def fit_junk(labelled: Floats, weights: Floats, unlabelled: Floats, repeats: int) -> Posterior:
    """Fit the weights to the signs of held-out texts and of others, each seen `repeats` times."""
    signs = np.vstack([labelled, unlabelled])
    counts = np.append(weights, np.full(len(unlabelled), 1 / repeats))
    is_unlabelled = np.arange(len(signs)) >= len(labelled)

    def chances(values: Floats) -> Floats:
        found: Floats = expit(values[-1] + np.logaddexp(0, signs @ values[:-1]))
        return found

    odds = np.log(counts[is_unlabelled].sum() / weights.sum())
    spreads = np.append(np.sqrt(PRIOR.covariance.diagonal()), 1)
    found = fit_posterior(chances, is_unlabelled, counts, [*PRIOR.mean, odds], spreads)
    return Posterior(found.mean[:-1], found.covariance[:-1, :-1])
