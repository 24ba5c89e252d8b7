"""HGAT as a family of methods: it trains on subgraphs that Cypher reads from the store."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import Listing
from textkin_graphstore.work.parts import step_results
from textkin_models.device import choose_device
from textkin_models.fast.student import Student
from textkin_models.hgat.memory import USUAL_WIDTH, Demand, largest_batch
from textkin_models.hgat.network import Hgat
from textkin_models.hgat.training import Trainer
from textkin_models.hgat.word_smoothing import WordSmoothing
from textkin_models.hin.joined import JoinedHin
from textkin_models.hin.novelty import UNJUDGED, NoveltyDetector, ReferenceDistances
from textkin_schema.arrays import Floats, Ints, Labelled
from textkin_schema.examples import Examples, Scored, Text
from textkin_schema.jobs import Job
from textkin_schema.options.groups import AnswerOptions
from textkin_schema.options.hgat import ExpansionOptions, HgatRecipe
from textkin_schema.payloads import ENCODER
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.records.reports import GraphInfo, ModelInfo
from textkin_schema.settings import Settings
from textkin_workers.hgat.build import graph_for
from textkin_workers.hgat.distillation import StudentLearner, TrainedStudent
from textkin_workers.hgat.erase import erase_texts
from textkin_workers.hgat.expansion import Expansion
from textkin_workers.hgat.explain import HgatExplainer
from textkin_workers.hgat.graph import StoredHin
from textkin_workers.hgat.name_start import with_guesses
from textkin_workers.hgat.new_texts import InductiveLinker, Placed
from textkin_workers.hgat.words import WordSmoother, fit_words, smooths_words
from textkin_workers.methods import EffectsOf, Learner, Reasons, Trained

logger = logging.getLogger("textkin.workers")

_NODES_PER_WARMING, _MOST_NODES_WARMED = 500, 300_000


class TrainedHgat:
    def __init__(
        self,
        placer: InductiveLinker,
        network: Hgat,
        familiarity: NoveltyDetector,
        recipe: HgatRecipe,
        seed: int,
        words: WordSmoothing | None = None,
    ) -> None:
        """`words` are fitted here unless they are given."""
        self._placer, self._network, self._familiarity = placer, network, familiarity
        self._expansion = Expansion(placer.graph, network, recipe.fit.smoothing, seed)
        self._words: WordSmoother | None = None
        if smooths_words(placer.graph, recipe):
            share = recipe.fit.word_smoothing
            words = words or fit_words(placer.graph, self._expansion.scorer, network, share)
            self._words = WordSmoother(placer.graph, words, share, network.multi_label)
        self._last: tuple[tuple[tuple[Text, ...], bool], Placed] | None = None

    def score(self, texts: Sequence[Text], options: AnswerOptions, stored: bool = False) -> Scored:
        assert isinstance(options, ExpansionOptions)
        graph, nodes, flags, _ = self._placed(tuple(texts), stored)
        scores = np.empty((len(texts), self._network.classes), np.float32)
        new = nodes >= len(self._placer.graph.type_of)
        scores[~new] = self._expansion.scorer.stored(nodes[~new])
        if isinstance(graph, JoinedHin):
            scores[new] = self._expansion.scores(graph, nodes[new], options)
        if self._words:
            scores = self._words(graph, nodes, scores)
        return Scored(scores, flags, self._familiarity.novelty(graph, nodes))

    def stored_scores(self, nodes: Ints) -> Floats:
        scores = self._expansion.scorer.stored(nodes)
        return self._words(self._placer.graph, nodes, scores) if self._words else scores

    def scores_of_copies(self, copies: JoinedHin, text: int, count: int) -> Floats:
        """The graph's last `count` nodes are copies of the text, with other edges."""
        scores = self._expansion.scorer.new(copies)[-count:]
        nodes = len(copies.type_of) - count + np.arange(count)
        return self._words(copies, nodes, scores, np.full(count, text)) if self._words else scores

    def explain(self, text: Text, effects_of: EffectsOf, names: Sequence[str]) -> Reasons:
        explainer = HgatExplainer(self._placer.graph, self._expansion.scorer, self._familiarity)
        return explainer.reasons(
            self._placed((text,), False), self.scores_of_copies, effects_of, names
        )

    def embed(self, texts: Sequence[Text]) -> Floats:
        graph, nodes, _, _ = self._placed(tuple(texts), True)
        if isinstance(graph, JoinedHin):
            self._expansion.scorer.new(graph)
        return self._expansion.scorer.hidden(nodes, graph)

    def warm_up(self) -> Iterator[None]:
        graph = self._placer.graph
        size, texts = len(graph.type_of), len(graph.nodes.digests)
        if size > _MOST_NODES_WARMED:
            return
        # All edges come first, or the first step would follow them through most of the graph.
        for start in range(0, size, _NODES_PER_WARMING):
            graph.expand(np.arange(start, min(start + _NODES_PER_WARMING, size)), 1)
            yield
        for start in range(0, texts, _NODES_PER_WARMING):
            nodes = np.arange(start, min(start + _NODES_PER_WARMING, texts))
            self._expansion.scorer.stored(nodes)
            self._familiarity.novelty(graph, nodes)
            yield

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        known = self._familiarity
        return self._network.to_arrays() | {
            "labelled_nodes": known.labelled.nodes,
            "labelled_classes": known.labelled.classes,
            **known.usual._asdict(),
            **(self._words.fitted.to_arrays() if self._words else {}),
        }

    def _placed(self, texts: tuple[Text, ...], stored: bool) -> Placed:
        """An explanation follows its text's score, and should not encode it again."""
        if self._last is None or self._last[0] != (texts, stored):
            self._last = (texts, stored), self._placer.place(texts, keep_vectors=stored)
        return self._last[1]


