"""The step that proposes classes for the texts that no label covers."""

from functools import partial

import numpy as np

from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_models.advice.communities import SMALLEST_GROUP, Communities, dense, typical_first
from textkin_models.advice.phrases import Phrases, name_from
from textkin_models.hin.new_texts import place_texts
from textkin_models.labels import ENOUGH_WITHOUT_NAME, prompt_for
from textkin_models.text.tokens import has_content
from textkin_schema.arrays import TEXT, Floats, Ints
from textkin_schema.examples import Text
from textkin_schema.jobs import Job, Outcome
from textkin_schema.keys import label_key, normalise
from textkin_schema.payloads import REPORT
from textkin_schema.progress import report_progress
from textkin_schema.records.groups import TYPICAL_TEXTS, Discovery, Proposal
from textkin_schema.records.reports import RunReport
from textkin_workers.steps.drift import unlearnt_groups
from textkin_workers.steps.survey import SAMPLE, Survey, survey_project


def discover(store: Store, job: Job, payload: bytes) -> Outcome:
    survey, asked = survey_project(store, job), job.options.discover
    report_progress("Finding communities")
    sizes = {} if asked.all else projects.label_counts(store, job.project)
    described = projects.label_descriptions(store, job.project).items()
    prompts = [
        prompt_for(*one) for one in described if sizes.get(one[0], np.inf) < ENOUGH_WITHOUT_NAME
    ]
    every = np.arange(len(survey.graph.nodes.digests)) if asked.all else survey.unlabelled
    sample = every[:SAMPLE]
    nodes = sample if asked.all else np.append(sample, survey.labelled.nodes[:SAMPLE])
    bodies = list(survey.corpus.bodies(survey.uids(nodes)))
    points, names = _points(survey, nodes, prompts)

    class_of, labelled = np.zeros(len(nodes), np.int64), np.arange(len(nodes)) >= len(sample)
    judged = len(sample) > 0 and (labelled.any() or bool(prompts))
    if judged:
        groups_of_drift = unlearnt_groups(store, job, survey.corpus)
        new = [np.isin(nodes, survey.bodies(group.uids)) for group in groups_of_drift]
        class_of = Communities(points).uncovered(labelled, survey.novelty, names, new)
    class_of[labelled] = -1
    scale = len(every) / max(len(sample), 1)
    covered = round(scale * (class_of[~labelled] < 0).sum())
    class_of[[not has_content(body) for body in bodies]] = -1
    if (left := class_of >= 0).any() and (asked.count or not judged):
        class_of[left] = Communities(points[left]).split(asked.count)

    groups = [np.flatnonzero(class_of == number) for number in np.unique(class_of[left])]
    groups = [rows for rows in groups if asked.count or len(rows) >= SMALLEST_GROUP]
    found = Discovery(job=job.id, classes=[], texts=len(every), covered=covered)
    phrases, taken = Phrases.of(bodies), set(map(label_key, sizes))
    for number, members in enumerate(sorted(groups, key=len, reverse=True), 1):
        rows = typical_first(points, members)
        aptness = partial(_aptness, survey, points[rows].sum(axis=0))
        telling = phrases.telling(rows, aptness if survey.graph.context.dense else None)
        taken.add(label_key(name := name_from(telling, taken)))
        typical = texts.with_labels(store, job.project, survey.uids(nodes[rows[:TYPICAL_TEXTS]]))
        size = round(scale * len(rows))
        found.classes.append(
            Proposal(number=number, name=name, phrases=telling, size=size, texts=typical)
        )
    if asked.count and 0 < len(groups) < asked.count:
        found.notes.append(f"The texts can be told apart into only {len(groups)} class(es).")
    if not survey.graph.context.dense:
        found.notes.append("Texts were compared by their words. An encoder finds better classes.")
    return Outcome(REPORT.dump(RunReport(discovery=found)))


def _aptness(survey: Survey, centre: Floats, phrases: list[str]) -> Floats:
    assert survey.graph.resources.embedder
    vectors = survey.graph.resources.embedder.unit_vectors(phrases)
    return survey.graph.analyser.dense_features(vectors) @ centre


def _points(survey: Survey, nodes: Ints, prompts: list[str]) -> tuple[Floats, Floats]:
    """Return the vectors of these texts, and in the same space those of the labels' names."""
    graph, named, _, _ = place_texts(survey.graph, [Text(normalise(one)) for one in prompts])
    points = dense(graph.features(TEXT, np.append(nodes, named)))
    # A corpus whose texts share no word has features of no width.
    points = points if points.shape[1] else np.zeros((len(points), 1), np.float32)
    return points[: len(nodes)], points[len(nodes) :]
