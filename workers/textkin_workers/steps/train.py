"""The steps that train and cross-validate, for any method."""

import logging
from functools import partial
from pathlib import Path

from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.model import trained
from textkin_graphstore.model.staleness import Tally
from textkin_graphstore.model.uploads import read_upload
from textkin_models.evaluation.breakdown import Groups
from textkin_models.labels import gather_labels
from textkin_models.learner import Learner
from textkin_models.training import Training
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.jobs import Job, Outcome
from textkin_schema.payloads import CONTEST, LABELLED, REPORT
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.records.reports import ModelInfo, RunReport
from textkin_workers.corpus import corpus_for
from textkin_workers.encoding import embedder_for, plan_of, store_tuned
from textkin_workers.grouping import groups_of, values_in
from textkin_workers.methods import METHODS
from textkin_workers.steps.contest import contest

logger = logging.getLogger("textkin.workers")


def fit(store: Store, job: Job, payload: bytes) -> Outcome:
    if job.model is not None:
        # An earlier attempt saved the model, and died before it could say so.
        return Outcome()
    training = prepare_training(store, job)
    columns = projects.text_column_sets(store, job.project)
    remembered = {"text_columns": columns, "description": job.options.description}
    same = _model_to_keep(store, job, training)
    if same and same == same.model_copy(update=remembered):
        logger.info("Model %d has these texts, labels and settings, so it is kept.", same.number)
        trained.use_model(store, job.id, same.number, Tally.of(job.project, training.corpus))
        return _compared(store, job, same.number, training)
    _, info, arrays = training.train()
    info = info.model_copy(update=remembered | {"target": job.target})
    number = trained.save_model(store, job.project, job.id, info, arrays, listing=training.corpus)
    return _compared(store, job, number, training)


def validate(store: Store, job: Job, payload: bytes) -> Outcome:
    training, by = prepare_training(store, job), job.options.by
    groups = _groups(store, training, by) if by else None
    evaluation = training.validation.figures(job.options.caution, groups)
    if evaluation is None:
        raise InputError(
            "Cross-validation needs two classes that each have two different labelled texts. "
            "Label more texts, or evaluate on a file."
        )
    evaluation.by = by
    return Outcome(REPORT.dump(RunReport(evaluation=evaluation)))


def prepare_training(store: Store, job: Job) -> Training:
    """Gather the project's labels as they are now, and build its graph or reuse it."""
    project, options, recipe = job.project, job.options.train, job.options.train.recipe
    corpus = corpus_for(store, job, recipe.linked_columns)
    dev = LABELLED.load(read_upload(store, project, options.dev)) if options.dev else None
    labels = gather_labels(corpus, options, projects.label_descriptions(store, project), dev)

    method = METHODS[recipe.family]
    learner = method.build_graph(store, job, recipe, corpus, labels.prompts)

    def adopt(view: EncoderRef, member: EncoderRef, folder: Path) -> Learner:
        store_tuned(store, project, member, folder)
        return method.build_graph_with(store, job, recipe, corpus, labels.prompts, view)

    choice, embedder_of = plan_of(store, job).choice, partial(embedder_for, store, project)
    training = Training(
        corpus, labels, learner, options, store.settings, choice, embedder_of, adopt
    )
    training.log_warnings()

    # The folds of an equal model need not be trained again.
    models = reversed(trained.list_models(store, project))
    same = next((model for model in models if model.fingerprint == training.fingerprint), None)
    if same and same.evaluation:
        training.equal_model = same, trained.model_arrays(store, project, same.number)
    return training


def _groups(store: Store, training: Training, column: str) -> Groups:
    holders = training.labels.holders(training.corpus)
    cells = texts.other_columns(store, [text for text in holders if text is not None])
    return groups_of([values_in(cells.get(text or 0, {}), column) for text in holders], column)


def _compared(store: Store, job: Job, number: int, training: Training) -> Outcome:
    """The new model may be the cure for one in service that no longer loads, so the job goes on."""
    try:
        return Outcome(CONTEST.dump(contest(store, job.project, number, training)))
    except TextkinError as error:
        logger.warning("Model %d was not compared with the one in service. %s", number, error)
        return Outcome()


def _model_to_keep(store: Store, job: Job, training: Training) -> ModelInfo | None:
    """Return the newest model, if a `run` would only train it again."""
    for newest in trained.list_models(store, job.project)[-1:]:
        same = job.kind in ("run", "run-stored") and newest.fingerprint == training.fingerprint
        if same and (newest.evaluation or not (training.options.evaluate and training.task.folds)):
            return newest
    return None
