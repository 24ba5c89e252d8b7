"""Takes the evidence that `explain` ranks first away from a text, and sees what its score does."""

from collections.abc import Sequence

import numpy as np

from benchmarks.lab import Lab
from textkin_models.evaluation.calibration import calibrated
from textkin_models.hgat.explain import copies_without
from textkin_models.hgat.model import TrainedHgat
from textkin_models.hin.new_texts import place_texts
from textkin_models.text.tokens import tokenize
from textkin_schema.arrays import Floats
from textkin_schema.examples import Text
from textkin_schema.records.reports import Calibration

_REMOVED, _DRAWS = 3, 10


def removal_drops(
    lab: Lab, model: TrainedHgat, calibration: Calibration, texts: Sequence[Text], seed: int
) -> dict[str, float]:
    """Return the mean points lost when edges leave the graph, or words leave the body."""
    graph, random = lab.graph, np.random.default_rng(seed)

    def scores(asked: list[Text]) -> Floats:
        return calibrated(model.score(asked, lab.recipe.answer).scores, calibration, False)

    drops: dict[str, list[float]] = {}
    for text, label in zip(texts, scores(list(texts)).argmax(axis=1), strict=True):

        def lost(raw: Floats, label: int = label) -> Floats:
            own = calibrated(raw, calibration, False)[:, label]
            return own[0] - own[1:]

        evidence = model.explain(text, lost, lab.names).evidence
        nodes = graph.nodes.numbers(np.array([int(piece.node) for piece in evidence]))
        gone = [nodes[:0], nodes[:_REMOVED]]
        gone += [random.permutation(nodes)[:_REMOVED] for _ in range(_DRAWS)]
        node = place_texts(graph, [text]).nodes[0]
        copies = copies_without(graph, node, gone, rescale=True)
        edges = lost(model.scores_of_copies(copies, node, len(gone)))
        found = {"top edges": edges[0], "random edges": edges[1:].mean()}

        words = [piece.name for piece in evidence if piece.kind == "word"]
        if len(words) > _REMOVED:
            cuts = [], words[:_REMOVED], random.permutation(words)[:_REMOVED].tolist()
            cut = [Text(" ".join(w for w in tokenize(text.body) if w not in out)) for out in cuts]
            own = scores(cut)[:, label]
            found |= {"top words": own[0] - own[1], "random words": own[0] - own[2]}
        for name, drop in found.items():
            drops.setdefault(name, []).append(drop)
    return {name: 100 * float(np.mean(values)) for name, values in drops.items()}
