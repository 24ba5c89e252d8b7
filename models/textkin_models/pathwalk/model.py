"""A trained PathWalk on its digraph: it scores, embeds and explains texts."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textkin_models.backends.interface import Backend
from textkin_models.evaluation.logits import as_scores
from textkin_models.learner import Inquiry, Reasons
from textkin_models.pathwalk.digraph import Digraph
from textkin_models.pathwalk.explain import alike_labelled, walk_reasons
from textkin_models.pathwalk.scoring import scorer_of
from textkin_schema.arrays import Floats, Labelled
from textkin_schema.examples import Scored, Text
from textkin_schema.options.abstain import NO_KNOWN_WORD
from textkin_schema.options.groups import AnswerOptions
from textkin_schema.options.pathwalk import WalkNetworkOptions

CUT_SHORT = "cut short at max_length"


class TrainedWalk:
    """The network's scorer, with the digraph that finds its neighbours."""

    def __init__(
        self,
        graph: Digraph,
        options: WalkNetworkOptions,
        arrays: Mapping[str, NDArray[Any]],
        multi_label: bool,
        backend: Backend,
        trims: bool = False,
    ) -> None:
        """`trims` lets the fetched neighbours go when they grow large, which a training cannot."""
        self.graph, self._arrays = graph, arrays
        self._multi_label, self._trims = multi_label, trims
        self._scorer = scorer_of(arrays, options, graph.sampler, backend)

    def score(
        self,
        texts: Sequence[Text],
        options: AnswerOptions,
        stored: bool = False,
        edited: Text | None = None,
    ) -> Scored:
        paths, lengths = self.graph.paths(text.body for text in texts)
        if self._trims:
            self.graph.sampler.trim()
        self.graph.sampler.prefetch(paths)
        scores = self._scores(self._scorer.logits(paths))
        known = np.add.reduceat(self._is_word[paths.words], paths.starts) > 0
        return Scored(scores, {NO_KNOWN_WORD: ~known, CUT_SHORT: lengths > paths.lengths})

    def explain(self, inquiry: Inquiry) -> Reasons:
        of_logits = inquiry._replace(effects_of=lambda raw: inquiry.effects_of(self._scores(raw)))
        reasons = walk_reasons(self.graph, self._scorer, of_logits)
        # An earlier release's model did not record its labelled texts.
        if "labelled_uids" not in self._arrays:
            return reasons
        labelled = Labelled(self._arrays["labelled_uids"], self._arrays["labelled_classes"])
        return reasons._replace(alike=alike_labelled(self.graph, labelled, inquiry))

    def embed(self, texts: Sequence[Text]) -> Floats:
        paths, _ = self.graph.paths(text.body for text in texts)
        self.graph.sampler.prefetch(paths)
        return self._scorer.sentences(paths)

    def features(self, texts: Sequence[Text], stored: bool = False) -> None:
        """Return nothing, since a word digraph has no vectors of texts."""

    def warm_ups(self) -> list[Callable[[], object]]:
        """List nothing, since the pairs of words that will be asked for cannot be foreseen."""
        return []

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return dict(self._arrays)

    def _scores(self, logits: Floats) -> Floats:
        return as_scores(logits, self._multi_label)

    @cached_property
    def _is_word(self) -> NDArray[np.bool_]:
        """Mark the tokens that make a text known: words that were learnt, and no punctuation."""
        is_word = self.graph.are_words
        # The last tokens may have been erased since.
        learnt: NDArray[np.bool_] = self._arrays["learnt"][: len(is_word)]
        return is_word & learnt
