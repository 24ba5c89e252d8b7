"""Lets the labels choose the encoder, by leave-one-out error on the labelled texts alone."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import NDArray

from textkin_models.encoder.candidates import Candidates
from textkin_models.encoder.joined import EmbedderOf, balanced_view, side_by_side
from textkin_models.normalisation import unit_rows
from textkin_models.text.copies import labelled_copies
from textkin_schema.arrays import Floats, Ints
from textkin_schema.examples import Examples
from textkin_schema.progress import report_progress
from textkin_schema.records.encoder import Candidate, EncoderChoice, EncoderRef

logger = logging.getLogger("textkin.models")

#: Fewer labelled texts than this pick a worse encoder than the one that is best on average.
FEWEST_COMPARED = 30
#: The candidates read at most this many texts, and fewer if the texts are long.
MOST_COMPARED = 500
_MOST_CHARACTERS = 100_000
# Texts are taken from each class in turn, this many at a time, so that each has some of its kind.
_TEXTS_A_TURN = 5
_PENALTY = 0.5
# An encoder with a larger error than this sees next to nothing of the classes.
_NEARLY_BLIND = 0.9
# A rival must lead the default, or the project's own encoder, by this many standard errors.
_LEAD_OVER_DEFAULT, _LEAD_OVER_INCUMBENT = 1.0, 2.0


def choose_encoder(
    candidates: Candidates,
    examples: Examples,
    embedder_of: EmbedderOf,
    current: EncoderRef | None = None,
    last: EncoderChoice | None = None,
) -> EncoderChoice:
    """Compare the candidates on the labelled texts. `current` and `last` are the project's own.

    Until those texts have doubled, no candidate is run or downloaded again.
    """
    panel, fingerprint = panel_of(examples), candidates.fingerprint
    panel = panel and panel.take(_telling(panel.classes))
    if last and last.fingerprint == fingerprint and len(panel) < 2 * last.texts:
        comparison = Comparison.again(last, panel, embedder_of)
        if len(comparison.panel) >= max(len(panel) / 2, FEWEST_COMPARED):
            # The same texts may have other labels now.
            choice = comparison.choice(current, fingerprint)
            return last if choice.encoder == last.encoder else choice

    refs = _fetched(candidates, panel, embedder_of, current)
    if len(panel) >= FEWEST_COMPARED:
        comparison = Comparison.of(refs, panel, embedder_of)
        if candidates.joined:
            comparison = comparison.with_pairs(current)
        return comparison.choice(current, fingerprint)

    if current and set(current.members) <= set(refs):
        chosen = current
    elif candidates.joined and min(len(refs), len(panel)) > 1:
        chosen = Comparison.of([refs[0], refs[-1]], panel, embedder_of).with_pairs(None).default
    else:
        chosen = refs[0]
    message = "Under %d labelled texts can compare encoders, so the encoder is %s for now."
    logger.info(message, FEWEST_COMPARED, chosen.short_name)
    listed = [Candidate(encoder=ref) for ref in refs]
    return EncoderChoice(encoder=chosen, candidates=listed, fingerprint=fingerprint)


def _fetched(
    candidates: Candidates, panel: Examples, embedder_of: EmbedderOf, current: EncoderRef | None
) -> list[EncoderRef]:
    """Return the candidates on this machine, after downloading those that these labels need."""
    if len(panel) < FEWEST_COMPARED and not candidates.joined:
        return candidates.fetch(1, current)
    refs = candidates.fetch(len(candidates.names) - candidates.in_reserve, current)
    if len(refs) == 1 and candidates.in_reserve:
        vectors = embedder_of(refs[0]).vectors([text.body for text in panel.texts], keep=True)[0]
        if leave_one_out_errors(vectors, panel.classes).mean() > _NEARLY_BLIND:
            return candidates.fetch(len(candidates.names), current)
    return refs


def panel_of(examples: Examples) -> Examples:
    """Return the labelled texts to compare on: from all classes alike, and no near-copies."""
    if not examples:
        return examples
    # Finding near-copies among all the labels would take longer than the comparison.
    some = _rows(examples, _in_turns(examples.classes)[: 4 * MOST_COMPARED])
    some = _rows(some, np.unique(labelled_copies(some), return_index=True)[1])
    order = _in_turns(some.classes)[:MOST_COMPARED]
    read = np.cumsum([len(some.texts[row].body) for row in order.tolist()])
    return _rows(some, order[: max(np.searchsorted(read, _MOST_CHARACTERS), 2 * FEWEST_COMPARED)])


def leave_one_out_errors(vectors: Floats, classes: NDArray[np.bool_]) -> Floats:
    """Return each text's squared error under a ridge regression that was fitted to the others.

    A regression that sees no text would have errors whose mean is about 1.
    """
    features = unit_rows(vectors - vectors.mean(axis=0)).astype(np.float64)
    # A rare class counts for more than its share of the texts, and for less than a common one.
    targets = classes / np.maximum(classes.sum(axis=0), 1) ** 0.25
    inverse = np.linalg.inv(features @ features.T + _PENALTY * np.eye(len(features)))
    # This term gives the regression an intercept that is not penalised.
    inverse -= np.outer(sums := inverse.sum(axis=1), sums / sums.sum())
    residuals = inverse @ targets / inverse.diagonal()[:, None]
    errors: Floats = np.square(residuals).sum(axis=1) / max(targets.var(axis=0).sum(), 1e-12)
    return errors


@dataclass(frozen=True)
class Comparison:
    """Some encoders, and labelled texts whose vectors are in the caches of them all."""

    refs: Sequence[EncoderRef]
    panel: Examples
    embedder_of: EmbedderOf

    @classmethod
    def of(cls, refs: Sequence[EncoderRef], panel: Examples, embedder_of: EmbedderOf) -> Self:
        """Run each encoder on those of the texts that it has not read yet."""
        for done, ref in enumerate(refs):
            report_progress("Comparing encoders", done, len(refs))
            embedder_of(ref).fill_cache([text.body for text in panel.texts])
        return cls(refs, panel, embedder_of)

    @classmethod
    def again(cls, choice: EncoderChoice, panel: Examples, embedder_of: EmbedderOf) -> Self:
        """Take up an earlier choice's candidates, on those of the texts that they have read."""
        refs, digests = [one.encoder for one in choice.candidates], panel.digests
        read = [embedder_of(ref).cache.present(digests) for ref in refs if not ref.parts]
        return cls(refs, panel.take(np.all(read, axis=0)), embedder_of)

    def with_pairs(self, current: EncoderRef | None) -> Self:
        """Add a joined view of each pair. The project's own keeps its weights, and so its graph."""
        views = [
            current
            if current and current.parts == pair
            else balanced_view(pair, [self._vectors[part] for part in pair])
            for pair in combinations(self.refs, 2)
        ]
        return replace(self, refs=[*self.refs, *views])

    @property
    def default(self) -> EncoderRef:
        singles = [ref for ref in self.refs if not ref.parts]
        ends = singles[0], singles[-1]
        return next((ref for ref in self.refs if ref.parts == ends), singles[0])

    def choice(self, incumbent: EncoderRef | None, fingerprint: str) -> EncoderChoice:
        errors = self._errors(np.ones(len(self.panel), bool))
        means = zip(self.refs, errors.mean(axis=1).tolist(), strict=True)
        return EncoderChoice(
            encoder=self._best(errors, incumbent),
            candidates=[Candidate(encoder=ref, error=round(mean, 4)) for ref, mean in means],
            texts=len(self.panel),
            incumbent=incumbent if incumbent in self.refs else None,
            fingerprint=fingerprint,
        )

    def best_without(self, held: Examples, incumbent: EncoderRef | None) -> EncoderRef:
        """Make the choice as a fold must, with none of its held-out texts."""
        rows = ~np.isin(self.panel.digests, held.digests)
        rows[rows] = _telling(self.panel.classes[rows])
        if rows.sum() < FEWEST_COMPARED / 2:
            return incumbent or self.default
        return self._best(self._errors(rows), incumbent)

    def _best(self, errors: Floats, incumbent: EncoderRef | None) -> EncoderRef:
        first, lead = self.refs.index(self.default), _LEAD_OVER_DEFAULT
        if incumbent in self.refs:
            first, lead = self.refs.index(incumbent), _LEAD_OVER_INCUMBENT
        gains = errors[first] - errors
        means, noise = gains.mean(axis=1), gains.std(axis=1, ddof=1) / np.sqrt(gains.shape[1])
        clear = means > lead * noise
        return self.refs[int((means * clear).argmax()) if clear.any() else first]

    def _errors(self, rows: NDArray[np.bool_]) -> Floats:
        """Return the errors of these rows of the panel, among themselves: [encoders, rows]."""
        views = (
            side_by_side((self._vectors[one][rows] for one in ref.members), ref.weights or [1])
            for ref in self.refs
        )
        return np.array([leave_one_out_errors(view, self.panel.classes[rows]) for view in views])

    @cached_property
    def _vectors(self) -> dict[EncoderRef, Floats]:
        singles, digests = (ref for ref in self.refs if not ref.parts), self.panel.digests
        return {ref: self.embedder_of(ref).cache.read(digests)[0] for ref in singles}


def _telling(classes: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark the texts whose labels the others could foretell, unless all have the same labels.

    A class's only text is always missed, and by least under the encoder that sees least.
    """
    rows = np.asarray(classes[:, classes.sum(axis=0) > 1].any(axis=1))
    return rows & (len(np.unique(classes[rows], axis=0)) > 1)


def _in_turns(classes: NDArray[np.bool_]) -> Ints:
    """Order the rows so that the classes take turns. A text goes with its rarest class."""
    own = np.where(classes, classes.sum(axis=0), len(classes) + 1).argmin(axis=1)
    by_class = np.argsort(own, kind="stable")
    rank = np.arange(len(own)) - np.searchsorted(own[by_class], own[by_class])
    return by_class[np.argsort(rank // _TEXTS_A_TURN, kind="stable")]


def _rows(examples: Examples, rows: Ints) -> Examples:
    """Take these rows, and keep them in the order of their hashes."""
    return examples.take(np.isin(np.arange(len(examples)), rows))
