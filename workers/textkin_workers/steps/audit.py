"""The step that looks for wrong labels, near-duplicates, and texts that fit no label."""

from collections import defaultdict
from itertools import chain, islice

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.graph import hin
from textkin_models.advice import auditing
from textkin_models.advice.phrases import Phrases
from textkin_models.evaluation.calibration import calibrated
from textkin_models.text.tokens import tokenize
from textkin_schema import keys
from textkin_schema.arrays import Ints
from textkin_schema.jobs import Job, Outcome
from textkin_schema.payloads import REPORT
from textkin_schema.progress import report_progress
from textkin_schema.records.findings import Audit, DoubtfulLabel, Duplicates, StrayGroup
from textkin_schema.records.reports import RunReport
from textkin_workers.steps.survey import Survey, survey_project
from textkin_workers.steps.train import prepare_training

#: The cosine from which two texts are near-duplicates.
NEARLY_THE_SAME = 0.95

_TEXTS_SHOWN = 5
#: A conflict lists its labelled texts up to this number, so that each can be mended.
_LABELLED_SHOWN = 50


def audit(store: Store, job: Job, payload: bytes) -> Outcome:
    auditor = _Auditor(store, job, survey_project(store, job))
    return Outcome(REPORT.dump(RunReport(audit=auditor.findings())))


class _Auditor:
    def __init__(self, store: Store, job: Job, survey: Survey) -> None:
        self._store, self._job, self._listing = store, job, survey.corpus
        self._survey, self._count = survey, job.options.asked.count
        self._found = dict.fromkeys(("doubtful", "duplicates", "groups"), 0)
        self._notes: list[str] = []

    def findings(self) -> Audit:
        doubtful, duplicates, groups = self._doubtful(), self._duplicates(), self._groups()
        return Audit(
            doubtful=doubtful,
            duplicates=duplicates,
            groups=groups,
            found=self._found,
            notes=self._notes,
        )

    def _doubtful(self) -> list[DoubtfulLabel]:
        several_classes = self._survey.labelled.classes.shape[1] > 1
        training = prepare_training(self._store, self._job) if several_classes else None
        if training is None or (tried := training.validation.out_of_fold) is None:
            self._notes.append(
                "No label was checked, since that takes two classes with two labelled texts each."
            )
            return []
        if unchecked := int((~tried.folds.scored).sum()):
            self._notes.append(
                f"{unchecked:,} label(s) were not checked, since no other text has the same."
            )
        calibration = training.validation.answering(tried).calibration
        scores = calibrated(tried.scores, calibration, training.labels.multi_label)
        chosen = tried.chosen(training.labels.multi_label, at_least_one=True)
        agreement = auditing.label_scores(scores, tried.classes, training.labels.multi_label)
        doubted = (chosen != tried.classes).any(axis=1) & (agreement < auditing.DOUBTED_BELOW)
        doubted &= tried.folds.scored
        names, holders = np.array(training.labels.names), training.labels.holders(training.corpus)
        rows = sorted(np.flatnonzero(doubted).tolist(), key=agreement.__getitem__)
        worst = [(uid, row) for row in rows if (uid := holders[row]) is not None]
        self._found["doubtful"], worst = len(worst), worst[: self._count]
        shown = texts.with_labels(self._store, self._job.project, [uid for uid, _ in worst])
        return [
            DoubtfulLabel(
                **dict(text), suggested=names[chosen[row]].tolist(), label_score=agreement[row]
            )
            for text, (_, row) in zip(shown, worst, strict=True)
        ]

    def _duplicates(self) -> list[Duplicates]:
        report_progress("Looking for duplicates")
        survey, labels = self._survey, self._listing.labels
        graph, bodies = survey.graph, len(survey.graph.nodes.digests)
        if not (graph.context.dense and graph.options.neighbours):
            self._notes.append(
                "Only texts with the same words were sought, since this model has no similar texts."
            )
        close = hin.close_texts(
            self._store, graph.info.id, graph.nodes.uids[:bodies], NEARLY_THE_SAME
        )
        ends = survey.bodies(close.sources), survey.bodies(close.targets)
        links = csr_array((np.ones(len(close.weights)), ends), (bodies, bodies))
        links += self._same_words()
        group_of = connected_components(links, directed=False)[1][survey.bodies(self._listing.uids)]
        shared = np.bincount(group_of)[group_of] > 1
        groups: dict[int, list[int]] = defaultdict(list)
        for group, uid in zip(group_of[shared], self._listing.uids[shared].tolist(), strict=True):
            groups[group].append(uid)

        def conflict(uids: list[int]) -> bool:
            return len({tuple(labels[uid]) for uid in uids if uid in labels}) > 1

        def examples(uids: list[int]) -> list[int]:
            """Choose the texts to show. Each labelling comes once before any comes again."""
            distinct = {tuple(labels[uid]): uid for uid in uids[::-1] if uid in labels}
            rest = sorted(uids, key=lambda uid: uid not in labels)
            labelled = sum(uid in labels for uid in uids) if conflict(uids) else 0
            most = max(_TEXTS_SHOWN, min(labelled, _LABELLED_SHOWN))
            return list(dict.fromkeys([*distinct.values(), *rest]))[:most]

        self._found["duplicates"] = len(groups)
        worst = sorted(groups.values(), key=lambda uids: (not conflict(uids), -len(uids)))
        chosen = list(map(examples, worst[: self._count]))
        shown = iter(texts.with_labels(self._store, self._job.project, list(chain(*chosen))))
        return [
            Duplicates(size=len(uids), conflict=conflict(uids), texts=[*islice(shown, len(some))])
            for uids, some in zip(worst, chosen, strict=False)
        ]

    def _same_words(self) -> csr_array:
        """Link texts with the same words, since case and punctuation can move a vector far."""
        nodes = self._survey.graph.nodes
        bodies = self._listing.bodies(nodes.uids[: len(nodes.digests)])
        said = [keys.uid(*(tokenize(body) or [body])) for body in bodies]
        _, first, kind = np.unique(said, return_index=True, return_inverse=True)
        ends = np.arange(len(said)), first[kind]
        return csr_array((np.ones(len(said)), ends), (len(said), len(said)))

    def _groups(self) -> list[StrayGroup]:
        report_progress("Looking for texts that fit no label")
        survey = self._survey
        if not len(survey.sample):
            return []
        used = {name for labels in self._listing.labels.values() for name in labels}
        if bare := sorted(
            projects.label_descriptions(self._store, self._job.project).keys() - used
        ):
            self._notes.append(
                f"Which texts fit no label cannot be told while {bare[0]!r} has only a name."
            )
            return []
        if (novelty := survey.novelty) is None:
            self._notes.append("Too few texts are labelled to tell which others fit no label.")
            return []
        groups = auditing.stray_groups(survey.points[0], novelty)
        self._found["groups"] = len(groups)
        bodies = list(survey.corpus.bodies(survey.uids(survey.sample))) if groups else []
        phrases = Phrases.of(bodies)

        def described(rows: Ints) -> StrayGroup:
            return StrayGroup(
                size=survey.scaled_up(len(rows)),
                words=phrases.telling(rows),
                texts=texts.with_labels(
                    self._store, self._job.project, survey.uids(survey.sample[rows[:_TEXTS_SHOWN]])
                ),
            )

        return list(map(described, groups[: self._count]))
