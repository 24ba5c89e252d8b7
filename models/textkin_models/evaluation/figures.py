"""Turns cross-validation's scores into the figures that a user sees."""

import numpy as np

from textkin_models.evaluation import metrics
from textkin_models.evaluation.answering import Answering
from textkin_models.evaluation.breakdown import Given, Groups, add_groups
from textkin_models.evaluation.calibration import calibrated
from textkin_models.evaluation.validation import Mask, OutOfFold
from textkin_schema.options.abstain import AbstainOptions
from textkin_schema.records.reports import Evaluation

# Folds share their training texts, so their figure varies more than that of independent trials.
_DESIGN_EFFECT = 1.5


def fold_figures(
    ours: OutOfFold,
    baseline: OutOfFold | None,
    answering: Answering,
    at_least_one: bool,
    abstain: AbstainOptions,
    groups: Groups | None = None,
) -> Evaluation:
    """Count both models' answers for the same texts, with the same weights.

    `ours` has every choice made inside the folds.
    """
    folds, names, several = ours.folds, answering.names, answering.thresholds is not None
    rows, by_class = folds.counted, ours.class_weights
    weights = np.ones(len(names)) if by_class is None else by_class
    labelled = zip(names, weights.tolist(), ours.classes.sum(axis=0), strict=True)
    listed = {name: weight for name, weight, has_texts in labelled if has_texts}

    def evaluated(chosen: Mask) -> Evaluation:
        outcomes = metrics.count_outcomes(ours.classes[rows], chosen[rows], names)
        return metrics.evaluate(outcomes, several, listed, _DESIGN_EFFECT)

    figures = evaluated(chosen := ours.chosen(several, at_least_one))
    figures.folds, figures.near_copies = len(folds.masks()), int((folds.scored & ~rows).sum())
    if baseline:
        theirs = evaluated(baseline.chosen(several, at_least_one))
        figures.baseline_accuracy = theirs.accuracy
        if figures.multi_label and theirs.multi_label:
            figures.multi_label.baseline_micro_f1 = theirs.multi_label.micro_f1

    given, needed = chosen & rows[:, None], answering.needed(abstain)
    kept = np.ones(given.sum(), bool)
    if given.any():
        scores, right = answering.decided(ours.as_scored, at_least_one)[0], ours.classes[given]
        counts = None if by_class is None else (ours.classes @ by_class)[given.nonzero()[0]]
        metrics.add_coverage(figures, scores[given], right, counts)
        # No labelled text is junk, so the scores are judged here as if none could be.
        if_fitting = calibrated(ours.scores, answering.calibration, several)
        figures.calibration_error = metrics.calibration_error(if_fitting[given], right)
        if needed:
            kept = (scores >= needed.by_class)[given]
            figures.at_line = metrics.coverage_at(needed.common, kept, right, counts)
    if groups:
        outcomes = enumerate(metrics.each_outcome(ours.classes, chosen, names))
        counted = {row: outcome for row, outcome in outcomes if rows[row]}
        each = Given(given.nonzero()[0], kept, ours.classes[given])
        add_groups(figures, groups, counted, each, _DESIGN_EFFECT)
    return figures
