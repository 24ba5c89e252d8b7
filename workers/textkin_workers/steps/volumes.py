"""The step that counts a project's texts by label and by date. It writes nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date
from typing import Any, NamedTuple

from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.corpus.relabelling import current_names
from textkin_graphstore.model import recorded
from textkin_graphstore.model.recorded import Answered
from textkin_models.classifier import Classifier
from textkin_schema.errors import InputError
from textkin_schema.jobs import TEXTS_PER_PART, Job, Outcome
from textkin_schema.options.abstain import AbstainOptions
from textkin_schema.payloads import REPORT
from textkin_schema.progress import report_progress
from textkin_schema.records.reports import RunReport
from textkin_schema.records.volumes import PeriodVolume, Volumes
from textkin_workers.classifier import load_classifier
from textkin_workers.dates import Dates, periods_over, start_of

_SAMPLE = 300


class _Fate(NamedTuple):
    labels: tuple[str, ...]
    by_person: bool


def count_volumes(store: Store, job: Job, payload: bytes) -> Outcome:
    found = volumes_of(store, job.project, job.model, job.options.caution, job.options.by)
    return Outcome(REPORT.dump(RunReport(volumes=found)))


def volumes_of(
    store: Store, project: str, model: int | None, caution: AbstainOptions, named: str | None
) -> Volumes:
    """With no threshold, count by the one at which the model last classified stored texts."""
    classifier = load_classifier(store, project, model)
    if not caution.has_threshold:
        caution = recorded.last_caution(store, project, classifier.info.number)
    listing = texts.list_texts(store, project)
    sample = texts.other_columns(store, listing.sample(_SAMPLE)).values()
    cells = {
        name: [str(extra[name]) for extra in sample if name in extra]
        for name in projects.extra_columns(store, project)
    }
    readers = {
        name: dates for name in cells if (dates := Dates.of(name, cells[name], name == named))
    }
    if named and named not in readers:
        raise InputError(
            f"The column {named!r} holds no dates. These do: {', '.join(readers) or 'none'}."
        )
    column = named or next(iter(readers), None)

    days: dict[date | None, Counter[_Fate]] = defaultdict(Counter)
    for done, (text, fate) in enumerate(_fates(store, project, classifier, caution)):
        if done % TEXTS_PER_PART == 0:
            report_progress("Counting", done, len(listing.uids))
        days[readers[column].read(str(text.extra.get(column, ""))) if column else None][fate] += 1

    found = Volumes(
        **_counts(sum(days.values(), Counter())),
        model=classifier.info.number,
        min_score=classifier.report(caution).min_score,
        date_columns=list(readers),
        date_column=column,
    )
    if column:
        _add_course(found, days)
        if readers[column].guesses_order(cells[column]):
            first = "day" if readers[column].day_first else "month"
            found.notes.append(f"The dates could be read either way, and were read {first} first.")
    return found


def _fates(
    store: Store, project: str, classifier: Classifier, caution: AbstainOptions
) -> Iterator[tuple[Answered, _Fate]]:
    """Give each text its labels. The model is asked only where its record leaves them open."""
    info = classifier.info
    needed, renamed = classifier.report(caution), current_names(store, project, info.number)
    # An edge has no novelty, and of several labels an earlier threshold may have left some out.
    trusted = not (info.thresholds or caution.abstain_far or renamed)
    for page in recorded.answered_pages(store, project, info.number):
        asked = [text.uid for text in page if not (text.labels or (trusted and text.predicted))]
        questions = texts.questions(store, asked, info.recipe.linked_columns)
        answers = classifier.answer(questions, stored=True, abstain=caution)
        fresh = {texts.text_uid(project, one.id, one.text): one.labels for one in answers}
        for text in page:
            passing = [
                name
                for name, score in text.predicted.items()
                if score >= needed.raised.get(name, needed.min_score or 0)
            ]
            given = {renamed.get(name) or name for name in fresh.get(text.uid, passing)}
            yield text, _Fate(tuple(sorted(text.labels or given)), bool(text.labels))


def _add_course(found: Volumes, days: dict[date | None, Counter[_Fate]]) -> None:
    found.undated = days[None].total()
    dated = Counter({day: days[day].total() for day in sorted(filter(None, days))})
    if dated:
        found.period, starts = periods_over(list(dated.elements()))
        periods: dict[date, Counter[_Fate]] = {start: Counter() for start in starts}
        for day in dated:
            periods[start_of(day, found.period)].update(days[day])
        found.course = [PeriodVolume(start=start, **_counts(periods[start])) for start in starts]


def _counts(fates: Counter[_Fate]) -> dict[str, Any]:
    labels: Counter[str] = Counter()
    routed: Counter[str] = Counter()
    for (names, by_person), count in sorted(fates.items()):
        labels.update(dict.fromkeys(names, count))
        routed.update(dict.fromkeys(() if by_person else names, count))
    return {
        "texts": fates.total(),
        "labelled": sum(count for fate, count in fates.items() if fate.by_person),
        "routed": sum(count for fate, count in fates.items() if fate.labels and not fate.by_person),
        "labels": dict(labels.most_common()),
        "routed_labels": dict(routed.most_common()),
    }
