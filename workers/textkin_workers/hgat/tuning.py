"""`--effort high`: tunes the encoder on a model's own answers, if cross-validation approves."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial

import numpy as np

from textkin_graphstore.connection import Store
from textkin_graphstore.graph import graphs
from textkin_models.device import choose_device
from textkin_models.encoder import files
from textkin_models.encoder.tuning import TuningExamples, choose_examples, tune
from textkin_models.evaluation.calibration import calibrated
from textkin_models.evaluation.multilabel import micro_f1
from textkin_models.evaluation.validation import FitAndScore, Folds, Mask, OutOfFold
from textkin_models.hgat.learner import learner_on
from textkin_models.learner import Learner, Trained
from textkin_models.training import FOLD_SAMPLE, Training
from textkin_schema.corpus import Corpus
from textkin_schema.examples import Examples, Scored, Text
from textkin_schema.jobs import Job
from textkin_schema.options.hgat import HgatRecipe
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.records.reports import Trial, Tuning
from textkin_schema.scratch import scratch_folder
from textkin_workers.encoding import adopt_tuned, embedder_for
from textkin_workers.hgat.graph import stored_hin

_TEXTS_TO_PSEUDO_LABEL = 10_000


class EncoderTuner:
    """A tuned encoder has seen the labels, so each fold tunes its own and builds its own graph."""

    def __init__(self, store: Store, job: Job, recipe: HgatRecipe, training: Training) -> None:
        base = training.learner.graph.encoder
        assert base
        self._examples, self._multi_label = training.labels.examples, training.labels.multi_label
        self._store, self._job, self._training = store, job, training
        self._recipe, self._base, self._seed = recipe, base, job.options.train.seed
        self._guides: dict[bytes, Trained] = {}

    @property
    def report(self) -> Tuning:
        return self._choice[0]

    @property
    def out_of_fold(self) -> OutOfFold | None:
        """Return the tuned model's cross-validation, or None if the untuned one is kept."""
        return self._choice[1]

    def learner(self) -> Learner:
        """Return a learner on all the texts, with a tuned encoder if that does better."""
        training = self._training
        if (rate := self.report.rate) is None:
            return training.learner
        guide = self._fit(training.learner, self._examples, "Training before tuning")
        pool = training.unlabelled_texts(_TEXTS_TO_PSEUDO_LABEL)
        ref = self._tuned(guide, self._examples, pool, rate, "Tuning the encoder", keep=True)
        return self._learner(training.corpus, self._recipe, ref)

    @cached_property
    def _choice(self) -> tuple[Tuning, OutOfFold | None]:
        """Rates are tried in their order, until one does better than no tuning."""
        report = Tuning(encoder=self._base)
        if (folds := self._training.folds) is None:
            return report, None
        with self._on_sample(self._base) as untuned:
            self._try(report, None, folds, partial(self._untuned_fold, untuned))
            for rate in self._recipe.fit.tuning_rates:
                tried = self._try(report, rate, folds, partial(self._tuned_fold, rate))
                if report.trials[-1].brier < report.trials[0].brier:
                    report.rate = rate
                    return report, tried
        return report, None

    def _try(
        self, report: Tuning, rate: float | None, folds: Folds, fold: FitAndScore
    ) -> OutOfFold:
        tried, rows = OutOfFold.of(folds, fold), folds.counted
        calibration = self._training.answering_of_folds(tried).calibration
        scores, classes = calibrated(tried.scores, calibration, self._multi_label), tried.classes
        chosen = tried.chosen(self._multi_label, at_least_one=True)
        # With few labels, accuracy moves in large steps. Squared error tells more.
        brier = float(np.square(scores - classes)[rows].sum(axis=1).mean())
        report.trials.append(
            Trial(rate=rate, f1=micro_f1(chosen[rows], classes[rows]), brier=brier)
        )
        return tried

    def _untuned_fold(self, learner: Learner, held: Mask, title: str) -> Scored:
        learner, known = self._training.for_fold(learner, held), self._examples.take(~held)
        guide = self._guides[held.tobytes()] = self._fit(learner, known, title)
        return self._training.score_fold(guide, held)

    def _tuned_fold(self, rate: float, held: Mask, title: str) -> Scored:
        training, title = self._training, f"{title}, tuned"
        known, pool = self._examples.take(~held), training.sample[:FOLD_SAMPLE]
        ref = self._tuned(self._guides[held.tobytes()], known, pool, rate, title, keep=False)
        try:
            with self._on_sample(ref) as learner:
                model = self._fit(training.for_fold(learner, held), known, title)
                return training.score_fold(model, held)
        finally:
            # The step that prunes the store may run on another machine.
            files.forget(ref, self._store.settings.cache)

    def _fit(self, learner: Learner, known: Examples, title: str) -> Trained:
        return learner.fit(known, None, self._multi_label, title)

    def _tuned(
        self, guide: Trained, known: Examples, pool: list[Text], rate: float, title: str, keep: bool
    ) -> EncoderRef:
        store, project, several = self._store, self._job.project, self._multi_label
        scores = np.empty((0, known.classes.shape[1]), np.float32)
        if pool:
            scores = guide.score(pool, self._recipe.answer, stored=True).scores
        rows, targets, draws = choose_examples(known.classes, scores, several, self._seed)
        texts = [*known.texts, *(pool[row] for row in rows)]
        vectors = self._training.learner.baseline_vectors(texts)
        assert vectors is not None
        bodies = [text.body for text in texts]
        given = TuningExamples(bodies, targets, vectors, draws, several, self._base.prefix)
        device = str(choose_device(store.settings.device))
        with scratch_folder() as scratch:
            (out := scratch / "encoder").mkdir()
            folder = embedder_for(store, project, self._base).locate()
            tune(folder, out, given, rate, self._seed, device, store.settings.precision, title)
            return adopt_tuned(store, project, str(out), self._base, keep)

    def _learner(self, corpus: Corpus, recipe: HgatRecipe, ref: EncoderRef) -> Learner:
        graph = stored_hin(self._store, self._job, recipe.graph, corpus, ref)
        return learner_on(graph, corpus, recipe, self._seed, self._training.labels.prompts)

    @contextmanager
    def _on_sample(self, ref: EncoderRef) -> Iterator[Learner]:
        """Give a learner on a sample, with no topics or entities, which are slow and add little."""
        lean = {"topics": 0, "entities": "none", "entity_vectors": None}
        # A student of so few texts would say little about the real one.
        lean |= {"student": False, "cascade": 0}
        sample = self._training.corpus.with_unlabelled(FOLD_SAMPLE)
        learner = self._learner(sample, self._recipe.changed(lean), ref)
        try:
            yield learner
        finally:
            graphs.delete_graph(self._store, self._job.project, learner.graph.id)
