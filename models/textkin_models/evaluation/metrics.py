"""Computes accuracy, F1 and coverage, with 95% intervals."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_schema.arrays import Floats, Ints
from textkin_schema.records.reports import (
    ClassFigures,
    Confusion,
    CoveragePoint,
    Estimate,
    Evaluation,
    MultiLabelFigures,
)

Labels = tuple[str, ...]
#: This counts texts by their sorted true and predicted labels. An abstention predicts none.
Outcomes = Mapping[tuple[Labels, Labels], int]

_ROUNDS, _RESAMPLES_PER_ROUND = 10, 100

_COVERAGES = np.linspace(1, 0.1, 10)
_BINS = 15


def count_outcomes(
    classes: NDArray[np.bool_], chosen: NDArray[np.bool_], names: Sequence[str]
) -> Outcomes:
    rows = zip(classes, chosen, strict=True)
    return Counter((tuple(compress(names, a)), tuple(compress(names, b))) for a, b in rows)


def evaluate(outcomes: Outcomes, multi_label: bool = False) -> Evaluation:
    """A text is right if all its labels are. Macro figures cover the labels that texts have."""
    pairs = sorted(outcomes)
    names = sorted({name for labels, _ in pairs for name in labels})
    counts = np.array([outcomes[pair] for pair in pairs])
    labelled = _indicator((labels for labels, _ in pairs), names)
    predicted = _indicator((guesses for _, guesses in pairs), names)
    right = labelled.multiply(predicted)
    # These counts include predicted labels that no text has.
    guessed = np.array([len(guesses) for _, guesses in pairs])

    def f1(weights: Ints) -> Floats:
        """Return macro- and micro-F1: [2, samples]. A resample may have missed a class."""
        hits, support, guesses = weights @ right, weights @ labelled, weights @ predicted
        macro = np.nanmean(2 * hits / np.where(support > 0, support + guesses, np.nan), axis=1)
        return np.array([macro, 2 * hits.sum(axis=1) / (support.sum(axis=1) + weights @ guessed)])

    total, random = int(counts.sum()), np.random.default_rng(0)
    draws = (
        random.multinomial(total, counts / total, _RESAMPLES_PER_ROUND) for _ in range(_ROUNDS)
    )
    bounds = np.percentile(np.hstack([f1(weights) for weights in draws]), [2.5, 97.5], axis=1)
    macro_f1, micro_f1 = (
        Estimate(value=value, low=low, high=high)
        for value, low, high in zip(f1(counts[None])[:, 0], *bounds, strict=True)
    )
    hits, support, guesses = counts @ right, counts @ labelled, counts @ predicted
    classes = [
        ClassFigures(
            label=name,
            texts=support[i],
            precision=share(hits[i], guesses[i]),
            recall=share(hits[i], support[i]),
            f1=2 * hits[i] / (support[i] + guesses[i]),
        )
        for i, name in enumerate(names)
    ]
    several = MultiLabelFigures(
        micro_precision=hits.sum() / max(counts @ guessed, 1),
        micro_recall=hits.sum() / support.sum(),
        micro_f1=micro_f1,
        macro_precision=np.mean([figures.precision.value for figures in classes]),
        macro_recall=np.mean([figures.recall.value for figures in classes]),
        empty=counts @ (guessed == 0) / total,
    )
    return Evaluation(
        texts=total,
        accuracy=share(sum(outcomes[pair] for pair in pairs if pair[0] == pair[1]), total),
        macro_f1=macro_f1,
        classes=classes,
        confusions=_confusions({pair: outcomes[pair] for pair in pairs}),
        multi_label=several if multi_label else None,
    )


def share(hits: float, trials: float) -> Estimate:
    """Return a proportion with Wilson's interval, which holds for few trials too."""
    # scipy.stats is slow to import, and a training with no evaluation never needs it.
    from scipy.stats import binomtest

    if not trials:
        return Estimate(value=0, low=0, high=1)
    low, high = binomtest(int(hits), int(trials)).proportion_ci(method="wilson")
    return Estimate(value=hits / trials, low=low, high=high)


def _indicator(rows: Iterable[Labels], names: Sequence[str]) -> csr_array:
    column = {name: place for place, name in enumerate(names)}
    known = [[column[name] for name in row if name in column] for row in rows]
    columns = np.array([place for row in known for place in row], np.int64)
    starts = np.cumsum([0, *map(len, known)])
    return csr_array((np.ones(len(columns)), columns, starts), (len(known), len(names)))


def _confusions(outcomes: Outcomes) -> list[Confusion]:
    """Pair each missed label with each label that was wrongly given in its place."""
    mistakes: Counter[tuple[str, str | None]] = Counter()
    for (labels, guesses), texts in outcomes.items():
        wrong: list[str | None] = [guess for guess in guesses if guess not in labels]
        for label in labels:
            if label not in guesses:
                mistakes.update({(label, guess): texts for guess in wrong or [None]})
    return [
        Confusion(label=label, predicted=guess, texts=texts)
        for (label, guess), texts in mistakes.most_common()
    ]


def add_coverage(
    figures: Evaluation, scores: Floats, right: NDArray[np.bool_], threshold: float | None = None
) -> None:
    """Add the coverage curve to the figures. The arrays have an entry for each label given."""
    if not len(scores):
        return
    thresholds = np.unique(np.quantile(scores, 1 - _COVERAGES, method="lower"))
    figures.coverage = [_point(scores, right, threshold) for threshold in thresholds]
    figures.at_line = None if threshold is None else _point(scores, right, threshold)
    figures.calibration_error = calibration_error(scores, right)


def calibration_error(scores: Floats, right: NDArray[np.bool_]) -> float:
    """Return the expected calibration error of Naeini et al. (2015), over bins of equal width."""
    bins = np.minimum((scores * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, scores - right)).sum() / len(scores))


def _point(scores: Floats, right: NDArray[np.bool_], threshold: float) -> CoveragePoint:
    kept = scores >= threshold
    return CoveragePoint(
        min_score=threshold, coverage=kept.mean(), accuracy=share(right[kept].sum(), kept.sum())
    )
