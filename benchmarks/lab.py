"""Trains many HGATs on one graph in memory, with no Neo4j and no job."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, cast

import numpy as np
from scipy.sparse import csr_array

from benchmarks.splits import Row
from benchmarks.standalone import Changes, Figures, Setup, corpus_with, figures_of, labelled_texts
from textkin_models.classifier import Classifier
from textkin_models.evaluation import metrics
from textkin_models.evaluation.baseline import Baseline
from textkin_models.evaluation.multilabel import decide
from textkin_models.evaluation.shares import correct_shares
from textkin_models.evaluation.validation import Folds
from textkin_models.hgat.learner import HgatLearner, learner_on
from textkin_models.hgat.model import TrainedHgat
from textkin_models.hin.build import HinParts, MemoryHin, build_hin
from textkin_models.labels import Prompt, TrainingSet, gather_labels
from textkin_models.learner import Trained
from textkin_models.resources import Resources
from textkin_schema.arrays import Floats, Ints
from textkin_schema.corpus import Corpus
from textkin_schema.examples import Examples, Text
from textkin_schema.jobs import TEXTS_PER_PART
from textkin_schema.keys import body_digest
from textkin_schema.options.hgat import HgatRecipe
from textkin_schema.options.training import TrainOptions
from textkin_schema.records.encoder import EncoderChoice, EncoderRef
from textkin_schema.records.reports import Calibration

_SAMPLE = 4000


class AblatedHin(MemoryHin):
    """A graph with no edges to some node types. No type's edges or features depend on another's."""

    def __init__(
        self, parts: HinParts, corpus: Corpus, resources: Resources, types: Collection[str]
    ) -> None:
        super().__init__(parts, corpus, resources)
        self._hidden = np.array([kind.name in types for kind in self.node_types])

    def edges(self, nodes: Ints) -> csr_array:
        rows = super().edges(nodes)
        self_loops = rows.indices == np.repeat(nodes, np.diff(rows.indptr))
        rows.data *= ~self._hidden[self.type_of[rows.indices]] | self_loops
        rows.eliminate_zeros()
        return rows


@dataclass
class Lab:
    """The graph of some rows, which knows none of their labels, and the recipe that it is for."""

    setup: Setup
    options: TrainOptions
    stored: list[Row]
    names: list[str]
    corpus: Corpus
    parts: HinParts
    graph: MemoryHin
    choice: EncoderChoice | None

    @classmethod
    def of(
        cls,
        setup: Setup,
        stored: list[Row],
        method: str = "hgat",
        changes: Changes | None = None,
        encoder: str | None = None,
        choice: EncoderChoice | None = None,
    ) -> Self:
        options = setup.options(method, changes or {}, encoder=encoder)
        shape = cast(HgatRecipe, options.recipe).graph
        corpus = corpus_with(stored, [], shape.link)
        resources = setup.resources(corpus, options, choice)
        parts = build_hin(corpus, shape, resources, "benchmark")
        names = sorted({name for row in stored for name in row["label"].split("|")})
        graph = MemoryHin(parts, corpus, resources)
        return cls(setup, options, stored, names, corpus, parts, graph, choice)

    @property
    def recipe(self) -> HgatRecipe:
        return cast(HgatRecipe, self.options.recipe)

    @property
    def prompts(self) -> list[Prompt]:
        return TrainingSet(self.names, self.examples([]), None, {}).prompts

    def without(self, types: Collection[str]) -> Self:
        return replace(self, graph=AblatedHin(self.parts, self.corpus, self.graph.resources, types))

    def examples(self, rows: Iterable[Row]) -> Examples:
        return Examples.of(labelled_texts(rows, self.recipe.graph.link), self.names)

    def vectors(self, texts: Sequence[Text], other: EncoderRef | None = None) -> Floats:
        """Return the vectors that the baselines learn from: the graph's encoder's, or another's."""
        embedder = self.setup.embedder(other) if other else self.graph.resources.embedder
        assert embedder
        return embedder.vectors([text.body for text in texts])[0]

    def learner(self, seed: int, **changes: object) -> HgatLearner:
        return HgatLearner(self.graph, self.recipe.changed(changes), seed, self.prompts)

    def train(self, train: list[Row], dev: list[Row], seed: int, **changes: object) -> TrainedHgat:
        """Train as `train --dev` does: a method that does not stop early learns from both."""
        learner = self.learner(seed, **changes)
        if learner.recipe.fit.patience:
            return learner.fit(self.examples(train), self.examples(dev), False, "Training")
        return learner.fit(self.examples(train + dev), None, False, "Training")

    def classifier(
        self, train: list[Row], dev: list[Row], seed: int, evaluate: bool = False
    ) -> Classifier:
        """Train a whole model, with its calibration and any thresholds for several labels."""
        corpus = corpus_with(self.stored, train, self.recipe.graph.link)
        options = self.options.model_copy(update={"seed": seed, "evaluate": evaluate})
        # A rare class may have no labelled text, and the model then lacks it.
        prompts = gather_labels(corpus, options, {}, None).prompts
        learner = learner_on(self.graph, corpus, self.recipe, seed, prompts)
        return self.setup.classifier(corpus, dev, learner, options, self.choice)

    def corrected(self, model: Trained, known: Examples) -> Calibration:
        """Correct for the class shares of the unlabelled texts, as a training would."""
        labelled = set(known.texts)
        texts = [text for text in self._stored_texts if text not in labelled][:_SAMPLE]
        sample = model.score(texts, self.recipe.answer).scores
        return Calibration(offsets=correct_shares(sample, known.classes.sum(axis=0)).offsets)

    def regression(
        self,
        known: Examples,
        asked: Sequence[Text],
        seed: int = 0,
        multi_label: bool = False,
        other: EncoderRef | None = None,
    ) -> Floats:
        """Return the scores of encoder + LR, tuned as the product's baseline is."""
        folds = Folds.of(known, seed)
        assert folds
        fitted = Baseline.tuned(folds, self.vectors(known.texts, other), multi_label).fit()
        return fitted.scores(self.vectors(asked, other), multi_label)

    def score(self, model: TrainedHgat, rows: list[Row], **changes: object) -> Figures:
        asked = self.examples(rows)
        options = self.recipe.changed(changes).answer
        # The product makes one joint graph for each part of a job.
        size = TEXTS_PER_PART if options.joint else len(asked)
        batches = (asked.texts[start : start + size] for start in range(0, len(asked), size))
        scores = np.concatenate([model.score(batch, options).scores for batch in batches])
        return self.figures(asked, scores)

    def figures(self, asked: Examples, scores: Floats) -> Figures:
        chosen = decide(scores, None, at_least_one=True)
        return figures_of(
            metrics.evaluate(metrics.count_outcomes(asked.classes, chosen, self.names))
        )

    @cached_property
    def _stored_texts(self) -> list[Text]:
        texts = set(self.examples(self.stored).texts)
        return sorted(texts, key=lambda text: body_digest(text.body))


@dataclass
class Labs:
    """The graphs of one set of rows, for each encoder that a draw of their labels chooses."""

    setup: Setup
    stored: list[Row]
    _built: dict[EncoderRef | None, Lab] = field(default_factory=dict)

    def chosen_by(self, known: list[Row]) -> Lab:
        choice = self.setup.choice(known)
        if (encoder := choice and choice.encoder) not in self._built:
            self._built[encoder] = Lab.of(self.setup, self.stored, choice=choice)
        return replace(self._built[encoder], choice=choice)
