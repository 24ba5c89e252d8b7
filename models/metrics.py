"""Accuracy and its kin, with 95% intervals."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
from scipy.stats import binomtest

from textkin.schema.arrays import Floats
from textkin.schema.reports import ClassFigures, Confusion, Estimate, Evaluation

#: Texts by their label and the predicted one, which is None for an abstention.
Outcomes = Mapping[tuple[str, str | None], int]

_RESAMPLES = 1000
_CONFUSIONS = 10


def evaluate(outcomes: Outcomes) -> Evaluation:
    """An abstention counts as wrong. Macro-F1 is the mean over the labels that texts have."""
    pairs = sorted(outcomes, key=str)
    names = sorted({label for label, _ in pairs})
    counts = np.array([outcomes[pair] for pair in pairs])
    labelled = np.array([[label == name for name in names] for label, _ in pairs], float)
    predicted = np.array([[guess == name for name in names] for _, guess in pairs], float)

    def f1(weights: Floats) -> Floats:
        """NaN for a class that a resample has missed."""
        support, hits = weights @ labelled, weights @ (labelled * predicted)
        scores: Floats = 2 * hits / np.where(support > 0, support + weights @ predicted, np.nan)
        return scores

    total = int(counts.sum())
    resamples = np.random.default_rng(0).multinomial(total, counts / total, _RESAMPLES)
    low, high = np.percentile(np.nanmean(f1(resamples.astype(float)), axis=1), [2.5, 97.5])
    hits, support, guesses = counts @ (labelled * predicted), counts @ labelled, counts @ predicted
    class_f1 = f1(counts.astype(float))
    mistakes = Counter({pair: outcomes[pair] for pair in pairs if pair[0] != pair[1]})
    return Evaluation(
        texts=total,
        accuracy=share(hits.sum(), total),
        macro_f1=Estimate(value=class_f1.mean(), low=low, high=high),
        classes=[
            ClassFigures(
                label=name,
                texts=support[i],
                precision=share(hits[i], guesses[i]),
                recall=share(hits[i], support[i]),
                f1=class_f1[i],
            )
            for i, name in enumerate(names)
        ],
        confusions=[
            Confusion(label=label, predicted=guess, texts=texts)
            for (label, guess), texts in mistakes.most_common(_CONFUSIONS)
        ],
    )


def share(hits: float, trials: float) -> Estimate:
    """With Wilson's interval, which stays honest for few trials."""
    if not trials:
        return Estimate(value=0, low=0, high=1)
    low, high = binomtest(int(hits), int(trials)).proportion_ci(method="wilson")
    return Estimate(value=hits / trials, low=low, high=high)
