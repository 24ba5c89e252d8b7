"""PathWalk as a family of methods: it reads a text with the simplices that Cypher finds for it."""

import hashlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from textkin_graphstore.blobs import read_arrays
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import Listing
from textkin_graphstore.graph import digraph
from textkin_graphstore.graph.graphs import graph_uid
from textkin_graphstore.model import checkpoints
from textkin_models.device import choose_device
from textkin_models.memory import budget_bytes
from textkin_models.pathwalk.paths import UNKNOWN
from textkin_models.pathwalk.tokens import walk_tokens
from textkin_models.pathwalk.training import LabelledPaths, Lexicon, WalkTrainer, scorer_of
from textkin_models.text.tokens import has_content
from textkin_schema.arrays import Floats
from textkin_schema.errors import InputError
from textkin_schema.examples import Examples, Scored, Text
from textkin_schema.jobs import Job
from textkin_schema.options.abstain import NO_KNOWN_WORD
from textkin_schema.options.groups import AnswerOptions
from textkin_schema.options.pathwalk import WalkNetworkOptions, WalkRecipe
from textkin_schema.records.reports import GraphInfo, ModelInfo
from textkin_workers.methods import EffectsOf, Reasons
from textkin_workers.pathwalk.build import digraph_for
from textkin_workers.pathwalk.explain import walk_reasons
from textkin_workers.pathwalk.graph import StoredDigraph, units_of
from textkin_workers.pathwalk.start import encoder_for, lexicon_for

logger = logging.getLogger("textkin.workers")

CUT_SHORT = "cut short at max_length"
#: With fewer labels than either of these, words cannot be learnt from the labels alone.
ENOUGH_LABELS, ENOUGH_PER_CLASS = 1000, 50


class TrainedWalk:
    def __init__(
        self,
        store: Store,
        graph: StoredDigraph,
        options: WalkNetworkOptions,
        arrays: Mapping[str, NDArray[Any]],
        multi_label: bool,
        alone: bool = False,
    ) -> None:
        """`alone` says that no training shares the graph's neighbours, so they can be let go."""
        self._alone = alone
        self._graph, self._arrays, self._multi_label = graph, arrays, multi_label
        device = choose_device(store.settings.device)
        self._scorer = scorer_of(arrays, options, graph.sampler, device)

    def score(self, texts: Sequence[Text], options: AnswerOptions, stored: bool = False) -> Scored:
        paths, lengths = self._graph.paths(text.body for text in texts)
        if self._alone:
            self._graph.sampler.trim()
        self._graph.sampler.prefetch(paths)
        scores = self._scores(self._scorer.logits(paths))
        known = np.add.reduceat(self._is_word[paths.words], paths.starts) > 0
        return Scored(scores, {NO_KNOWN_WORD: ~known, CUT_SHORT: lengths > paths.lengths})

    def explain(self, text: Text, effects_of: EffectsOf, names: Sequence[str]) -> Reasons:
        return walk_reasons(
            self._graph, self._scorer, text, lambda logits: effects_of(self._scores(logits))
        )

    def embed(self, texts: Sequence[Text]) -> Floats:
        paths, _ = self._graph.paths(text.body for text in texts)
        self._graph.sampler.prefetch(paths)
        return self._scorer.sentences(paths)

    def warm_up(self) -> Iterator[None]:
        """Which pairs of words will be asked for cannot be foreseen."""
        return iter(())

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return dict(self._arrays)

    def _scores(self, logits: Floats) -> Floats:
        given = torch.from_numpy(logits)
        return (given.sigmoid() if self._multi_label else given.softmax(dim=1)).numpy()

    @cached_property
    def _is_word(self) -> NDArray[np.bool_]:
        """By token number. Only a word that was learnt makes a text known, and no full stop."""
        words = self._graph.tokens.words
        is_word = np.zeros(len(self._graph.tokens.uids), bool)
        is_word[list(words)] = [has_content(word) for word in words.values()]
        is_word[UNKNOWN] = False
        # The last tokens may have been erased since.
        is_word &= self._arrays["learnt"][: len(is_word)]
        return is_word


