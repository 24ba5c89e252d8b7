"""The step that picks the texts to label next."""

import logging
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.corpus.relabelling import current_names
from textkin_models.advice import suggesting
from textkin_models.advice.phrases import Phrases, name_from
from textkin_models.cleaning.cleaner import Cleaner
from textkin_models.text.tokens import has_content
from textkin_schema.arrays import Floats
from textkin_schema.jobs import Job, Outcome
from textkin_schema.keys import label_key
from textkin_schema.payloads import REPORT
from textkin_schema.progress import report_progress
from textkin_schema.records.findings import Suggestion, Suggestions
from textkin_schema.records.reports import ModelInfo, RunReport
from textkin_schema.rows import Prediction
from textkin_workers.classifier import load_classifier
from textkin_workers.steps.drift import UnlearntGroup, unlearnt_groups
from textkin_workers.steps.survey import Survey, survey_project

logger = logging.getLogger("textkin.workers")


class _Pick(NamedTuple):
    row: int
    cluster: str
    size: int
    new: bool


def suggest(store: Store, job: Job, payload: bytes) -> Outcome:
    survey, count = survey_project(store, job), job.options.asked.count
    groups = unlearnt_groups(store, job, survey.corpus)
    survey.wanted = [text for group in groups for text in group.uids]
    report_progress("Choosing texts")
    columns = job.options.train.recipe.linked_columns
    questions = texts.questions(store, survey.uids(survey.sample), columns)
    classifier = None if job.model is None else load_classifier(store, job.project, job.model)
    read = classifier.read if classifier else Cleaner(survey.corpus.cleaning).read
    rows = [row for row, question in enumerate(questions) if has_content(read(question.text))]
    questions = [questions[row] for row in rows]
    if len(rows) < count:
        logger.warning(
            "%s distinct text(s) are left to label, not the %s asked for.",
            f"{len(rows):,}",
            f"{count:,}",
        )
    found = Suggestions(model=job.model, texts=[])
    if rows:
        answers: list[Prediction] = []
        doubt = None
        if classifier:
            answers, info = classifier.answer(questions, stored=True), classifier.info
            scores = np.array([[answer.scores[name] for name in info.labels] for answer in answers])
            thresholds = None if info.thresholds is None else np.array(info.thresholds)
            doubt = suggesting.doubts(scores, thresholds)
            today = _names_today(store, job.project, info)
            answers = [_renamed(answer, today) for answer in answers]
        bodies = [read(question.text) for question in questions]
        found.texts = [
            Suggestion(
                id=questions[pick.row].id,
                text=questions[pick.row].text,
                stands_for=pick.size,
                cluster=pick.cluster,
                new=pick.new,
                prediction=answers[pick.row] if answers else None,
            )
            for pick in _picks(survey, rows, bodies, doubt, groups, count)
        ]
    return Outcome(REPORT.dump(RunReport(suggestions=found)))


def _picks(
    survey: Survey,
    rows: list[int],
    bodies: list[str],
    doubt: Floats | None,
    groups: list[UnlearntGroup],
    count: int,
) -> Iterator[_Pick]:
    """Pick among these rows of the sample. The new groups come first, and take turns."""
    points, labelled = survey.points[0][rows], survey.points[1]
    left, turns = np.ones(len(rows), bool), []
    for group in groups:
        own = np.flatnonzero(left & np.isin(survey.sample[rows], survey.bodies(group.uids)))
        if len(own):
            chosen = own[suggesting.pick(points[own], labelled, None, group.lacking)[0]]
            left[chosen] = False
            turns.append([_Pick(row, group.name, group.size, True) for row in chosen])
    first = [pick for turn in zip_longest(*turns) for pick in turn if pick][:count]
    yield from first
    if len(first) < count and len(rest := np.flatnonzero(left)):
        fixed, doubt = np.vstack([labelled, points[~left]]), None if doubt is None else doubt[rest]
        picks, sizes = suggesting.pick(points[rest], fixed, doubt, count - len(first))
        phrases, clusters = Phrases.of(bodies), suggesting.clusters(points[rest], picks, sizes)
        for row, size, members in zip(rest[picks], sizes, clusters, strict=True):
            name = name_from(phrases.telling(rest[members]))
            yield _Pick(row, name, survey.scaled_up(size), False)


def _names_today(store: Store, project: str, model: ModelInfo) -> dict[str, str]:
    """Return the project's name for each of the model's labels that it still has."""
    renamed = current_names(store, project, model.number)
    stored = {label_key(name): name for name in projects.label_counts(store, project)}
    moved = {name: renamed.get(name, name) for name in model.labels}
    return {
        name: stored[label_key(now)]
        for name, now in moved.items()
        if now and label_key(now) in stored
    }


def _renamed(answer: Prediction, today: Mapping[str, str]) -> Prediction:
    """Use today's names, so that accepting a prediction cannot bring back a deleted label."""
    scores: dict[str, float] = {}
    for name, score in answer.scores.items():
        if name in today:
            # The highest comes first, and so stands for labels that have been merged.
            scores.setdefault(today[name], score)
    labels = list(dict.fromkeys(today[name] for name in answer.labels if name in today))
    return answer.model_copy(update={"labels": labels, "scores": scores})