class HgatLearner:
    def __init__(
        self,
        settings: Settings,
        placer: InductiveLinker,
        recipe: HgatRecipe,
        seed: int,
        prompts: Sequence[str | None] = (),
    ) -> None:
        self._prompts = prompts
        self._settings, self._placer, self._recipe, self._seed = settings, placer, recipe, seed
        self.graph = placer.graph.info
        self.warnings = []
        if not self.graph.widths["Text"]:
            self.warnings.append(
                f"No word is in {recipe.graph.min_texts} texts or more, so the texts have no "
                "features. Add texts, or lower min_texts."
            )
        if cut := self.graph.cut_short:
            self.warnings.append(f"The encoder read only the beginning of {cut:,} long text(s).")

    def fit(
        self, train: Examples, dev: Examples | None, multi_label: bool, title: str
    ) -> TrainedHgat:
        # A dev file's vectors are kept, or each fold would encode it again.
        texts = [*train.texts, *(dev.texts if dev else [])]
        graph, nodes, _, _ = self._placer.place(texts, keep_vectors=True)
        labelled = Labelled(nodes[: len(train)], train.classes)
        watched = Labelled(nodes[len(train) :], dev.classes) if dev else None
        unlabelled = np.setdiff1d(np.arange(len(self._placer.graph.nodes.digests)), nodes)
        stored = self._placer.graph
        # A class that has only a name would seem far from everything labelled.
        unjudged = any(self._prompts) and not train.classes.any(axis=0).all()
        own = labelled.take(labelled.nodes < len(stored.type_of))
        familiarity = NoveltyDetector(
            stored, stored.analyser.centre, own, UNJUDGED if unjudged else None
        )
        if self._recipe.fit.effort == "high" and not unjudged:
            familiarity.judge_by(unlabelled)
        if any(self._prompts):
            labelled = with_guesses(
                self._placer, graph, labelled, self._prompts, unlabelled, self._seed
            )
            unlabelled = np.setdiff1d(unlabelled, labelled.nodes)
        device = choose_device(self._settings.device)
        recipe = self._within_memory(train.classes.shape[1])
        trainer = Trainer(graph, labelled, recipe, self._seed, device, multi_label)
        network = trainer.fit(unlabelled, title, watched)
        return TrainedHgat(self._placer, network, familiarity, recipe, self._seed)

    def baseline_vectors(self, texts: Sequence[Text]) -> Floats | None:
        return self._placer.vectors(texts)[0] if self._placer.graph.vectors else None

    def _within_memory(self, classes: int) -> HgatRecipe:
        recipe, texts = self._recipe, self.graph.nodes["Text"]
        width = self.graph.widths["Text"] if self._placer.graph.vectors else USUAL_WIDTH
        most = largest_batch(Demand(texts, classes, width, recipe), self._settings)
        if most is None or (recipe.fit.batch_size or texts) <= most:
            return recipe
        logger.info("To fit into memory, a step trains on a sample of at most %d texts.", most)
        return recipe.changed({"batch_size": most})


def learner(store: Store, job: Job, listing: Listing, prompts: Sequence[str | None]) -> Learner:
    ref = ENCODER.load(next(step_results(store, job.id, "plan")))
    # This is the untuned encoder, whatever effort is asked for.
    return learner_on(store, job, listing, prompts, ref, {"effort": "normal"})


def learner_on(
    store: Store,
    job: Job,
    listing: Listing,
    prompts: Sequence[str | None],
    ref: EncoderRef | None,
    changes: Mapping[str, object] | None = None,
) -> Learner:
    """With this encoder, and these changes to the job's settings."""
    recipe, seed = job.options.train.recipe.changed(changes or {}), job.options.train.seed
    assert isinstance(recipe, HgatRecipe)
    graph = StoredHin(store, job.project, graph_for(store, job, recipe.graph, listing, ref))
    found = HgatLearner(
        store.settings, InductiveLinker(store, job.project, graph), recipe, seed, prompts
    )
    return StudentLearner(job.project, found, graph, listing) if recipe.fit.student else found


def load(
    store: Store, project: str, info: ModelInfo, arrays: Mapping[str, NDArray[Any]]
) -> Trained:
    assert isinstance(info.recipe, HgatRecipe)
    graph = StoredHin(store, project, info.graph)
    classes, several = len(info.labels), info.thresholds is not None
    network = Hgat(graph.node_types, classes, info.recipe.network, torch.Generator(), several)
    network.load_arrays(arrays)
    network.to(choose_device(store.settings.device))
    labelled = Labelled(arrays["labelled_nodes"], arrays["labelled_classes"])
    usual = ReferenceDistances(*(arrays[name] for name in ReferenceDistances._fields))
    familiarity = NoveltyDetector(graph, graph.analyser.centre, labelled, usual)
    words = WordSmoothing.from_arrays(arrays) if smooths_words(graph, info.recipe) else None
    placer = InductiveLinker(store, project, graph)
    model = TrainedHgat(placer, network, familiarity, info.recipe, info.seed, words)
    if info.recipe.fit.student:
        return TrainedStudent(Student.from_arrays(arrays), model, graph)
    return model


def erase(store: Store, project: str, graph: GraphInfo, texts: Mapping[int, str]) -> None:
    erase_texts(store, graph, np.array(list(texts), np.int64))
