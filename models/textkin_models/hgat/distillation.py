"""`--method fast`: an HGAT labels the graph's texts, and a student that learns from it answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import nn

from textkin_models.encoder.encoder import load_model
from textkin_models.encoder.languages import WORD_STARTS
from textkin_models.fast.student import Distiller, Student
from textkin_models.hgat.model import TrainedHgat, sample_size
from textkin_models.hin.graph import TextHin
from textkin_models.learner import Inquiry, Learner, LinksColumns, Reasons
from textkin_models.normalisation import unit_rows
from textkin_models.text.copies import labelled_copies
from textkin_models.text.tokens import tokenize
from textkin_models.text.vocabulary import Vocabulary
from textkin_schema.arrays import Floats
from textkin_schema.corpus import Corpus
from textkin_schema.examples import Examples, Scored, Text
from textkin_schema.options.hgat import ExpansionOptions
from textkin_schema.progress import report_progress
from textkin_schema.records.explanation import Evidence
from textkin_schema.records.reports import GraphInfo

ASKED_THE_GRAPH = "answered by the graph model"

_MOST_REFERENCES = 2000
# Tokenizers list their commonest tokens first.
_MOST_WORDS_ADDED = 30_000


class TrainedStudent:
    """A student with its teacher, which the cascade and the map still need."""

    def __init__(self, student: Student, teacher: TrainedHgat) -> None:
        self._student, self._teacher, self._graph = student, teacher, teacher.graph

    def score(
        self, texts: Sequence[Text], options: ExpansionOptions, stored: bool = False
    ) -> Scored:
        scores, flags, novelty = self._student.score([tokenize(text.body) for text in texts])
        sureness = scores.max(axis=1)
        if self._student.multi_label:
            sureness = np.maximum(scores, 1 - scores).min(axis=1)
        doubtful = sureness < options.cascade
        if doubtful.any():
            asked = [texts[row] for row in np.flatnonzero(doubtful).tolist()]
            scores[doubtful] = self._teacher.score(asked, options, stored).scores
        return Scored(scores, {**flags, ASKED_THE_GRAPH: doubtful}, novelty)

    def explain(self, inquiry: Inquiry) -> Reasons:
        found = [
            Evidence(kind="word", name=word, effect=effect, node=self._word_nodes.get(word))
            for word, effect in inquiry.word_effects.items()
        ]
        linked = (int(piece.node) for piece in found if piece.node)
        # The student has no notion of likeness, so its teacher finds the labelled texts.
        alike = self._teacher.explain(inquiry).alike
        return Reasons(found, self._graph.evidence_query(None, linked), alike=alike)

    def embed(self, texts: Sequence[Text]) -> Floats:
        return self._teacher.embed(texts)

    def warm_ups(self) -> list[Callable[[], object]]:
        return []

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return self._teacher.to_arrays() | self._student.to_arrays()

    @cached_property
    def _word_nodes(self) -> dict[str, str]:
        graph = self._graph
        if "Word" not in graph.first:
            return {}
        uids = map(str, graph.nodes.uids[graph.first["Word"] :].tolist())
        return dict(zip(graph.analyser.vocabulary.words, uids, strict=False))


@dataclass
class StudentLearner:
    """Trains an HGAT, and then fits a student to its scores."""

    teachers: Learner
    hin: TextHin
    corpus: Corpus

    def fit(
        self, train: Examples, dev: Examples | None, multi_label: bool, title: str
    ) -> TrainedStudent:
        teacher = cast(TrainedHgat, self.teachers.fit(train, dev, multi_label, title))
        report_progress(f"{title}: the student")
        # A fold's student must not have read the texts that it is scored on.
        held_out = np.setdiff1d(self.corpus.labelled_digests, train.digests)
        most = sample_size(self.hin, train.classes.shape[1])
        nodes = np.flatnonzero(~np.isin(self.hin.nodes.digests[:most], held_out))
        student = self._distiller.fit(nodes, teacher.stored_scores(nodes), multi_label)
        if train.classes.any(axis=0).all():
            originals = np.unique(labelled_copies(train), return_index=True)[1][:_MOST_REFERENCES]
            student = student.judging_by([tokenize(train.texts[row].body) for row in originals])
        return TrainedStudent(student, teacher)

    def blanked(self, lacking: Mapping[str, Sequence[Text]]) -> Self:
        return replace(self, teachers=cast(LinksColumns, self.teachers).blanked(lacking))

    @property
    def graph(self) -> GraphInfo:
        return self.teachers.graph

    @property
    def warnings(self) -> list[str]:
        return self.teachers.warnings

    def baseline_vectors(self, texts: Sequence[Text]) -> Floats | None:
        return self.teachers.baseline_vectors(texts)

    @cached_property
    def _distiller(self) -> Distiller:
        words = self.hin.analyser.vocabulary.words
        meanings: Floats = np.empty((len(words), 0), np.float32)
        if embedder := self.hin.resources.embedder:
            words, meanings = with_meanings(embedder.locate(), words)
        uids = self.hin.nodes.uids[: sample_size(self.hin, classes=2)]
        tokens = map(tokenize, self.corpus.bodies(uids))
        return Distiller.of(
            words, Vocabulary(words, np.empty(0, np.float32)).counts(tokens), meanings
        )


def with_meanings(folder: Path, words: Sequence[str]) -> tuple[list[str], Floats]:
    """Return these words and then the encoder's own, with unit vectors from its token table."""
    model = load_model(folder)
    # A static encoder has the bare tokenizer, and transformers wrap theirs.
    tokenizer = getattr(model.tokenizer, "backend_tokenizer", model.tokenizer)
    if not hasattr(tokenizer, "encode_batch"):
        return list(words), np.empty((len(words), 0), np.float32)
    tables = (m.weight for m in model.modules() if isinstance(m, nn.Embedding | nn.EmbeddingBag))
    table = max(tables, key=len).detach().numpy()

    numbers = tokenizer.get_vocab()
    tokens = (token.lstrip(WORD_STARTS) for token in sorted(numbers, key=numbers.get))
    own = [token for token in tokens if token.isalpha() and tokenize(token) == [token]]
    known = list(dict.fromkeys([*words, *own[:_MOST_WORDS_ADDED]]))
    tokenizer.no_padding()
    pieces = [found.ids for found in tokenizer.encode_batch(known, add_special_tokens=False)]
    starts = np.cumsum([0, *map(len, pieces)])
    columns = np.array([piece for word in pieces for piece in word], np.int64)
    parts = csr_array(
        (np.ones(len(columns), np.float32), columns, starts), (len(known), len(table))
    )
    vectors = unit_rows(parts @ table)
    return known, unit_rows(vectors - vectors.mean(axis=0))
