"""Turns a model's raw scores into predictions. It needs no store, so exported models share it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from textkin_models.evaluation.calibration import calibrated, with_junk
from textkin_models.evaluation.multilabel import decide
from textkin_models.evaluation.precision import Thresholds, thresholds_for
from textkin_models.text.tokens import has_content
from textkin_schema.arrays import Floats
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
from textkin_schema.rows import Prediction

NO_LABEL = "no label passed its threshold"

_UNREADABLE = "unreadable row"

#: The fields of a prediction that the model fills in.
_Answer = dict[str, object]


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

    def readable(self, question: Question) -> Text:
        """Return what is read of a question, which is nothing if its row has a fault."""
        return Text("") if question.fault else self.text_of(question)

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
        """Return the scores and the labels of `predictions` as arrays, which is far quicker.

        The texts are as the model reads them.
        """
        needed, (asked, rows) = self.needed(abstain), _distinct(texts)
        # A text that is not scored takes the last row.
        scores = np.full((len(asked) + 1, len(self.names)), np.nan)
        given = np.zeros(scores.shape, bool)
        if asked:
            scores[:-1], _, given[:-1], _ = self._given(score(asked), at_least_one, abstain, needed)
        return scores[rows], given[rows]

    def predictions(
        self,
        questions: Sequence[Question],
        score: Callable[[list[Text]], Scored],
        at_least_one: bool,
        abstain: AbstainOptions,
    ) -> list[Prediction]:
        """Answer each question. `score` is asked once for each distinct text that has content."""
        needed, (asked, rows) = self.needed(abstain), _distinct(map(self.readable, questions))
        reasons = [
            None if row >= 0 else question.fault or NO_CONTENT
            for question, row in zip(questions, rows, strict=True)
        ]
        answers = self._answers(score(asked), at_least_one, abstain, needed) if asked else []
        return [
            Prediction.model_validate(
                {"id": question.id, "text": question.text}
                | ({"labels": [], "scores": {}, "abstained": reason} if reason else answers[row])
            )
            for question, row, reason in zip(questions, rows, reasons, strict=True)
        ]

    def _given(
        self, scored: Scored, at_least_one: bool, abstain: AbstainOptions, needed: Thresholds | None
    ) -> tuple[Floats, NDArray[np.bool_], NDArray[np.bool_], NDArray[np.bool_]]:
        """Return each label's chance, the labels chosen, those of them given, and the far texts."""
        (raw, flags, novelty), (scores, chosen) = scored, self.decided(scored, at_least_one)
        no_known_word = flags.get(NO_KNOWN_WORD, np.zeros(len(raw), bool))
        far = no_known_word if novelty is None else novelty > FAR_ABOVE
        given = chosen & ~(far & abstain.abstain_far)[:, None]
        return scores, chosen, given & (scores >= (needed.by_class if needed else 0)), far

    def _answers(
        self, scored: Scored, at_least_one: bool, abstain: AbstainOptions, needed: Thresholds | None
    ) -> list[_Answer]:
        (_, flags, novelty), names = scored, self.names
        scores, chosen, given, far = self._given(scored, at_least_one, abstain, needed)
        flags = {**flags, NO_LABEL: chosen.sum(axis=1) == 0} | (
            {} if novelty is None else {FAR: far}
        )
        withheld = (chosen.sum(axis=1) > 0) & (given.sum(axis=1) == 0)
        ranks = np.argsort(-scores, axis=1, kind="stable").tolist()
        answers: list[_Answer] = []
        for row, (ranked, own, takes) in enumerate(
            zip(ranks, scores.tolist(), given.tolist(), strict=True)
        ):
            reason = LOW_SCORE if withheld[row] else None
            answers.append(
                {
                    "labels": [names[c] for c in ranked if takes[c]],
                    "scores": {names[c]: own[c] for c in ranked},
                    "abstained": FAR if far[row] and abstain.abstain_far else reason,
                    "flags": [flag for flag, holds in flags.items() if holds[row]],
                    "runners_up": [names[c] for c in ranked if not takes[c]][: abstain.top - 1],
                    "novelty": None if novelty is None else novelty[row],
                }
            )
        return answers


def _distinct(texts: Iterable[Text]) -> tuple[list[Text], list[int]]:
    """Return the distinct texts that have content, and each text's row among them or -1."""
    row_of: dict[Text, int] = {}
    rows = [row_of.setdefault(one, len(row_of)) if has_content(one.body) else -1 for one in texts]
    return list(row_of), rows


def tally(
    report: ClassifyReport, questions: Sequence[Question], answers: Sequence[Prediction]
) -> ClassifyReport:
    """Return a copy of the report that counts these answers alone."""
    counts = {
        "texts": len(answers),
        "abstained": sum(answer.abstained is not None for answer in answers),
        "reasons": Counter(
            _UNREADABLE if question.fault else answer.abstained
            for question, answer in zip(questions, answers, strict=True)
            if answer.abstained
        ),
        "labels": Counter(name for answer in answers for name in answer.labels),
        "flags": Counter(flag for answer in answers for flag in answer.flags),
    }
    return ClassifyReport.model_validate(dict(report) | counts)


def add_tally(total: ClassifyReport, part: ClassifyReport) -> None:
    total.texts += part.texts
    total.abstained += part.abstained
    total.min_score, total.raised = part.min_score, part.raised
    for name in ("labels", "flags", "reasons"):
        counts = Counter(getattr(total, name)) + Counter(getattr(part, name))
        setattr(total, name, dict(sorted(counts.items())))