class WalkLearner:
    def __init__(self, store: Store, job: Job, listing: Listing) -> None:
        recipe = job.options.train.recipe
        assert isinstance(recipe, WalkRecipe)
        self._store, self._job, self._recipe = store, job, recipe
        checkpoints.prune_checkpoints(store, job.project)
        self._listing, self._ref = listing, encoder_for(store, job, recipe, listing)
        # A model's fingerprint takes in its graph, and so the encoder too.
        tag = self._ref.identity if self._ref else ""
        graph = digraph_for(store, job, recipe.graph, listing, tag)
        self.graph = graph.model_copy(update={"encoder": self._ref})
        if self.graph.nodes["Token"] == 1:
            raise InputError(
                f"No word occurs {recipe.graph.min_count} times, so PathWalk has nothing to learn "
                "from. Add texts, lower min_count, or use --method hgat."
            )
        self._digraph = StoredDigraph(store, self.graph, recipe.network)
        self.warnings = self._few_labels() + self._long_texts()

    def fit(
        self, train: Examples, dev: Examples | None, multi_label: bool, title: str
    ) -> TrainedWalk:
        store, job, recipe = self._store, self._job, self._recipe
        parts = [self._as_paths(part) for part in (train, dev) if part]
        trainer = WalkTrainer(
            self._lexicon,
            self._digraph.sampler,
            parts[0],
            recipe,
            job.options.train.seed,
            choose_device(store.settings.device),
            multi_label,
        )
        training = self._hash(parts, multi_label)
        if state := checkpoints.take_checkpoint(store, job.project, job.id, training):
            trainer.restore(state)
            logger.info("%s goes on from its checkpoint after epoch %d.", title, trainer.epoch)
        for part in parts:
            self._digraph.sampler.prefetch(part.paths, budget_bytes(store.settings) / 2)
        for _ in trainer.epochs(parts[1] if dev else None, title):
            checkpoints.save_checkpoint(
                store, job.project, job.id, training, trainer.epoch, trainer.state()
            )
        if dev:
            kept = trainer.epoch - trainer.stale
            logger.info("%s: epoch %d of %d did best on the dev texts.", title, kept, trainer.epoch)
        learnt = np.full(self._lexicon.words, self._lexicon.word_vectors is not None)
        learnt[parts[0].paths.words] = True
        arrays = trainer.best | {"learnt": learnt}
        return TrainedWalk(store, self._digraph, recipe.network, arrays, multi_label)

    def baseline_vectors(self, texts: Sequence[Text]) -> Floats | None:
        return None

    @cached_property
    def _lexicon(self) -> Lexicon:
        given = self._store, self._job, self._recipe, self._digraph, self._listing, self._ref
        return lexicon_for(*given)

    def _as_paths(self, examples: Examples) -> LabelledPaths:
        paths, _ = self._digraph.paths(text.body for text in examples.texts)
        return LabelledPaths(paths, examples.classes)

    def _hash(self, parts: Sequence[LabelledPaths], multi_label: bool) -> str:
        """Of all that decides a training."""
        seed, edges = self._job.options.train.seed, self._lexicon.edge_keys
        settings = f"{self.graph.id} {self._recipe.model_dump_json()} {seed} {multi_label}"
        digest = hashlib.sha256(f"{settings} {self._lexicon.words}".encode() + edges.tobytes())
        for part in parts:
            for array in (part.paths.words, part.paths.lengths, part.classes):
                digest.update(f"{array.shape}".encode() + array.tobytes())
        return digest.hexdigest()

    def _few_labels(self) -> list[str]:
        labels = self._listing.labels
        classes = len({name for names in labels.values() for name in names})
        enough = max(ENOUGH_LABELS, ENOUGH_PER_CLASS * classes)
        if len(labels) >= enough:
            return []
        return [
            f"PathWalk learns from labelled texts alone, and needs about {enough:,} or more. "
            f"With {len(labels):,}, --method hgat is likely to do far better."
        ]

    def _long_texts(self) -> list[str]:
        limit = self._recipe.network.max_length
        if not (cut := int((self._digraph.lengths > limit).sum())):
            return []
        return [
            f"PathWalk reads only the first {limit} tokens of {cut:,} long text(s). "
            "--set max_length=N raises that."
        ]


def learner(store: Store, job: Job, listing: Listing, prompts: Sequence[str | None]) -> WalkLearner:
    return WalkLearner(store, job, listing)


def load(
    store: Store, project: str, info: ModelInfo, arrays: Mapping[str, NDArray[Any]]
) -> TrainedWalk:
    assert isinstance(info.recipe, WalkRecipe)
    options = info.recipe.network
    graph = StoredDigraph(store, info.graph, options)
    return TrainedWalk(store, graph, options, arrays, info.thresholds is not None, alone=True)


def erase(store: Store, project: str, graph: GraphInfo, texts: Mapping[int, str]) -> None:
    """Lower the counts that these texts added to. Words and edges that only they had go."""
    members = read_arrays(store, graph_uid(graph.id), "nodes")["uids"]
    tokens, units = digraph.Tokens.read(store, graph.id), units_of(graph)
    erased = np.intersect1d(members, np.array(list(texts), np.int64)).tolist()
    paths = {text: tokens.path(walk_tokens(texts[text], units)) for text in erased}
    digraph.erase_paths(store, graph.id, tokens, paths)
