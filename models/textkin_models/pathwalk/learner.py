"""Trains PathWalks on one digraph."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, cast

import numpy as np

from textkin_models.device import choose_device
from textkin_models.labels import Prompt
from textkin_models.memory import budget_bytes
from textkin_models.pathwalk.digraph import Digraph, MemoryDigraph, build_digraph
from textkin_models.pathwalk.lexicon import lexicon_for
from textkin_models.pathwalk.model import TrainedWalk
from textkin_models.pathwalk.training import Arrays, LabelledPaths, Lexicon, WalkTrainer
from textkin_models.resources import Resources
from textkin_schema.arrays import Floats
from textkin_schema.corpus import Corpus
from textkin_schema.errors import InputError
from textkin_schema.examples import Examples, Text
from textkin_schema.options.pathwalk import WalkRecipe
from textkin_schema.options.training import TrainOptions
from textkin_schema.records.reports import GraphInfo

logger = logging.getLogger("textkin.models")

#: With fewer labels than either of these, words cannot be learnt from the labels alone.
ENOUGH_LABELS, ENOUGH_PER_CLASS = 1000, 50


class Checkpoints(Protocol):
    """Keeps a training's state after each epoch, under a hash of all that decides it."""

    def take(self, key: str) -> Arrays | None: ...

    def save(self, key: str, epoch: int, state: Arrays) -> None: ...


@dataclass
class WalkLearner:
    """Fits a network to the labelled texts, with the simplices that the digraph has for them."""

    digraph: Digraph
    corpus: Corpus
    recipe: WalkRecipe
    seed: int
    resources: Resources
    checkpoints: Checkpoints | None = None

    def fit(
        self, train: Examples, dev: Examples | None, multi_label: bool, title: str
    ) -> TrainedWalk:
        settings, sampler, lexicon = self.resources.settings, self.digraph.sampler, self._lexicon
        parts = [self._as_paths(part) for part in (train, dev) if part]
        device = choose_device(settings.device)
        trainer = WalkTrainer(
            lexicon, sampler, parts[0], self.recipe, self.seed, device, multi_label
        )
        key = self._checkpoint_key(parts, multi_label)
        if self.checkpoints and (state := self.checkpoints.take(key)):
            trainer.restore(state)
            logger.info("%s goes on from its checkpoint after epoch %d.", title, trainer.epoch)
        for part in parts:
            sampler.prefetch(part.paths, budget_bytes(settings) / 2)
        while not trainer.finished:
            trainer.run_epoch(parts[1] if dev else None, title)
            if self.checkpoints:
                self.checkpoints.save(key, trainer.epoch, trainer.state())
        if dev:
            kept = trainer.epoch - trainer.stale
            logger.info("%s: epoch %d of %d did best on the dev texts.", title, kept, trainer.epoch)
        learnt = np.full(lexicon.words, lexicon.word_vectors is not None)
        learnt[parts[0].paths.words] = True
        arrays = trainer.best | {"learnt": learnt} | self._labelled_arrays(train)
        backend = self.resources.backend
        return TrainedWalk(self.digraph, self.recipe.network, arrays, multi_label, backend)

    @property
    def graph(self) -> GraphInfo:
        return self.digraph.info.model_copy(update={"encoder": self.resources.encoder})

    @property
    def warnings(self) -> list[str]:
        return self._few_labels() + self._long_texts()

    def baseline_vectors(self, texts: Sequence[Text]) -> Floats | None:
        return None

    @cached_property
    def _lexicon(self) -> Lexicon:
        return lexicon_for(self.digraph, self.corpus, self.recipe, self.seed, self.resources)

    def _labelled_arrays(self, train: Examples) -> Arrays:
        """Record which stored texts were learnt from, so that an explanation can show them."""
        corpus, digests = self.corpus, train.digests.tolist()
        uids = corpus.uids[np.isin(corpus.uids, list(corpus.labels))]
        uid_of = dict(zip(corpus.labelled_digests.tolist(), uids.tolist(), strict=True))
        rows = [row for row, digest in enumerate(digests) if digest in uid_of]
        stored = np.array([uid_of[digests[row]] for row in rows], np.int64)
        return {"labelled_uids": stored, "labelled_classes": train.classes[rows]}

    def _as_paths(self, examples: Examples) -> LabelledPaths:
        paths, _ = self.digraph.paths(text.body for text in examples.texts)
        return LabelledPaths(paths, examples.classes)

    def _checkpoint_key(self, parts: Sequence[LabelledPaths], multi_label: bool) -> str:
        """Return a hash of the graph, the settings, the seed and the training data."""
        settings = f"{self.graph.id} {self.recipe.model_dump_json()} {self.seed} {multi_label}"
        digest = hashlib.sha256(f"{settings} {self._lexicon.words}".encode())
        digest.update(self._lexicon.edge_keys.tobytes())
        for part in parts:
            for array in (part.paths.words, part.paths.lengths, part.classes):
                digest.update(f"{array.shape}".encode() + array.tobytes())
            if part.paths.spellings is not None:
                digest.update(" ".join(part.paths.spellings).encode())
        return digest.hexdigest()

    def _few_labels(self) -> list[str]:
        labels = self.corpus.labels
        classes = len({name for names in labels.values() for name in names})
        enough = max(ENOUGH_LABELS, ENOUGH_PER_CLASS * classes)
        if len(labels) >= enough:
            return []
        return [
            f"PathWalk learns from labelled texts alone, and needs about {enough:,} or more. "
            f"With {len(labels):,}, --method hgat is likely to do far better."
        ]

    def _long_texts(self) -> list[str]:
        limit = self.recipe.network.max_length
        if not (cut := int((self.digraph.lengths > limit).sum())):
            return []
        return [
            f"PathWalk reads only the first {limit} tokens of {cut:,} long text(s). "
            "--set max_length=N raises that."
        ]


def learner_in_memory(
    corpus: Corpus, options: TrainOptions, resources: Resources, prompts: Sequence[Prompt]
) -> WalkLearner:
    recipe = cast(WalkRecipe, options.recipe)
    graph = MemoryDigraph(build_digraph(corpus, recipe.graph, "memory"), recipe.network, corpus)
    require_words(graph.info, recipe)
    return WalkLearner(graph, corpus, recipe, options.seed, resources)


def require_words(graph: GraphInfo, recipe: WalkRecipe) -> None:
    if graph.nodes["Token"] == 1:
        raise InputError(
            f"No word occurs {recipe.graph.min_count} times, so PathWalk has nothing to learn "
            "from. Add texts, lower min_count, or use --method hgat."
        )
