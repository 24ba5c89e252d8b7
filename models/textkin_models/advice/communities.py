"""Divides texts into the communities of their similar-text graph.

Each text's vector is replaced by where random walks from it end, which draws a community
together and blurs what is peculiar to one text. k-means then cuts the graph into as many parts as
are asked for, as in Zhang et al. (2019), "Attributed graph clustering via adaptive graph
convolution".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from textkin_models.backends.on_numpy import NUMPY
from textkin_models.normalisation import unit_rows
from textkin_models.search.exact import ExactSearch
from textkin_models.search.nearest import nearest_within
from textkin_schema.arrays import Features, Floats, Ints

#: Fewer texts than this are no class.
SMALLEST_GROUP = 5

_NEIGHBOURS, _FALL_OFF = 15, 1.5
_WALKS, _WHITENING = (2, 4, 8, 16), 0.25
_NARROWEST, _WIDEST = 16, 128
# k-means is started afresh until about this many centres have been tried, and at most 10 times.
_CENTRES_TRIED = 250
_COUNTS = (2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30)
# Modularity is flat near its top, and a shorter list is the easier to read.
_NEARLY_BEST = 0.97

# Whether a label covers texts is judged for small communities, of about this many.
_PATCH, _MOST_PATCHES = 30, 200
_NOVEL_ABOVE = 0.8
# A name covers the communities that are at least this near, as a share of its nearest one's cosine.
_NEAR_A_NAME = 0.6
_ONE_CLASS_FROM = 0.3


def dense(features: Features, width: int = _WIDEST) -> Floats:
    """Return an encoder's features as they are, and TF-IDF in its main directions."""
    if isinstance(features, np.ndarray):
        return features
    if min(features.shape) <= width:
        small: Floats = features.toarray()
        return small
    from sklearn.utils.extmath import randomized_svd

    left, lengths, _ = randomized_svd(features, width, random_state=0)
    return unit_rows(left * lengths)


def similar_texts(points: Floats, count: int) -> csr_array:
    """Return the cosines of each unit vector to its `count` nearest others."""
    return nearest_within(ExactSearch(points, NUMPY), points, count, "texts")


def random_walk(links: csr_array) -> csr_array:
    """Return the chances of one step, either way along a link. A text with none stays put."""
    links = links + links.T
    links = links + diags_array((links.sum(axis=1) == 0).astype(np.float32))
    return csr_array(diags_array(1 / links.sum(axis=1)) @ links, dtype=np.float32)


def members(group_of: Ints) -> csr_array:
    """Return 1 where a text is in a group: [groups, texts]."""
    texts = np.arange(len(group_of))
    return csr_array((np.ones(len(texts), np.float32), (group_of, texts)))


def typical_first(points: Floats, rows: Ints) -> Ints:
    return rows[np.argsort(-points[rows] @ points[rows].sum(axis=0), kind="stable")]


