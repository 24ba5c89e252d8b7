"""Lays vectors out in a plane by t-SNE, as in Figure 8 of the HGAT paper."""

import numpy as np
from sklearn.manifold import TSNE

from textkin_schema.arrays import Floats

_PERPLEXITY = 30
_ROUNDS = 500
_FEWEST_FOR_TSNE = 10


def in_a_plane(vectors: Floats) -> Floats:
    """Return coordinates from 0 to 1: [vectors, 2]. Only the vectors' directions count."""
    unit = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    centred = unit - unit.mean(axis=0)
    left, lengths, _ = np.linalg.svd(centred, full_matrices=False)
    places = np.pad(left * lengths, ((0, 0), (0, 2)))[:, :2]
    spread = places[:, 0].std()
    if spread < 1e-6:
        return np.full((len(vectors), 2), 0.5, np.float32)
    if len(vectors) >= _FEWEST_FOR_TSNE:
        places = TSNE(
            perplexity=min(_PERPLEXITY, (len(vectors) - 1) / 3),
            init=places / spread * 1e-4,
            max_iter=_ROUNDS,
            random_state=0,
        ).fit_transform(np.pad(centred, ((0, 0), (0, 1))))
    # One scale for both axes keeps the distances.
    low, high = places.min(axis=0), places.max(axis=0)
    fitted: Floats = 0.5 + (places - (low + high) / 2) / (high - low).max()
    return fitted.clip(0, 1).astype(np.float32)
