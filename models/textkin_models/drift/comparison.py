"""Sets a batch's shares, scores and novelty beside those at training, and names its new groups."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from textkin_models.advice.communities import SMALLEST_GROUP, dense
from textkin_models.advice.phrases import Phrases, name_from
from textkin_models.drift.baseline import Baseline, Batch, is_student
from textkin_models.drift.new_groups import Scan
from textkin_models.normalisation import unit_rows
from textkin_models.text.vocabulary import Vocabulary, content_words
from textkin_schema.arrays import Floats, Ints
from textkin_schema.options.abstain import FAR_ABOVE
from textkin_schema.payloads import Answer
from textkin_schema.records.groups import TYPICAL_TEXTS, Alarm, Drift, NewGroup, Shift
from textkin_schema.rows import StoredText

#: With fewer texts at training than this, nothing can be said to differ from them.
FEWEST_TO_COMPARE = 30

# Shares, scores and novelty each raise a false alarm this often, at most.
_FALSE_ALARMS = 0.004
_LEAST_CHANGE, _LEAST_CHANGE_OF_SHARE = 0.05, 0.03
# A student leans to its large classes on new texts, whose rarer words it has not learnt.
_LEAST_CHANGE_FOR_STUDENT = 0.1
_MOST_GROUPS, _NAMED = 20, 3
# A small group's words are not among a corpus's first few directions.
_TF_IDF_WIDTH = 256


@dataclass
class Comparison:
    """A batch with at least one answer, beside the baseline of the model that gave them."""

    baseline: Baseline
    batch: Batch

    def drift(self) -> Drift:
        info, now = self.baseline.classifier.info, self.batch.answers
        shares = {name: self._share_of(name) for name in info.labels}
        score = self._shift(lambda one: one.score, side=-1)
        far = None
        if now[0].novelty is not None:
            far = self._shift(lambda one: (one.novelty or 0) > FAR_ABOVE, side=1)
        raised: dict[Alarm, bool] = {
            "groups": bool(self.groups),
            "shares": any(share.changed for share in shares.values()),
            "scores": score.changed,
            "novelty": bool(far and far.changed),
        }
        found = Drift(
            model=info.number,
            texts=self.batch.texts,
            compared=len(now),
            alarms=[alarm for alarm, holds in raised.items() if holds],
            summary="",
            shares=shares,
            score=score,
            far=far,
            answered=self._shift(lambda one: bool(one.labels), side=-1),
            precision=self._precision(),
            groups=list(self.named_groups()),
            notes=list(self._notes()),
        )
        found.summary = _summary(found)
        return found

    @cached_property
    def groups(self) -> list[Ints]:
        """Return each new group's places among the batch's answers."""
        others, landmarks = self.baseline.others, self.baseline.landmarks
        size = len(self.batch.answers)
        if len(others) < FEWEST_TO_COMPARE or size < SMALLEST_GROUP or not landmarks:
            return []
        points, pooled = self._points(), size + len(others)
        # Ties between equal vectors go by the order, which must not favour either side.
        order = np.random.default_rng(0).permutation(pooled)
        classes = np.unique([label for _, label in landmarks], return_inverse=True)[1]
        scan = Scan(points[order], order < size, points[pooled:], classes)
        return [order[rows] for rows in scan.new_groups()[:_MOST_GROUPS]]

    def _points(self) -> Floats:
        """Return the vectors of the batch, of the other texts, and of the landmarks."""
        if self.batch.features is not None:
            return np.vstack([self.batch.features, self.baseline.features])
        # The model's own vocabulary lacks just the words that are new.
        words = list(map(content_words, self._bodies))
        vocabulary = Vocabulary.fit(words)
        if not vocabulary.words:
            return np.zeros((len(words), 1), np.float32)
        return dense(unit_rows(vocabulary.weights(vocabulary.counts(words))), _TF_IDF_WIDTH)

    @cached_property
    def _bodies(self) -> list[str]:
        base = self.baseline
        stored = [*base.others, *(one for one, _ in base.landmarks)]
        texts = [one.text for one in self.batch.answers] + [one.text for one in stored]
        return list(map(base.classifier.read, texts))

    def named_groups(self) -> Iterator[NewGroup]:
        phrases, taken = Phrases.of(self._bodies if self.groups else []), set[str]()
        for rows in self.groups:
            members, telling = [self.batch.answers[row] for row in rows], phrases.telling(rows)
            taken.add(name := name_from(telling, taken))
            taken_for = Counter(label for one in members for label in one.labels).most_common()
            yield NewGroup(
                name=name,
                phrases=telling,
                size=self._scaled_up(len(rows)),
                texts=[
                    StoredText(id=m.id, text=m.text, labels=[]) for m in members[:TYPICAL_TEXTS]
                ],
                taken_for={label: self._scaled_up(count) for label, count in taken_for},
            )

    def _scaled_up(self, sampled: int) -> int:
        return round(sampled * self.batch.texts / self.batch.drawn)

    @property
    def _unlabelled(self) -> Sequence[Answer]:
        return self.baseline.answers if len(self.baseline.answers) >= FEWEST_TO_COMPARE else ()

    @property
    def _before(self) -> Sequence[Answer]:
        """Return the answers at training, if they are scored as new texts would be."""
        return () if is_student(self.baseline.classifier.info) else self._unlabelled

    def _share_of(self, name: str) -> Shift:
        info = self.baseline.classifier.info
        before, now = (
            [name in one.labels for one in answers]
            for answers in (self._unlabelled, self.batch.answers)
        )
        least = _LEAST_CHANGE_FOR_STUDENT if is_student(info) else _LEAST_CHANGE_OF_SHARE
        found = _shift(before, now, 0, least, _FALSE_ALARMS / 2 / len(info.labels))
        if found.before is None and info.labelled:
            # People often label about as many texts of each class, so this is no cause for alarm.
            found.before = info.labels[name] / info.labelled
        return found

    def _precision(self) -> Shift | None:
        """A calibrated score is the chance of being right, unless the text is of a new kind."""
        calibration = self.baseline.classifier.info.calibration
        new = {row for rows in self.groups for row in rows.tolist()}
        now = [
            0 if row in new else score
            for row, one in enumerate(self.batch.answers)
            for score in one.labels.values()
        ]
        if not (calibration and calibration.texts and now):
            return None
        return _shift([score for one in self._before for score in one.labels.values()], now, -1)

    def _shift(self, value_of: Callable[[Answer], float], side: int) -> Shift:
        return _shift([*map(value_of, self._before)], [*map(value_of, self.batch.answers)], side)

    def _notes(self) -> Iterator[str]:
        calibration = self.baseline.classifier.info.calibration
        if len(self.baseline.others) < FEWEST_TO_COMPARE:
            yield "The model was trained on too few texts to tell which groups are new."
        elif self.batch.features is None:
            yield "Texts were compared by their words, which finds fewer groups than an encoder."
        if not self._unlabelled:
            yield (
                "Too few texts were unlabelled at training to compare scores with. The shares at "
                "training are those of the labels, and raise no alarm."
            )
        elif not self._before:
            yield "A fast model was fitted to its texts, so their scores are nothing to go by."
        if not (calibration and calibration.texts):
            yield "The model's scores are not calibrated, so no precision can be expected of them."


def _shift(
    before: Sequence[float],
    now: Sequence[float],
    side: int,
    least: float = _LEAST_CHANGE,
    chance: float = _FALSE_ALARMS,
) -> Shift:
    """Compare two means. Only a rise counts if `side` is 1, only a fall if -1, and either if 0."""
    if not before:
        return Shift(before=None, now=np.mean(now))
    change = np.mean(now) - np.mean(before)
    # Either estimate alone is too small for a rare label in a small batch.
    pooled = np.var([*before, *now]) * (1 / len(before) + 1 / len(now))
    spread = np.sqrt(max(pooled, np.var(before) / len(before) + np.var(now) / len(now)))
    changed = (side * change if side else abs(change)) >= max(least, -ndtri(chance) * spread)
    return Shift(before=np.mean(before), now=np.mean(now), changed=changed)


def _summary(found: Drift) -> str:
    def moved(shift: Shift) -> str:
        return f"{shift.now:.0%}" + ("" if shift.before is None else f" (was {shift.before:.0%})")

    signs = [f'a new group of {g.size:,} texts, "{g.name}"' for g in found.groups[:_NAMED]]
    if len(found.groups) > _NAMED:
        signs.append(f"{len(found.groups) - _NAMED} more")
    shares = [f"{name} is {moved(share)}" for name, share in found.shares.items() if share.changed]
    signs += shares[:_NAMED]
    if found.score.changed:
        signs.append(f"the mean score is {moved(found.score)}")
    if found.far and found.far.changed:
        signs.append(f"{moved(found.far)} of the texts are far from everything labelled")
    verdict = f"Drift: {'; '.join(signs)}." if signs else "No drift was found."
    if found.precision is None:
        return verdict
    return f"{verdict} The expected precision is {moved(found.precision)}."
