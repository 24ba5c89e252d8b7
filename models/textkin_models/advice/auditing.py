"""Finds labels that are probably wrong, and groups of texts that fit no label."""

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import AgglomerativeClustering

from textkin_models.advice.communities import SMALLEST_GROUP, typical_first
from textkin_schema.arrays import Floats, Ints

#: A label is doubted if a model that has not learnt it scores it below this, and gives another.
DOUBTED_BELOW = 0.2

_STRAY_ABOVE = 0.8
_FAR_AS_A_GROUP = 0.95
# Clustering takes time in the square of this number.
_MOST_STRAYS = 2000
_LEAST_COSINE = 0.25


def label_scores(scores: Floats, classes: NDArray[np.bool_], multi_label: bool) -> Floats:
    """Return how well each text's scores agree with its labels, from 0 to 1."""
    absent = 1 - scores if multi_label else 1
    agreement: Floats = np.where(classes, scores, absent).min(axis=1)
    return agreement


def stray_groups(texts: Floats, novelty: Floats) -> list[Ints]:
    """Cluster the novel rows of `texts`. Large groups, and their typical texts, come first."""
    strays = np.argsort(-novelty, kind="stable")[:_MOST_STRAYS]
    strays = strays[(novelty[strays] > _STRAY_ABOVE) & texts[strays].any(axis=1)]
    if len(strays) < SMALLEST_GROUP:
        return []
    clustering = AgglomerativeClustering(
        None, metric="cosine", linkage="average", distance_threshold=1 - _LEAST_COSINE
    )
    group_of = clustering.fit_predict(texts[strays])
    groups = [strays[group_of == number] for number in range(group_of.max() + 1)]
    kept = [
        typical_first(texts, rows)
        for rows in groups
        if len(rows) >= SMALLEST_GROUP and np.median(novelty[rows]) > _FAR_AS_A_GROUP
    ]
    return sorted(kept, key=len, reverse=True)
