"""Cross-validation, of a model and of the baseline that it has to beat."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from textkin.models import metrics
from textkin.schema.arrays import Floats, Ints, Labelled
from textkin.schema.reports import Evaluation

logger = logging.getLogger(__name__)

#: Each fold is a whole training, and this many add under a third to the time of a run.
FOLDS = 3
#: In place of a fold: this text is always trained on.
NEVER = -1

#: Given the texts to learn from, the nodes to score and a title for progress: their scores.
FitAndScore = Callable[[Labelled, Ints, str], Floats]


def assign_folds(classes: Ints, bodies: Ints, seed: int) -> Ints:
    """Deal each class's bodies out over the folds. Copies of a body stay together.

    A class with one body is never held out, since there would be nothing left to learn it from.
    """
    _, first, body_of = np.unique(bodies, return_index=True, return_inverse=True)
    body_class = classes[first]
    order = np.random.default_rng(seed).permutation(len(first))
    order = order[np.argsort(body_class[order], kind="stable")]
    order = order[np.bincount(body_class)[body_class[order]] > 1]
    folds = np.full(len(first), NEVER)
    folds[order] = np.arange(len(order)) % FOLDS
    return folds[body_of]


def cross_validate(
    labelled: Labelled,
    names: Sequence[str],
    fit_and_score: FitAndScore,
    vectors: Floats | None,
    seed: int,
) -> Evaluation | None:
    """Copies of a text have one node. None if fewer than two classes can be held out."""
    classes = labelled.classes.argmax(axis=1)
    folds = assign_folds(classes, labelled.nodes, seed)
    scored = set(classes[folds != NEVER].tolist())
    if left_out := [name for number, name in enumerate(names) if number not in scored]:
        logger.warning(
            "Cross-validation cannot score the %d class(es) that have one labelled text: %s.",
            len(left_out),
            ", ".join(left_out[:20]),
        )
    if len(scored) < 2:
        return None
    count = int(folds.max()) + 1
    outcomes: Counter[tuple[str, str | None]] = Counter()
    baseline_hits = 0
    for fold in range(count):
        held = folds == fold
        title = f"Cross-validating, fold {fold + 1} of {count}"
        guesses = fit_and_score(labelled.take(~held), labelled.nodes[held], title).argmax(axis=1)
        outcomes.update((names[c], names[g]) for c, g in zip(classes[held], guesses, strict=True))
        if vectors is not None:
            guesses = baseline().fit(vectors[~held], classes[~held]).predict(vectors[held])
            baseline_hits += int((guesses == classes[held]).sum())
    theirs = None if vectors is None else metrics.share(baseline_hits, outcomes.total())
    return metrics.evaluate(outcomes).model_copy(
        update={"folds": count, "baseline_accuracy": theirs}
    )


def baseline() -> LogisticRegression:
    """What the user would put on the encoder's vectors instead."""
    # scikit-learn 1.10 replaces C with its inverse, alpha.
    has_alpha = "alpha" in LogisticRegression().get_params()
    return LogisticRegression(max_iter=500, **({"alpha": 1 / 3} if has_alpha else {"C": 3}))
