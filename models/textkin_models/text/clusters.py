"""Finds topics as k-means clusters of the encoder's vectors, and names them by their words."""

import warnings
from collections.abc import Container, Sequence

import numpy as np
from scipy.sparse import csr_array

from textkin_models.normalisation import unit_rows
from textkin_schema.arrays import Floats

_MOST_CLUSTERED, _ROUNDS = 20_000, 25
_FEWEST_TEXTS_A_TOPIC = 4
# A text's further topics must have this share of the cosine of its nearest.
_SHARE_OF_NEAREST = 0.5


def cluster_centres(features: Floats, count: int) -> Floats:
    """Return up to `count` unit vectors. The first rows of `features` are a random sample."""
    count = min(count, len(features) // _FEWEST_TEXTS_A_TOPIC)
    if count < 2:
        return features[:0]
    # scikit-learn is slow to import, and classifying never needs it.
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    # Several threads would add up in any order. Too few distinct texts only leave a topic empty.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        fitted = KMeans(count, max_iter=_ROUNDS, random_state=0).fit(features[:_MOST_CLUSTERED])
    # The centre of one text is that text's vector, which would outlast its erasure.
    shared = np.bincount(fitted.labels_, minlength=count) > 1
    centres: Floats = unit_rows(fitted.cluster_centers_[shared])
    return centres


def nearest_centres(features: Floats, centres: Floats, top: int) -> csr_array:
    """Return each text's cosines to at most `top` of the centres: [texts, topics]."""
    cosines = features @ centres.T
    near = cosines > _SHARE_OF_NEAREST * cosines.max(axis=1, keepdims=True, initial=0)
    np.put_along_axis(near, np.argsort(-cosines, axis=1, kind="stable")[:, top:], False, axis=1)
    return csr_array(cosines * near)


def telling_words(
    members: csr_array, counts: csr_array, words: Sequence[str], most: int, hidden: Container[str]
) -> list[list[str]]:
    """Rank each topic's words by TF-IDF, with a topic as a document. `members`: [texts, topics]."""
    if not members.shape[1]:
        return []
    from gensim.models import TfidfModel

    texts_with = csr_array(members.T.sign() @ counts.sign()).toarray()
    shares = members.sign().sum(axis=0) / members.shape[0]
    # Each topic has a stray use of most words, so only uses beyond its share of them count.
    excess = texts_with - np.outer(shares, texts_with.sum(axis=0))
    excess *= np.array([word not in hidden for word in words], bool)
    bags = [[(word, row[word]) for word in np.flatnonzero(row > 0).tolist()] for row in excess]
    ranked = (sorted(bag, key=lambda pair: -pair[1]) for bag in TfidfModel(bags)[bags])
    return [[words[word] for word, _ in bag[:most]] for bag in ranked]
