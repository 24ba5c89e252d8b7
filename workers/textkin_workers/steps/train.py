"""The steps that train and cross-validate, for any method."""

import logging
from datetime import UTC, datetime

import numpy as np

from textkin_graphstore.connection import Store
from textkin_graphstore.model import trained
from textkin_models.device import choose_device
from textkin_schema.errors import InputError
from textkin_schema.jobs import Job, Outcome
from textkin_schema.payloads import REPORT
from textkin_schema.records.reports import ModelInfo, RunReport
from textkin_workers.steps.training import OUT_OF_FOLD, Training

logger = logging.getLogger("textkin.workers")


def fit(store: Store, job: Job, payload: bytes) -> Outcome:
    if job.model is not None:
        # An earlier attempt saved the model, and died before it could say so.
        return Outcome()
    training = Training(store, job)
    options, same = job.options.train, training.same_model
    newest = trained.list_models(store, job.project)[-1:]
    if (
        job.kind in ("run", "run-stored")
        and [same] == newest
        and same
        and (same.evaluation or not (options.evaluate and training.out_of_fold))
    ):
        logger.info("Model %d has these texts, labels and settings, so it is kept.", same.number)
        trained.use_model(store, job.id, same.number)
        return Outcome()

    examples, tuner = training.examples, training.tuner
    learner = tuner.learner() if tuner else training.learner
    model, dev = training.fit(examples, "Training", learner)
    calibration, thresholds, lines = training.calibrate(model, dev)
    info = ModelInfo(
        number=0,
        method=options.method,
        created=datetime.now(UTC),
        seed=options.seed,
        recipe=options.recipe,
        dev=options.dev,
        device=choose_device(store.settings.device).type,
        graph=learner.graph,
        labelled=len(examples),
        labels=dict(zip(training.names, examples.classes.sum(axis=0).tolist(), strict=True)),
        thresholds=None if thresholds is None else thresholds.tolist(),
        calibration=calibration,
        label_names=training.descriptions,
        fingerprint=training.fingerprint,
        warnings=training.warnings,
        evaluation=training.cross_validate() if options.evaluate else None,
        tuning=tuner and tuner.report,
    )
    seen = np.union1d(examples.digests, (dev or examples).digests)
    arrays = model.to_arrays() | {"trained_on": seen, "lines": lines}
    if options.evaluate and training.out_of_fold:
        arrays[OUT_OF_FOLD] = training.out_of_fold.scores
    trained.save_model(store, job.project, job.id, info, arrays, listing=training.listing)
    return Outcome()


def validate(store: Store, job: Job, payload: bytes) -> Outcome:
    evaluation = Training(store, job).cross_validate(job.options.caution)
    if evaluation is None:
        raise InputError(
            "Cross-validation needs two classes that each have two different labelled texts. "
            "Label more texts, or evaluate on a file."
        )
    return Outcome(REPORT.dump(RunReport(evaluation=evaluation)))
