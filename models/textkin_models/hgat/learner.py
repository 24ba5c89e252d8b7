"""Trains HGATs on one graph."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast

import numpy as np

from textkin_models.device import choose_device
from textkin_models.hgat.distillation import StudentLearner
from textkin_models.hgat.memory import USUAL_WIDTH, Demand, largest_batch
from textkin_models.hgat.model import TrainedHgat
from textkin_models.hgat.naming import with_names, with_pseudo_labels
from textkin_models.hgat.neighbourhood import Whitener, neighbourhood_for
from textkin_models.hgat.training import Trainer, averaged
from textkin_models.hgat.typical import Typicality
from textkin_models.hin.blanked import BlankedHin
from textkin_models.hin.build import MemoryHin, build_hin
from textkin_models.hin.graph import TextHin
from textkin_models.hin.new_texts import find_texts, place_texts
from textkin_models.hin.novelty import NoveltyDetector
from textkin_models.labels import Prompt
from textkin_models.learner import Learner
from textkin_models.resources import Resources
from textkin_models.text.copies import labelled_copies
from textkin_schema.arrays import Floats, Hin, Labelled
from textkin_schema.corpus import Corpus
from textkin_schema.examples import Examples, Text
from textkin_schema.options.hgat import HgatRecipe
from textkin_schema.options.training import TrainOptions
from textkin_schema.records.reports import GraphInfo

logger = logging.getLogger("textkin.models")

_RUNS_AT_HIGH_EFFORT = 3


@dataclass(frozen=True)
class HgatLearner:
    """Fits a network to some of the graph's texts, and to its pseudo-labels for the others."""

    hin: TextHin
    recipe: HgatRecipe
    seed: int
    #: This has a prompt for each class, or none at all.
    prompts: Sequence[Prompt] = ()

    def fit(
        self, train: Examples, dev: Examples | None, multi_label: bool, title: str
    ) -> TrainedHgat:
        # A dev file's vectors are kept, or each fold would encode it again.
        texts = [*train.texts, *(dev.texts if dev else [])]
        graph: Hin
        found = find_texts(self.hin, texts, keep_vectors=True)
        graph, nodes, _, _ = place_texts(self.hin, texts, found)
        labelled, names = Labelled(nodes[: len(train)], train.classes), None
        watched = Labelled(nodes[len(train) :], dev.classes) if dev else None
        unlabelled = np.setdiff1d(np.arange(len(self.hin.nodes.digests)), nodes)

        seeded = any(prompt.seeds for prompt in self.prompts)
        # A class that has only a name would seem far from everything labelled.
        unjudged = seeded and not train.classes.any(axis=0).all()
        stored = labelled.nodes < len(self.hin.type_of)
        novelty = NoveltyDetector(self.hin, self.hin.analyser.centre, labelled.take(stored))
        if self.recipe.tunes and not unjudged:
            novelty.judge_by_unlabelled(unlabelled)
        elif not unjudged:
            novelty.judge_by_labelled(labelled_copies(train)[stored])
        similar = neighbourhood_for(
            self._whitener, graph, labelled, self.recipe.network.read_topics
        )
        if self.recipe.fit.names_count and self.hin.context.dense:
            graph, names = with_names(self.hin, graph, labelled, self.prompts)
        if seeded:
            labelled = with_pseudo_labels(
                self.hin, graph, labelled, self.prompts, unlabelled, self.seed
            )
            unlabelled = np.setdiff1d(unlabelled, labelled.nodes)

        device = choose_device(self.hin.resources.settings.device)
        recipe = self._within_memory(train.classes.shape[1])
        trainers = [
            Trainer(graph, labelled, recipe, self.seed, device, multi_label, similar, run)
            for run in range(_RUNS_AT_HIGH_EFFORT if recipe.high_effort else 1)
        ]
        filtered = recipe.fit.balance and recipe.fit.self_training_rounds and not multi_label
        is_typical = Typicality.of(graph, labelled).holds if filtered else None
        network = averaged([t.fit(unlabelled, title, watched, is_typical, names) for t in trainers])
        model = TrainedHgat(self.hin, network, novelty, recipe, self.seed, trainers[0].smoothing)
        model.fit_word_smoothing()
        return model

    def blanked(self, lacking: Mapping[str, Sequence[Text]]) -> Self:
        return replace(self, hin=BlankedHin(self.hin, lacking))

    @property
    def graph(self) -> GraphInfo:
        return self.hin.info

    @property
    def warnings(self) -> list[str]:
        warnings = []
        if not self.graph.widths["Text"]:
            warnings.append(
                f"No word is in {self.recipe.graph.min_texts} texts or more, so the texts have no "
                "features. Add texts, or lower min_texts."
            )
        if cut := self.graph.cut_short:
            warnings.append(f"The encoder read only the beginning of {cut:,} long text(s).")
        return warnings

    def baseline_vectors(self, texts: Sequence[Text]) -> Floats | None:
        if not (self.hin.context.dense and (embedder := self.hin.resources.embedder)):
            return None
        return embedder.vectors([text.body for text in texts])[0]

    @cached_property
    def _whitener(self) -> Whitener:
        return Whitener(self.hin)

    def _within_memory(self, classes: int) -> HgatRecipe:
        recipe, texts = self.recipe, self.graph.nodes["Text"]
        width = self.graph.widths["Text"] if self.hin.context.dense else USUAL_WIDTH
        most = largest_batch(Demand(texts, classes, width, recipe), self.hin.resources.settings)
        if most is None or (recipe.fit.batch_size or texts) <= most:
            return recipe
        logger.info("To fit into memory, a step trains on a sample of at most %d texts.", most)
        return recipe.changed({"batch_size": most})


def learner_on(
    graph: TextHin, corpus: Corpus, recipe: HgatRecipe, seed: int, prompts: Sequence[Prompt]
) -> Learner:
    """Return the recipe's learner on a graph of this corpus: HGAT itself, or its student."""
    teachers = HgatLearner(graph, recipe, seed, prompts)
    return StudentLearner(teachers, graph, corpus) if recipe.fit.student else teachers


def learner_in_memory(
    corpus: Corpus, options: TrainOptions, resources: Resources, prompts: Sequence[Prompt]
) -> Learner:
    recipe = cast(HgatRecipe, options.recipe)
    graph = MemoryHin(build_hin(corpus, recipe.graph, resources, "memory"), corpus, resources)
    return learner_on(graph, corpus, recipe, options.seed, prompts)