@dataclass
class Communities:
    """The communities among one or more texts, which are given as centred unit vectors."""

    points: Floats

    def split(self, count: int | None = None) -> Ints:
        """Number each text's community. With no `count`, modularity says how many there are."""
        if count is None:
            counts = [n for n in _COUNTS if n * SMALLEST_GROUP <= len(self.points)] or [1]
            merits = np.array([self._modularity(self._cut(n, starts=1)) for n in counts])
            count = counts[int(np.argmax(merits >= _NEARLY_BEST * merits.max()))]
        return self._cut(count, int(np.clip(_CENTRES_TRIED // count, 1, 10)))

    def uncovered(
        self,
        labelled: NDArray[np.bool_],
        novelty: Floats | None,
        names: Floats,
        new: Sequence[NDArray[np.bool_]] = (),
    ) -> NDArray[np.int64]:
        """Number the communities of the unlabelled texts that fit no label, and give others -1.

        `novelty` is that of the unlabelled texts, if it is known, and `names` has the vectors of
        the labels that have only a name. Each of `new` marks a group that is known to have come
        after the model. It is a community however novel it is, unless it is a name's nearest.
        """
        patches = int(np.clip(len(labelled) // _PATCH, 2, _MOST_PATCHES))
        patch_of = self.split() if novelty is None else self._cut(max(patches, 8), starts=1)
        arrived = np.zeros(len(labelled), bool)
        for group in new:
            patch_of[group], arrived[group] = patch_of.max() + 1, True
        patch_of = np.unique(patch_of, return_inverse=True)[1]
        centres = unit_rows(members(patch_of) @ self._walked[0])
        sizes = np.bincount(patch_of[~labelled], minlength=len(centres))
        known = np.bincount(patch_of[labelled], minlength=len(centres))
        if novelty is None:
            free = known == 0
        else:
            # One labelled text may have strayed into a community that is not its label's.
            novel = np.bincount(patch_of[~labelled], novelty, len(centres)) > _NOVEL_ABOVE * sizes
            free = novel & (known <= 1)
        cosines = centres @ names.T
        free &= ~(cosines >= _NEAR_A_NAME * cosines.max(axis=0).clip(1e-6)).any(axis=1)
        unnamed = np.setdiff1d(patch_of[arrived], cosines.argmax(axis=0))
        free[unnamed] = known[unnamed] <= 1
        class_of = np.where(free, np.arange(len(free)), -1)
        if novelty is not None and (joinable := free & centres.any(axis=1)).sum() > 1:
            from sklearn.cluster import AgglomerativeClustering

            joining = AgglomerativeClustering(
                None, metric="cosine", linkage="average", distance_threshold=1 - _ONE_CLASS_FROM
            )
            class_of[joinable] = len(free) + joining.fit_predict(centres[joinable])
        return np.where(labelled, -1, class_of[patch_of])

    def _cut(self, count: int, starts: int) -> Ints:
        # Directions beyond the main ones tell texts of one community apart.
        points = unit_rows(self._main_directions[:, : max(2 * count, _NARROWEST)].copy())
        count = min(count, len(np.unique(points.round(3), axis=0)))
        if count < 2:
            return np.zeros(len(points), np.int64)
        # A check for drift imports this module too, and is spared scikit-learn.
        from sklearn.cluster import KMeans

        found = KMeans(count, n_init=starts, random_state=0).fit_predict(points)
        numbers: Ints = np.unique(found, return_inverse=True)[1]
        return numbers

    def _modularity(self, community_of: Ints) -> float:
        inside = members(community_of)
        shares = (inside @ self._links @ inside.T).toarray() / max(self._links.sum(), 1e-12)
        return float(shares.trace() - np.square(shares.sum(axis=1)).sum())

    @cached_property
    def _links(self) -> csr_array:
        """Weigh a text's links against its own nearest, as UMAP does, so that hubs count less."""
        links = similar_texts(self.points, _NEIGHBOURS)
        rows = links.tocoo().row
        gaps = links.max(axis=1).toarray()[rows] - links.data
        usual = np.bincount(rows, gaps)[rows] / np.bincount(rows)[rows]
        links.data = np.exp(-_FALL_OFF * gaps / np.maximum(usual, 1e-6)).astype(np.float32)
        return csr_array(links + links.T)

    @cached_property
    def _walked(self) -> list[Floats]:
        """Return the mean of where walks from each text end, for each length of walk."""
        walk, ends, found = random_walk(self._links), self.points, []
        for steps in range(1, _WALKS[-1] + 1):
            ends = walk @ ends
            if steps in _WALKS:
                found.append(unit_rows(ends.copy()))
        return found

    @cached_property
    def _main_directions(self) -> Floats:
        """Rotate and partly whiten the vectors, so that a large class does not hide small ones."""
        smoothed = unit_rows(np.sum(self._walked, axis=0))
        spreads, directions = np.linalg.eigh(smoothed.T @ smoothed)
        directions *= np.maximum(spreads, 1e-4 * spreads[-1] + 1e-12) ** -_WHITENING
        points: Floats = smoothed @ directions[:, ::-1][:, :_WIDEST]
        return points
