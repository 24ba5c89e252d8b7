"""A trained model, ready to answer for stored texts and new ones."""

import threading
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from textkin.analysis.neighbours import Search, nearest
from textkin.analysis.tokens import has_content
from textkin.graphstore import trained
from textkin.graphstore.connection import Store
from textkin.graphstore.vectors import Vectors
from textkin.models.adjacency import normalise_rows
from textkin.models.device import choose_device
from textkin.models.hgat import Hgat
from textkin.models.joined import JoinedHin
from textkin.models.scoring import Scorer
from textkin.schema.arrays import TEXT, ArrayHin, Features, Floats, Ints
from textkin.schema.keys import body_digest, normalise
from textkin.schema.payloads import Question
from textkin.schema.reports import ModelInfo
from textkin.schema.rows import Prediction
from textkin.workers.encoding import load_encoder
from textkin.workers.stored_hin import StoredHin

NO_CONTENT = "no letters, digits or emoji"
NO_KNOWN_WORD = "no known word"
CUT_SHORT = "cut short by the encoder"


def load_classifier(store: Store, project: str, number: int | None) -> "Classifier":
    """A process keeps its last models loaded, with all that they have fetched and computed."""
    info = trained.find_model(store, project, number)
    return _loaded(store, project, info.number, info.fingerprint)


@lru_cache(maxsize=2)
def _loaded(store: Store, project: str, number: int, fingerprint: str) -> "Classifier":
    return Classifier(store, project, trained.find_model(store, project, number))


class Classifier:
    def __init__(self, store: Store, project: str, info: ModelInfo) -> None:
        self._store, self._project, self.info = store, project, info
        self._device = choose_device(store.settings.device)
        self._graph = StoredHin(store, project, info.graph)
        network = Hgat(
            self._graph.node_types, len(info.labels), info.recipe.network, torch.Generator()
        )
        network.load_arrays(trained.model_arrays(store, project, info.number))
        self._scorer = Scorer(network.to(self._device), self._graph, info.recipe.fit.smoothing)
        self._lock = threading.Lock()

    def answer(self, questions: Sequence[Question], keep_vectors: bool = False) -> list[Prediction]:
        """One prediction for each question. `keep_vectors` is for texts that the project holds."""
        reasons = [q.fault or (None if has_content(q.text) else NO_CONTENT) for q in questions]
        bodies = [normalise(question.text) for question in questions]
        asked = list({body: None for body, why in zip(bodies, reasons, strict=True) if not why})
        with self._lock:
            scores, flags = self._score(asked, keep_vectors)
        row_of = {body: row for row, body in enumerate(asked)}
        names = list(self.info.labels)
        predictions = []
        for (text_id, text, _), body, reason in zip(questions, bodies, reasons, strict=True):
            ranked: dict[str, float] = {}
            if not reason:
                row = scores[row_of[body]]
                ranked = {names[c]: float(row[c]) for c in np.argsort(-row, kind="stable")}
            predictions.append(
                Prediction(
                    id=text_id,
                    text=text,
                    labels=list(ranked)[:1],
                    scores=ranked,
                    abstained=reason,
                    flags=[] if reason else flags[row_of[body]],
                )
            )
        return predictions

    def _score(self, bodies: list[str], keep_vectors: bool) -> tuple[Floats, list[list[str]]]:
        graph = self._graph
        digests = np.array([body_digest(body) for body in bodies], np.int64)
        counts = graph.analyser.counts(bodies)
        nodes = graph.nodes.originals(digests)
        stored, new = np.flatnonzero(nodes >= 0), np.flatnonzero(nodes < 0)
        scores = np.empty((len(bodies), len(self.info.labels)), np.float32)
        cut = np.zeros(len(bodies), bool)
        scores[stored], cut[stored] = (
            self._scorer.stored(nodes[stored]),
            graph.cut_short(nodes[stored]),
        )
        if len(new):
            features: Features
            if graph.vectors:
                wanted = [bodies[row] for row in new]
                vectors, cut[new] = self._vectors(graph.vectors, wanted, digests[new], keep_vectors)
                features = graph.analyser.dense_features(vectors)
            else:
                features = graph.analyser.sparse_features(counts[new])
            scores[new] = self._scorer.new(JoinedHin(graph, self._newcomers(features, counts[new])))
        doubts = {NO_KNOWN_WORD: np.diff(counts.indptr) == 0, CUT_SHORT: cut}
        return scores, [[d for d in doubts if doubts[d][row]] for row in range(len(bodies))]

    def _vectors(
        self, stored: Vectors, bodies: list[str], digests: Ints, keep: bool
    ) -> tuple[Floats, NDArray[np.bool_]]:
        vectors = np.empty((len(bodies), self._graph.node_types[TEXT].width), np.float32)
        cut = np.empty(len(bodies), bool)
        present = stored.present(digests)
        if present.any():
            vectors[present], cut[present] = stored.read(digests[present])
        missing = np.flatnonzero(~present)
        if len(missing) and (ref := self.info.graph.encoder):
            encoder = load_encoder(self._store, self._project, ref)
            vectors[missing], cut[missing] = encoder.encode([bodies[row] for row in missing])
            if keep:
                stored.write(digests[missing], vectors[missing], cut[missing])
        return vectors, cut

    def _newcomers(self, features: Features, counts: csr_array) -> ArrayHin:
        """New texts with the edges that they would have had as stored ones."""
        graph, count = self._graph, counts.shape[0]
        links = graph.analyser.links(counts)
        if graph.vectors and (neighbours := graph.info.options.neighbours):
            originals = graph.original_features(graph.vectors)
            links["Text"] = nearest(self._search, originals, features, neighbours)
        columns = []
        for node_type, size in graph.info.nodes.items():
            columns.append(links.get(node_type, csr_array((count, size), dtype=np.float32)))
            columns[-1].resize((count, size))
        stored = hstack([*columns, csr_array((count, count), dtype=np.float32)], format="csr")
        first = len(graph.type_of)
        adjacency = normalise_rows(stored, first + np.arange(count), graph.type_of)
        by_type = [features if kind == TEXT else features[:0] for kind in range(len(columns))]
        return ArrayHin(graph.node_types, by_type, adjacency, first)

    @cached_property
    def _search(self) -> Search:
        assert self._graph.vectors
        return self._graph.search(self._graph.vectors, self._device)
