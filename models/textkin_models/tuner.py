"""`--effort high`: tunes the encoder on a model's own answers, if cross-validation approves."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from textkin_models.cross_validation import FOLD_SAMPLE, CrossValidation
from textkin_models.device import choose_device
from textkin_models.encoder import files
from textkin_models.encoder.embedder import Embedder
from textkin_models.encoder.joined import view_of
from textkin_models.encoder.tuning import TuningExamples, choose_examples, tune
from textkin_models.evaluation.calibration import calibrated
from textkin_models.evaluation.multilabel import micro_f1
from textkin_models.evaluation.validation import FitAndScore, Folds, Mask, OutOfFold
from textkin_models.learner import Learner, Trained
from textkin_schema.examples import Examples, Scored, Text
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.records.reports import Trial, Tuning
from textkin_schema.scratch import scratch_folder

#: Given a view, its tuned member and that member's short-lived folder, this keeps the files and
#: returns a learner on all the texts.
Adopt = Callable[[EncoderRef, EncoderRef, Path], Learner]

_TEXTS_TO_PSEUDO_LABEL = 10_000


@dataclass
class EncoderTuner:
    """A tuned encoder has seen the labels, so each fold tunes its own and builds its own graph."""

    validation: CrossValidation
    _guides: dict[bytes, Trained] = field(default_factory=dict, init=False)
    _untuned: dict[EncoderRef, Learner] = field(default_factory=dict, init=False)

    def try_rates(self, rates: Sequence[float]) -> tuple[Tuning, OutOfFold | None]:
        """Try rates until one does better than no tuning, and return its folds' scores too."""
        base = self.validation.learner.graph.encoder
        assert base
        report = Tuning(encoder=base)
        if (folds := self.validation.folds) is None:
            return report, None
        self._try(report, None, folds, self._untuned_fold)
        for rate in rates:
            tried = self._try(report, rate, folds, partial(self._tuned_fold, rate))
            if report.trials[-1].brier < report.trials[0].brier:
                report.rate = rate
                return report, tried
        return report, None

    def learner(self, base: EncoderRef, rate: float, adopt: Adopt) -> Learner:
        """Tune the encoder on all the labels, and return a learner on all the texts."""
        task = self.validation.task
        guide, _ = task.fit(self.validation.learner, task.examples, "Training before tuning")
        pool, title = task.unlabelled_texts(_TEXTS_TO_PSEUDO_LABEL), "Tuning the encoder"
        with self._tuned(base, guide, task.examples, pool, rate, title) as tuned:
            return adopt(*tuned)

    def _try(
        self, report: Tuning, rate: float | None, folds: Folds, fold: FitAndScore
    ) -> OutOfFold:
        tried, rows = OutOfFold.of(folds, fold), folds.counted
        several, classes = self.validation.task.labels.multi_label, tried.classes
        scores = calibrated(tried.scores, self.validation.answering(tried).calibration, several)
        chosen = tried.chosen(several, at_least_one=True)
        # With few labels, accuracy moves in large steps. Squared error tells more.
        brier = float(np.square(scores - classes)[rows].sum(axis=1).mean())
        report.trials.append(
            Trial(rate=rate, f1=micro_f1(chosen[rows], classes[rows]), brier=brier)
        )
        return tried

    def _untuned_fold(self, held: Mask, title: str) -> Scored:
        validation, base = self.validation, self.validation.encoder_of(held)
        assert base
        if base not in self._untuned:
            self._untuned[base] = self._on_sample(validation.embedder(base))
        guide = self._guides[held.tobytes()] = validation.fit(self._untuned[base], held, title)
        return validation.score(guide, held)

    def _tuned_fold(self, rate: float, held: Mask, title: str) -> Scored:
        validation, task, title = self.validation, self.validation.task, f"{title}, tuned"
        base, guide = validation.encoder_of(held), self._guides[held.tobytes()]
        known, pool = task.examples.take(~held), task.sample[:FOLD_SAMPLE]
        assert base
        with self._tuned(base, guide, known, pool, rate, title) as (view, member, folder):
            # A fold's encoder and its vectors are of no later use, so no store or cache has them.
            brief = validation.embedder(base).settings.model_copy(update={"cache": folder.parent})
            own = Embedder(member, lambda: folder, brief)
            embedder = view_of(view, lambda ref: own if ref == member else validation.embedder(ref))
            learner = self._on_sample(embedder, tuning_rates=rate)
            return validation.score(validation.fit(learner, held, title), held)

    def _on_sample(self, embedder: Embedder, **changes: object) -> Learner:
        # A student of so few texts would say little about the real one.
        return self.validation.on_sample(embedder, student=False, cascade=0, **changes)

    @contextmanager
    def _tuned(
        self,
        base: EncoderRef,
        guide: Trained,
        known: Examples,
        pool: list[Text],
        rate: float,
        title: str,
    ) -> Iterator[tuple[EncoderRef, EncoderRef, Path]]:
        """Give the view in which the first member is tuned, with that member and its folder."""
        task, untuned = self.validation.task, self.validation.embedder(base.members[0])
        several, seed, settings = task.labels.multi_label, task.options.seed, untuned.settings
        scores = np.empty((0, known.classes.shape[1]), np.float32)
        if pool:
            scores = guide.score(pool, task.answering, stored=True).scores
        rows, targets, draws = choose_examples(known.classes, scores, several, seed)
        bodies = [text.body for text in [*known.texts, *(pool[row] for row in rows)]]
        vectors, prefix = untuned.vectors(bodies)[0], untuned.ref.prefix
        given = TuningExamples(bodies, targets, vectors, draws, several, prefix)
        device = str(choose_device(settings.device))
        with scratch_folder() as scratch:
            (out := scratch / "encoder").mkdir()
            tune(untuned.locate(), out, given, rate, seed, device, settings.precision, title)
            inherited = {"name": f"{untuned.ref.name}, tuned", "prefix": prefix}
            member = files.resolve(str(out)).model_copy(update=inherited)
            member = member.in_precision(untuned.ref.precision)
            others = base.parts[1:]
            view = EncoderRef.joining([member, *others], base.weights) if others else member
            yield view, member, out
