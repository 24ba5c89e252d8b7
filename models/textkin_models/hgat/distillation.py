"""`--method fast`: an HGAT labels the graph's texts, and a student that learns from it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self, cast

import numpy as np
from scipy.sparse import csr_array

from textkin_models.encoder.languages import WORD_STARTS
from textkin_models.fast.student import Distiller
from textkin_models.hgat.cascade import TrainedStudent
from textkin_models.hgat.model import TrainedHgat, sample_size
from textkin_models.hin.graph import TextHin
from textkin_models.learner import Learner, LinksColumns
from textkin_models.normalisation import unit_rows
from textkin_models.text.copies import labelled_copies
from textkin_models.text.tokens import tokenize
from textkin_models.text.vocabulary import Vocabulary
from textkin_schema.arrays import Floats
from textkin_schema.corpus import Corpus
from textkin_schema.examples import Examples, Text
from textkin_schema.progress import report_progress
from textkin_schema.records.reports import GraphInfo

_MOST_REFERENCES = 2000
# Tokenizers list their commonest tokens first.
_MOST_WORDS_ADDED = 30_000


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
            student = student.judging_by([train.texts[row].body for row in originals])
        return TrainedStudent(student, teacher.graph, lambda: teacher)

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
    # Only a training of `fast` pays for importing onnx.
    from textkin_models.encoder.token_table import token_table

    if not (found := token_table(folder)):
        return list(words), np.empty((len(words), 0), np.float32)
    tokenizer, table = found
    numbers = tokenizer.get_vocab()
    tokens = (token.lstrip(WORD_STARTS) for token in sorted(numbers, key=numbers.__getitem__))
    own = [token for token in tokens if token.isalpha() and tokenize(token) == [token]]
    known = list(dict.fromkeys([*words, *own[:_MOST_WORDS_ADDED]]))
    pieces = [one.ids for one in tokenizer.encode_batch(known, add_special_tokens=False)]
    starts = np.cumsum([0, *map(len, pieces)])
    columns = np.array([piece for word in pieces for piece in word], np.int64)
    parts = csr_array(
        (np.ones(len(columns), np.float32), columns, starts), (len(known), len(table))
    )
    vectors = unit_rows(parts @ table)
    return known, unit_rows(vectors - vectors.mean(axis=0))
