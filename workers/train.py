"""The steps that train and cross-validate, on subgraphs that Cypher reads from the store."""

import hashlib
import logging
from datetime import UTC, datetime
from functools import cached_property

import numpy as np

from textkin.graphstore import texts, trained
from textkin.graphstore.connection import Store
from textkin.graphstore.parts import step_results
from textkin.models.device import choose_device
from textkin.models.hgat import Hgat
from textkin.models.scoring import Scorer
from textkin.models.training import Trainer
from textkin.schema.arrays import Floats, Ints, Labelled
from textkin.schema.errors import InputError
from textkin.schema.jobs import Job, Outcome
from textkin.schema.options import Recipe
from textkin.schema.payloads import ENCODER, REPORT
from textkin.schema.progress import report_progress
from textkin.schema.reports import Evaluation, ModelInfo, RunReport
from textkin.workers.hin_build import graph_for
from textkin.workers.labels import (
    count_labels,
    disagreement_warnings,
    labelled_nodes,
    thin_class_warnings,
)
from textkin.workers.memory import USUAL_WIDTH, Demand, largest_batch
from textkin.workers.stored_hin import StoredHin

logger = logging.getLogger(__name__)


def fit(store: Store, job: Job, payload: bytes) -> Outcome:
    if job.model is not None:
        # An earlier attempt saved the model, and died before it could say so.
        return Outcome()
    training = _Training(store, job)
    options, same = job.options.train, training.same_model()
    newest = trained.list_models(store, job.project)[-1:]
    if (
        job.kind == "run"
        and [same] == newest
        and same
        and (same.evaluation or not options.evaluate)
    ):
        logger.info("Model %d has these texts, labels and settings, so it is kept.", same.number)
        trained.use_model(store, job.id, same.number)
        return Outcome()

    network = training.fit(training.labelled, "Training")
    info = ModelInfo(
        number=0,
        method=options.method,
        created=datetime.now(UTC),
        seed=options.seed,
        recipe=options.recipe,
        device=network.device.type,
        graph=training.graph.info,
        labels=training.counts,
        fingerprint=training.fingerprint,
        warnings=training.warnings,
        evaluation=training.cross_validate() if options.evaluate else None,
    )
    trained_on = training.graph.nodes.digests[np.unique(training.labelled.nodes)]
    arrays = {**network.to_arrays(), "trained_on": trained_on}
    trained.save_model(store, job.project, job.id, info, arrays)
    return Outcome()


def validate(store: Store, job: Job, payload: bytes) -> Outcome:
    evaluation = _Training(store, job).cross_validate()
    if evaluation is None:
        raise InputError(
            "Cross-validation needs two classes that each have two different labelled texts. "
            "Label more texts, or evaluate on a file."
        )
    return Outcome(REPORT.dump(RunReport(evaluation=evaluation)))


class _Training:
    """A project's labels as they are now, and the graph of its texts."""

    def __init__(self, store: Store, job: Job) -> None:
        self._store, self._project, self._options = store, job.project, job.options.train
        self._device = choose_device(store.settings.device)
        listing = texts.list_texts(store, job.project)
        self.counts = count_labels(listing)
        ref = ENCODER.load(next(step_results(store, job.id, "plan")))
        self.graph = StoredHin(store, job.project, graph_for(store, job, listing, ref))
        nodes = self.graph.nodes.numbers(np.array(list(listing.labels), np.int64))
        # A copy's label is learnt on its original, so it does not matter which of them came first.
        originals = self.graph.nodes.original_of[nodes]
        self.labelled = labelled_nodes(listing, list(self.counts), originals)

        self._recipe = self._within_memory(len(listing.uids))
        self.warnings = thin_class_warnings(self.counts) + disagreement_warnings(self.labelled)
        if cut := self.graph.info.cut_short:
            self.warnings.append(f"The encoder read only the beginning of {cut:,} long text(s).")
        for warning in self.warnings:
            logger.warning("%s", warning)

    def _within_memory(self, texts: int) -> Recipe:
        recipe, info = self._options.recipe, self.graph.info
        width = info.widths["Text"] if info.encoder else USUAL_WIDTH
        most = largest_batch(Demand(texts, len(self.counts), width, recipe), self._store.settings)
        if most is None or (recipe.fit.batch_size or texts) <= most:
            return recipe
        logger.info("To fit into memory, a step trains on a sample of at most %d texts.", most)
        return recipe.changed({"batch_size": most})

    @cached_property
    def fingerprint(self) -> str:
        settings = self._options.model_dump_json(include={"method", "seed", "recipe"})
        digest = hashlib.sha256(f"{self.graph.info.id} {settings} {self.counts}".encode())
        digest.update(self.labelled.nodes.tobytes() + self.labelled.classes.tobytes())
        return digest.hexdigest()

    def same_model(self) -> ModelInfo | None:
        models = reversed(trained.list_models(self._store, self._project))
        return next((model for model in models if model.fingerprint == self.fingerprint), None)

    def fit(self, labelled: Labelled, title: str) -> Hgat:
        report_progress(title)
        table, options = self.graph.nodes, self._options
        unlabelled = np.setdiff1d(np.arange(len(table.digests)), labelled.nodes)
        trainer = Trainer(self.graph, labelled, self._recipe, options.seed, self._device)
        return trainer.fit(unlabelled, title)

    def cross_validate(self) -> Evaluation | None:
        if (same := self.same_model()) and same.evaluation:
            return same.evaluation
        # scikit-learn is slow to import, and only this needs it.
        from textkin.models.validation import cross_validate

        def fit_and_score(labelled: Labelled, held_out: Ints, title: str) -> Floats:
            smoothing = self._options.recipe.fit.smoothing
            return Scorer(self.fit(labelled, title), self.graph, smoothing).stored(held_out)

        stored = self.graph.vectors
        vectors = stored.read(self.graph.nodes.digests[self.labelled.nodes])[0] if stored else None
        names, seed = list(self.counts), self._options.seed
        return cross_validate(self.labelled, names, fit_and_score, vectors, seed)
