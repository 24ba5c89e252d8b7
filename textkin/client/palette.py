"""Chooses the labels' colours, for the pages and the report alike."""

from functools import cache
from itertools import product

import numpy as np

_TABLEAU_10 = "4e79a7 f28e2b e15759 59a14f b07aa1 76b7b2 edc948 ff9da7 9c755f 79706e"
_COLOURS = 256
#: These two matrices lead from linear sRGB to Oklab, where distance is what the eye sees.
_TO_CONES = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
_TO_OKLAB = [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]
#: A colour of this lightness shows on the light page and on the dark one.
_DARKEST, _LIGHTEST = 0.45, 0.85


@cache
def palette() -> list[str]:
    """Return Tableau 10, and then each time the colour that is farthest from all before it."""
    first = [tuple(bytes.fromhex(colour)) for colour in _TABLEAU_10.split()]
    rgb = np.array([*first, *product(range(17, 256, 17), repeat=3)])
    seen = np.cbrt((rgb / 255) ** 2.2 @ np.transpose(_TO_CONES)) @ np.transpose(_TO_OKLAB)
    apart = np.where((seen[:, 0] > _DARKEST) & (seen[:, 0] < _LIGHTEST), np.inf, 0)
    colours = []
    for place in range(_COLOURS):
        chosen = place if place < len(first) else apart.argmax()
        colours.append("#" + bytes(rgb[chosen].tolist()).hex())
        apart = np.minimum(apart, np.linalg.norm(seen - seen[chosen], axis=1))
    return colours
