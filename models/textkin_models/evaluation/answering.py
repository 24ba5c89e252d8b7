"""Turns a model's raw scores into predictions. It needs no store, so exported models share it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from textkin_models.evaluation.calibration import calibrated, with_junk
from textkin_models.evaluation.multilabel import decide
from textkin_models.evaluation.precision import Thresholds, thresholds_for
from textkin_models.text.tokens import has_content
from textkin_schema.answers import Answers
from textkin_schema.arrays import Floats, Ints
from textkin_schema.examples import Scored, Text
from textkin_schema.keys import normalise
from textkin_schema.options.abstain import (
    FAR,
    FAR_ABOVE,
    LOW_SCORE,
    NO_CONTENT,
    NO_KNOWN_WORD,
    AbstainOptions,
)
from textkin_schema.payloads import Question
from textkin_schema.records.reports import Calibration, ClassifyReport

NO_LABEL = "no label passed its threshold"

_UNREADABLE = "unreadable row"


@dataclass(frozen=True)
class Answering:
    """The names, calibration and thresholds that turn one model's scores into predictions."""

    names: list[str]
    calibration: Calibration | None
    thresholds: list[float] | None
    #: These are the curves that `precision_curves` gives.
    precisions: Floats
    #: This gives what the model reads of a text.
    read: Callable[[str], str] = normalise

    def text_of(self, question: Question) -> Text:
        return Text(self.read(question.text), question.attributes)

    def readable(self, questions: Sequence[Question]) -> Iterator[Text]:
        """Yield what is read of each question, which is nothing if its row has a fault."""
        read = self.read
        bodies = ["" if one.fault else read(one.text) for one in questions]
        return Text.each(bodies, (one.attributes for one in questions))

    def needed(self, abstain: AbstainOptions) -> Thresholds | None:
        held_out = self.calibration.texts if self.calibration else 0
        return thresholds_for(abstain, self.precisions, held_out, len(self.names))

    def report(self, model: int, abstain: AbstainOptions) -> ClassifyReport:
        """Return a report with the thresholds, and no texts yet."""
        if (needed := self.needed(abstain)) is None:
            return ClassifyReport(model=model)
        own = zip(self.names, needed.by_class.tolist(), strict=True)
        raised = {name: score for name, score in own if score > needed.common}
        return ClassifyReport(model=model, min_score=needed.common, raised=raised)

    def decided(self, scored: Scored, at_least_one: bool) -> tuple[Floats, NDArray[np.bool_]]:
        """Return each label's chance of being right, and the labels that are chosen."""
        scores = calibrated(scored.scores, self.calibration, self.thresholds is not None)
        thresholds = None if self.thresholds is None else np.array(self.thresholds)
        return with_junk(scores, scored, self.calibration), decide(scores, thresholds, at_least_one)

    def decisions(
        self,
        texts: Iterable[Text],
        score: Callable[[list[Text]], Scored],
        at_least_one: bool,
        abstain: AbstainOptions,
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """Return the scores and the labels that `answers` would give.

        The texts are as the model reads them.
        """
        needed, (asked, rows) = self.needed(abstain), _distinct(texts)
        # A text that is not scored takes the last row.
        scores = np.full((len(asked) + 1, len(self.names)), np.nan)
        given = np.zeros(scores.shape, bool)
        if asked:
            scores[:-1], _, given[:-1], _ = self._given(score(asked), at_least_one, abstain, needed)
        return scores[rows], given[rows]

    def answers(
        self,
        questions: Sequence[Question],
        score: Callable[[list[Text]], Scored],
        at_least_one: bool,
        abstain: AbstainOptions,
    ) -> Answers:
        """Answer each question. `score` is asked once for each distinct text that has content."""
        needed, (asked, rows) = self.needed(abstain), _distinct(self.readable(questions))
        # A text that is not scored takes the last row.
        scores = np.full((len(asked) + 1, len(self.names)), np.nan)
        given, novelty = np.zeros(scores.shape, bool), scores[:, 0].copy()
        reasons, flags = np.full(len(scores), None), {}
        if asked:
            scored = score(asked)
            scores[:-1], chosen, given[:-1], far = self._given(
                scored, at_least_one, abstain, needed
            )
            flags = {**scored.flags, NO_LABEL: ~chosen.any(axis=1)}
            if scored.novelty is not None:
                novelty[:-1], flags[FAR] = scored.novelty, far
            reasons[:-1][chosen.any(axis=1) & ~given[:-1].any(axis=1)] = LOW_SCORE
            reasons[:-1][far & abstain.abstain_far] = FAR
        marks = np.zeros((len(scores), len(flags)), bool)
        marks[:-1] = np.transpose(list(flags.values()))
        abstained = reasons[rows].tolist()
        for row in np.flatnonzero(rows < 0).tolist():
            abstained[row] = questions[row].fault or NO_CONTENT
        ids, texts = [one.id for one in questions], [one.text for one in questions]
        arrays = scores[rows], given[rows], marks[rows], novelty[rows]
        return Answers(ids, texts, abstained, self.names, list(flags), abstain.top, *arrays)

    def _given(
        self, scored: Scored, at_least_one: bool, abstain: AbstainOptions, needed: Thresholds | None
    ) -> tuple[Floats, NDArray[np.bool_], NDArray[np.bool_], NDArray[np.bool_]]:
        """Return each label's chance, the labels chosen, those of them given, and the far texts."""
        (raw, flags, novelty), (scores, chosen) = scored, self.decided(scored, at_least_one)
        no_known_word = flags.get(NO_KNOWN_WORD, np.zeros(len(raw), bool))
        far = no_known_word if novelty is None else novelty > FAR_ABOVE
        given = chosen & ~(far & abstain.abstain_far)[:, None]
        return scores, chosen, given & (scores >= (needed.by_class if needed else 0)), far


def _distinct(texts: Iterable[Text]) -> tuple[list[Text], Ints]:
    """Return the distinct texts that have content, and each text's row among them or -1."""
    row_of: dict[Text, int] = {}
    rows = [row_of.setdefault(one, len(row_of)) if has_content(one.body) else -1 for one in texts]
    return list(row_of), np.array(rows, np.int64)


def tally(
    report: ClassifyReport, questions: Sequence[Question], answers: Answers
) -> ClassifyReport:
    """Return a copy of the report that counts these answers alone."""

    def counted(names: list[str], marks: NDArray[np.bool_]) -> dict[str, int]:
        return {name: n for name, n in zip(names, marks.sum(axis=0).tolist(), strict=True) if n}

    abstaining = compress(zip(questions, answers.abstained, strict=True), answers.abstained)
    reasons = Counter(_UNREADABLE if asked.fault else reason for asked, reason in abstaining)
    counts = {
        "texts": len(answers),
        "abstained": reasons.total(),
        "reasons": reasons,
        "labels": counted(answers.names, answers.given),
        "flags": counted(answers.flag_names, answers.flags),
    }
    return ClassifyReport.model_validate(dict(report) | counts)


def add_tally(total: ClassifyReport, part: ClassifyReport) -> None:
    total.texts += part.texts
    total.abstained += part.abstained
    total.min_score, total.raised = part.min_score, part.raised
    for name in ("labels", "flags", "reasons"):
        counts = Counter(getattr(total, name)) + Counter(getattr(part, name))
        setattr(total, name, dict(sorted(counts.items())))
