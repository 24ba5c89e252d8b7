"""Computes accuracy, F1 and coverage, with 95% intervals."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, zip_longest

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
_STAND_INS = 3
_Z = 1.959963984540054


def each_outcome(
    classes: NDArray[np.bool_], chosen: NDArray[np.bool_], names: Sequence[str]
) -> list[tuple[Labels, Labels]]:
    rows = zip(classes, chosen, strict=True)
    return [(tuple(compress(names, a)), tuple(compress(names, b))) for a, b in rows]


def count_outcomes(
    classes: NDArray[np.bool_], chosen: NDArray[np.bool_], names: Sequence[str]
) -> Outcomes:
    return Counter(each_outcome(classes, chosen, names))


def evaluate(
    outcomes: Outcomes,
    multi_label: bool = False,
    weights: Mapping[str, float] | None = None,
    design_effect: float = 1,
) -> Evaluation:
    """A text is right if all its labels are. Macro figures cover the labels that texts have.

    `weights` says how much a text of each label counts. Labels that only it has are listed too.
    Where texts are not independent, `design_effect` multiplies the variances.
    """
    pairs = sorted(outcomes)
    names = sorted({name for labels, _ in pairs for name in labels}.union(weights or ()))
    counts = np.array([outcomes[pair] for pair in pairs])
    weight = np.array([weights[labels[0]] if weights else 1.0 for labels, _ in pairs])
    labelled = _indicator((labels for labels, _ in pairs), names)
    predicted = _indicator((guesses for _, guesses in pairs), names)
    right = labelled.multiply(predicted)
    # These counts include predicted labels that no text has.
    guessed = np.array([len(guesses) for _, guesses in pairs])
    texts = counts @ labelled
    unscored = np.mean(texts == 0)

    def f1(samples: Ints) -> Floats:
        """Return macro- and micro-F1: [2, samples]. A resample may have missed a class."""
        drawn = samples * weight
        hits, support, guesses = drawn @ right, drawn @ labelled, drawn @ predicted
        each = 2 * hits / np.where(support > 0, support + guesses, np.nan)
        macro = np.nanmean(each, axis=1) * (1 - unscored)
        return np.array([macro, 2 * hits.sum(axis=1) / (support.sum(axis=1) + drawn @ guessed)])

    total, random = int(counts.sum()), np.random.default_rng(0)
    size = math.ceil(total / design_effect)
    draws = (random.multinomial(size, counts / total, _RESAMPLES_PER_ROUND) for _ in range(_ROUNDS))
    bounds = np.percentile(np.hstack([f1(samples) for samples in draws]), [2.5, 97.5], axis=1)
    macro_f1, micro_f1 = (
        Estimate(value=value, low=low, high=high)
        for value, low, high in zip(f1(counts[None])[:, 0], *bounds, strict=True)
    )
    mass, squares = counts * weight, design_effect * counts * weight**2
    hits, support, guesses = mass @ right, mass @ labelled, mass @ predicted
    of_support, of_guesses = squares @ labelled, squares @ predicted
    own_f1 = 2 * hits / np.where(texts, support + guesses, 1)
    # The folds learnt the smallest classes from about one text, so those speak for the unscored.
    smallest = np.argsort(texts, kind="stable")[(texts == 0).sum() :][:_STAND_INS]
    own_f1[texts == 0] = own_f1[smallest].mean()
    macro_f1.value, macro_f1.high = float(own_f1.mean()), float(macro_f1.high + unscored)
    classes = [
        ClassFigures(
            label=name,
            texts=texts[i],
            precision=share(hits[i], guesses[i], of_guesses[i]),
            recall=share(hits[i], support[i], of_support[i]),
            f1=own_f1[i],
        )
        for i, name in enumerate(names)
    ]
    several = MultiLabelFigures(
        micro_precision=hits.sum() / max(mass @ guessed, 1),
        micro_recall=hits.sum() / support.sum(),
        micro_f1=micro_f1,
        macro_precision=np.mean([figures.precision.value for figures in classes]),
        macro_recall=np.mean([figures.recall.value for figures in classes]),
        empty=counts @ (guessed == 0) / total,
    )
    matches = np.array([labels == guesses for labels, guesses in pairs])
    return Evaluation(
        texts=total,
        accuracy=share(mass @ matches, mass.sum(), squares.sum()),
        macro_f1=macro_f1,
        classes=classes,
        confusions=_confusions({pair: outcomes[pair] for pair in pairs}),
        multi_label=several if multi_label else None,
        weighted=bool(np.ptp(weight)),
    )


def share(hits: float, trials: float, squares: float | None = None) -> Estimate:
    """Return a proportion with Wilson's interval, which holds for few trials too.

    Weighted trials come with the sum of their squared weights, for Kish's effective number.
    """
    if not trials:
        return Estimate(value=0, low=0, high=1)
    value, pull = min(hits / trials, 1), _Z**2 * (squares or trials) / trials**2
    reach = math.sqrt(pull * value * (1 - value) + pull**2 / 4)
    low, high = ((value + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
    return Estimate(value=value, low=min(max(low, 0), value), high=max(min(high, 1), value))


def _indicator(rows: Iterable[Labels], names: Sequence[str]) -> csr_array:
    column = {name: place for place, name in enumerate(names)}
    known = [[column[name] for name in row if name in column] for row in rows]
    columns = np.array([place for row in known for place in row], np.int64)
    starts = np.cumsum([0, *map(len, known)])
    return csr_array((np.ones(len(columns)), columns, starts), (len(known), len(names)))


def _confusions(outcomes: Outcomes) -> list[Confusion]:
    """Pair each wrong label with one that was missed, or else with one that the text has."""
    mistakes: Counter[tuple[str, str | None]] = Counter()
    for (labels, guesses), texts in outcomes.items():
        missed = (label for label in labels if label not in guesses)
        for label, guess in zip_longest(missed, (one for one in guesses if one not in labels)):
            mistakes[label or labels[0], guess] += texts
    return [
        Confusion(label=label, predicted=guess, texts=texts)
        for (label, guess), texts in mistakes.most_common()
    ]


def add_coverage(
    figures: Evaluation, scores: Floats, right: NDArray[np.bool_], weights: Floats | None = None
) -> None:
    """Add the coverage curve to the figures. The arrays have an entry for each label given."""
    if len(scores):
        thresholds = np.unique(np.quantile(scores, 1 - _COVERAGES, method="lower"))
        figures.coverage = [coverage_at(one, scores >= one, right, weights) for one in thresholds]
        figures.calibration_error = calibration_error(scores, right)


def coverage_at(
    threshold: float,
    kept: NDArray[np.bool_],
    right: NDArray[np.bool_],
    weights: Floats | None = None,
) -> CoveragePoint:
    mass = kept * (1.0 if weights is None else weights)
    accuracy, coverage = (
        share(float(mass @ right), mass.sum(), float(mass @ mass)),
        np.average(kept, weights=weights),
    )
    return CoveragePoint(min_score=threshold, coverage=coverage, accuracy=accuracy)


def calibration_error(scores: Floats, right: NDArray[np.bool_]) -> float:
    """Return the expected calibration error of Naeini et al. (2015), over bins of equal width."""
    bins = np.minimum((scores * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, scores - right)).sum() / len(scores))
