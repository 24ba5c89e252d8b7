"""Finds labels that are probably wrong, and groups of texts that fit no label."""

from collections.abc import Container, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.cluster import AgglomerativeClustering

from textkin_schema.arrays import Floats, Ints

#: A label is doubted if a model that has not learnt it scores it below this, and gives another.
DOUBTED_BELOW = 0.2

_STRAY_ABOVE = 0.8
_FAR_AS_A_GROUP = 0.95
# Clustering takes time in the square of this number.
_MOST_STRAYS = 2000
_SMALLEST_GROUP = 5
_LEAST_COSINE = 0.25
_WORDS = 8


def label_scores(scores: Floats, classes: NDArray[np.bool_], multi_label: bool) -> Floats:
    """Return how well each text's scores agree with its labels, from 0 to 1."""
    absent = 1 - scores if multi_label else 1
    agreement: Floats = np.where(classes, scores, absent).min(axis=1)
    return agreement


def stray_groups(texts: Floats, novelty: Floats) -> list[Ints]:
    """Cluster the novel rows of `texts`. Large groups, and their typical texts, come first."""
    strays = np.argsort(-novelty, kind="stable")[:_MOST_STRAYS]
    strays = strays[(novelty[strays] > _STRAY_ABOVE) & texts[strays].any(axis=1)]
    if len(strays) < _SMALLEST_GROUP:
        return []
    clustering = AgglomerativeClustering(
        None, metric="cosine", linkage="average", distance_threshold=1 - _LEAST_COSINE
    )
    group_of = clustering.fit_predict(texts[strays])
    groups = [strays[group_of == number] for number in range(group_of.max() + 1)]
    kept = [
        rows[np.argsort(-texts[rows] @ texts[rows].sum(axis=0), kind="stable")]
        for rows in groups
        if len(rows) >= _SMALLEST_GROUP and np.median(novelty[rows]) > _FAR_AS_A_GROUP
    ]
    return sorted(kept, key=len, reverse=True)


def typical_words(
    counts: csr_array, rows: Ints, words: Sequence[str], fillers: Container[str]
) -> list[str]:
    """Return the `words`, of the columns, that are common in these rows and rare in the others."""
    present = counts > 0
    inside, everywhere = present[rows].sum(axis=0), present.sum(axis=0)
    outside = (everywhere - inside + 1) / (counts.shape[0] - len(rows) + 1)
    # A word that is only somewhat commoner inside does not count.
    merit = (inside > 1) * inside * np.log(np.maximum(inside / len(rows) / outside / 2, 1))
    ranked = np.argsort(-merit, kind="stable")[: (merit > 0).sum()]
    return [words[column] for column in ranked if words[column] not in fillers][:_WORDS]
