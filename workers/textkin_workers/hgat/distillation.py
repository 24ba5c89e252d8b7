"""`--method fast`: an HGAT labels the stored texts, and a student that learns from it answers."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from textkin_graphstore.corpus import texts
from textkin_graphstore.corpus.texts import Listing
from textkin_graphstore.graph import evidence
from textkin_models.encoder.word_meanings import with_meanings
from textkin_models.fast.distilling import Distiller
from textkin_models.fast.student import Student
from textkin_models.text.tokens import tokenize
from textkin_models.text.vocabulary import Vocabulary
from textkin_schema.arrays import Floats
from textkin_schema.examples import Examples, Scored, Text
from textkin_schema.options.abstain import NO_KNOWN_WORD
from textkin_schema.options.groups import AnswerOptions
from textkin_schema.options.hgat import ExpansionOptions
from textkin_schema.progress import report_progress
from textkin_schema.records.explanation import Evidence
from textkin_workers.encoding import encoder_folder
from textkin_workers.hgat.graph import StoredHin
from textkin_workers.hgat.words import sample_size
from textkin_workers.methods import EffectsOf, Reasons, Trained

if TYPE_CHECKING:
    from textkin_workers.hgat.method import HgatLearner

ASKED_THE_GRAPH = "answered by the graph model"

_MOST_WORDS_EXPLAINED = 100


class TrainedStudent:
    """It keeps its teacher, for the cascade and the map."""

    def __init__(self, student: Student, teacher: Trained, graph: StoredHin) -> None:
        self._student, self._teacher, self._graph = student, teacher, graph

    def score(self, texts: Sequence[Text], options: AnswerOptions, stored: bool = False) -> Scored:
        assert isinstance(options, ExpansionOptions)
        scores, unknown = self._student.scores([tokenize(text.body) for text in texts])
        sureness = scores.max(axis=1)
        if self._student.multi_label:
            sureness = np.maximum(scores, 1 - scores).min(axis=1)
        doubtful = sureness < options.cascade
        if doubtful.any():
            asked = [texts[row] for row in np.flatnonzero(doubtful).tolist()]
            scores[doubtful] = self._teacher.score(asked, options, stored).scores
        return Scored(scores, {NO_KNOWN_WORD: unknown, ASKED_THE_GRAPH: doubtful})

    def explain(self, text: Text, effects_of: EffectsOf, names: Sequence[str]) -> Reasons:
        tokens = tokenize(text.body)
        words = list(dict.fromkeys(tokens))[:_MOST_WORDS_EXPLAINED]
        without = [[token for token in tokens if token != word] for word in words]
        effects = effects_of(self._student.scores([tokens, *without])[0])
        nodes = self._word_nodes
        found = [
            Evidence(kind="word", name=word, effect=effect, node=nodes.get(word))
            for word, effect in zip(words, effects.tolist(), strict=True)
        ]
        found.sort(key=lambda piece: -piece.effect)
        linked = (int(piece.node) for piece in found if piece.node)
        return Reasons(found, evidence.links_query(self._graph.info.id, None, linked))

    def embed(self, texts: Sequence[Text]) -> Floats:
        return self._teacher.embed(texts)

    def warm_up(self) -> Iterator[None]:
        return iter(())

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return self._teacher.to_arrays() | self._student.to_arrays()

    @cached_property
    def _word_nodes(self) -> dict[str, str]:
        graph = self._graph
        if "Word" not in graph.first:
            return {}
        uids = map(str, graph.nodes.uids[graph.first["Word"] :].tolist())
        return dict(zip(graph.analyser.vocabulary.words, uids, strict=False))


class StudentLearner:
    def __init__(
        self, project: str, teachers: "HgatLearner", graph: StoredHin, listing: Listing
    ) -> None:
        self._project, self._teachers, self._stored = project, teachers, graph
        self.graph, self.warnings = teachers.graph, teachers.warnings
        self._labelled = listing.digests[np.isin(listing.uids, np.array(list(listing.labels)))]

    def fit(self, train: Examples, dev: Examples | None, multi_label: bool, title: str) -> Trained:
        teacher = self._teachers.fit(train, dev, multi_label, title)
        report_progress(f"{title}: the student")
        # A fold's student must not have read the texts that it is scored on.
        held_out = np.setdiff1d(self._labelled, train.digests)
        most = sample_size(self._stored, train.classes.shape[1])
        nodes = np.flatnonzero(~np.isin(self._stored.nodes.digests[:most], held_out))
        student = self._distiller.fit(nodes, teacher.stored_scores(nodes), multi_label)
        return TrainedStudent(student, teacher, self._stored)

    def baseline_vectors(self, texts: Sequence[Text]) -> Floats | None:
        return self._teachers.baseline_vectors(texts)

    @cached_property
    def _distiller(self) -> Distiller:
        graph, store = self._stored, self._stored.store
        words = graph.analyser.vocabulary.words
        meanings: Floats = np.empty((len(words), 0), np.float32)
        if ref := graph.info.encoder:
            words, meanings = with_meanings(encoder_folder(store, self._project, ref), words)
        uids = graph.nodes.uids[: sample_size(graph, classes=2)]
        tokens = (tokenize(body) for _, body in texts.read_texts(store, uids))
        return Distiller(words, Vocabulary(words, np.empty(0, np.float32)).counts(tokens), meanings)
