"""Explains an HGAT's answer by its attention, and by the effect of each of the text's edges."""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.hgat.scoring import Scorer
from textkin_models.hin.graph import TextHin
from textkin_models.hin.new_texts import Placed
from textkin_models.hin.novelty import NoveltyDetector
from textkin_models.hin.subgraphs import JoinedHin
from textkin_models.learner import LABELLED_SHOWN, Inquiry, Reasons
from textkin_schema.arrays import TEXT, ArrayHin, Floats, Hin, Ints
from textkin_schema.records.explanation import Described, Evidence, LabelledText

ITSELF = "itself"

#: Given a graph that ends in copies of a text, that text and their number, this scores them.
ScoreCopies = Callable[[JoinedHin, int, int], Floats]

# A long text has hundreds of entities, and each costs a copy of the text.
_MOST_EVIDENCE = 100
_MOST_COPIES = 1000
_IGNORED = 1e-15
_NOBODY = Described("", None, [])


class HgatExplainer:
    """Measures an edge's effect by scoring a copy of the text that lacks it. Words bring theirs."""

    def __init__(self, stored: TextHin, scorer: Scorer, novelty: NoveltyDetector) -> None:
        self._stored, self._scorer, self._novelty = stored, scorer, novelty

    def reasons(self, placed: Placed, score: ScoreCopies, inquiry: Inquiry) -> Reasons:
        """Return the evidence for the one text that `placed` holds."""
        stored, graph, text = self._stored, placed.graph, int(placed.nodes[0])
        graph.expand(placed.nodes, 1)
        row = self._scorer.edges(graph, placed.nodes)
        linked = row.indices[np.argsort(-row.data, kind="stable")]
        linked = linked[linked != text]
        kinds = {n: graph.node_types[graph.type_of[n]].label.lower() for n in linked.tolist()}
        cut = linked[[kind != "word" for kind in kinds.values()]][:_MOST_EVIDENCE]
        copies = copies_without(graph, text, [cut[:0], *cut[:, None]], not stored.options.as_paper)
        lost = inquiry.effects_of(score(copies, text, len(cut) + 1))
        whole = np.array([len(graph.type_of)])
        attention = self._scorer.attention(whole, copies)
        shares = dict(
            zip(attention.indices.tolist(), attention.data / attention.sum(), strict=True)
        )
        channels = [*(kind.name for kind in graph.node_types), ITSELF]
        alpha = self._scorer.type_attention(whole, copies)[0]
        by_type = zip(channels, np.where(alpha > _IGNORED, alpha, 0).tolist(), strict=False)

        # A dropped edge leaves its weight to other texts, which may speak for the label more
        # strongly. That does not make a text of the label's own class speak against it.
        similar = graph.type_of[cut] == TEXT
        similar[similar] = self._is_of_class(cut[similar], inquiry.label)
        lost[similar] = np.maximum(lost[similar], 0)
        effects = dict(zip(cut.tolist(), lost.tolist(), strict=True))
        for node in (node for node, kind in kinds.items() if kind == "word"):
            word = stored.analyser.vocabulary.words[node - stored.first["Word"]]
            if word in inquiry.word_effects:
                effects[node] = inquiry.word_effects[word]

        # Nodes of a type that the network ignores are no evidence.
        effects = {node: effect for node, effect in effects.items() if shares[node] > _IGNORED}
        found, size, described = [], len(stored.type_of), self._described(list(effects), placed)
        for node in sorted(effects, key=lambda node: -effects[node]):
            name, text_id, labels = described[node]
            found.append(
                Evidence(
                    kind=kinds[node],
                    name=name,
                    effect=effects[node],
                    attention=shares[node],
                    node=str(stored.nodes.uids[node]) if node < size else None,
                    id=text_id if kinds[node] == "text" else None,
                    labels=labels,
                )
            )
        own = int(stored.nodes.uids[text]) if text < size else None
        query = stored.evidence_query(own, (int(e.node) for e in found if e.node))
        nearest, alike = self._nearest_labelled(placed, inquiry)
        return Reasons(found, query, dict(by_type), nearest, alike=alike)

    def _is_of_class(self, texts: Ints, label: int) -> NDArray[np.bool_]:
        """Go by a stored text's labels, or else by the network's answer for it."""
        labelled = self._novelty.labelled
        bodies = self._stored.nodes.original_of[labelled.nodes]
        answered = self._scorer.stored(texts).argmax(axis=1) == label
        given = np.isin(texts, bodies[labelled.classes[:, label]])
        return np.where(np.isin(texts, bodies), given, answered)

    def _nearest_labelled(self, placed: Placed, inquiry: Inquiry) -> list[list[LabelledText]]:
        """Return the nearest labelled texts of any class, and those of the label's."""
        labelled, text = self._novelty.labelled, int(placed.nodes[0])
        cosines = self._novelty.cosines(placed.graph, text) if labelled else np.empty(0)
        ranked = np.argsort(-cosines, kind="stable")
        ranked = ranked[(labelled.nodes[ranked] != text) & (cosines[ranked] > 0)]
        of_class = ranked[labelled.classes[ranked, inquiry.label]]
        lists = ranked[:LABELLED_SHOWN], of_class[:LABELLED_SHOWN]
        described = self._described(labelled.nodes[np.concatenate(lists)].tolist(), placed)
        return [
            [
                LabelledText(
                    id=one.id or "",
                    text=one.name,
                    labels=list(compress(inquiry.names, labelled.classes[place])),
                    similarity=cosines[place],
                )
                for place in places
                if (one := described.get(int(labelled.nodes[place])))
            ]
            for places in lists
        ]

    def _described(self, nodes: list[int], placed: Placed) -> dict[int, Described]:
        uids = self._stored.nodes.uids
        kept = {node: int(uids[node]) for node in nodes if node < len(uids)}
        copies = self._copies(nodes)
        found = self._stored.describe({*kept.values(), *copies})
        # A body's node is that of its first copy, and a person may have labelled another.
        for copy, original in copies.items():
            if copy in found and found[copy].labels and not found.get(original, _NOBODY).labels:
                found[original] = found[copy]
        # The text's own node comes before those of its new entities.
        new = enumerate(placed.new_names, len(uids) + 1)
        return {node: found[uid] for node, uid in kept.items() if uid in found} | {
            node: Described(name, None, []) for node, name in new
        }

    def _copies(self, nodes: list[int]) -> dict[int, int]:
        """Return the uids of these nodes' copies, each with that of its original."""
        table = self._stored.nodes
        bodies = len(table.digests)
        copies = bodies + np.flatnonzero(np.isin(table.original_of[bodies:], nodes))[:_MOST_COPIES]
        originals = table.uids[table.original_of[copies]]
        return dict(zip(table.uids[copies].tolist(), originals.tolist(), strict=True))


def copies_without(graph: Hin, text: int, gone: Sequence[Ints], rescale: bool) -> JoinedHin:
    """Add a copy of the text for each set of nodes in `gone`, without its edges to that set.

    With `rescale`, the edges that a copy keeps to a type take over the weight of those it lost.
    """
    row, first = graph.edges(np.array([text])), len(graph.type_of)
    others, count = row.indices != text, len(gone)
    nodes, types = row.indices[others], graph.type_of[row.indices[others]]
    weights = row.data[others] * ~np.array([np.isin(nodes, lost) for lost in gone])
    if rescale:
        same_type = (types[:, None] == types).astype(np.float32)
        weights *= (row.data[others] @ same_type) / np.maximum(weights @ same_type, 1e-30)
    copy, edge = np.nonzero(weights)
    own = np.arange(count)
    entries = np.append(weights[copy, edge], np.repeat(row.data[~others], count))
    places = np.append(copy, own), np.append(nodes[edge], first + own)
    features = [
        graph.features(kind, np.full(count * (kind == TEXT), text))
        for kind in range(len(graph.node_types))
    ]
    adjacency = csr_array((entries.astype(np.float32), places), (count, first + count))
    return JoinedHin(graph, ArrayHin(graph.node_types, features, adjacency, first))
