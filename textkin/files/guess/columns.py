"""Decides which columns hold the text, the labels and the id."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, takewhile

from textkin.files.cells import (
    PREDICTED_LABEL,
    PREDICTED_SCORE,
    fold,
    is_added,
    set_aside,
    take_back,
)
from textkin.files.guess.surveys import open_ended
from textkin_schema import limits
from textkin_schema.errors import InputError
from textkin_schema.rows import NO_IDS, Layout, ReadOptions

_BODY_NAMES = {
    *("texts", "sentence", "message", "body", "content", "review", "tweet", "comment", "comments"),
    *("utterance", "query", "question", "description", "document", "snippet", "feedback", "post"),
}
_HEADING_NAMES = ("subject", "title", "headline", "summary")
_SURE_BODY_NAMES = {"body", "message", "description", "content", "details"}
#: A heading may be the title of one of these, but `job_title` and `product_title` are no headings.
_MESSAGE_NAMES = {"", "email", "mail", "ticket", "case", "issue"}
# The second set of each pair counts only where the first finds nothing.
_LABEL_NAMES = (
    {"label", "labels"},
    {"class", "classes", "category", "categories", "intent", "sentiment", "target", "topic"},
)
#: These names count only for the one column that is left.
_VAGUE_LABEL_NAMES = {"flag", "tag", "tags", "y", "type", "kind", "polarity", "emotion"}
_ID_NAMES = ({"id"}, {"_id", "uuid", "text_id", "row_id", "doc_id"})
_RESPONSE_ID_NAMES = {"responseid", "response_id", "respondentid", "respondent_id"}
_USUAL_NAMES = {"text", PREDICTED_LABEL, PREDICTED_SCORE}.union(
    _BODY_NAMES, _HEADING_NAMES, *_LABEL_NAMES, *_ID_NAMES
)
_INDEX_NAMES = ("", "unnamed:_0", "_index_level_0_")
_POSITION = re.compile(r"(?:column[ _])?([1-9][0-9]{0,3})", re.IGNORECASE)
# In a script that has no spaces, each character counts as a word.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|\S*?[^\W\d_][^\s\u0e00-\u0eff\u3040-\u9fff]*")
_NAMES_SHOWN = 30

Sample = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Columns:
    """The columns of a file have names, and some of them hold the text, the labels or the id."""

    #: The names are trimmed, distinct and never empty.
    names: list[str]
    #: Several text columns are joined. A file that only labels texts by id has none.
    texts: tuple[int, ...]
    #: There are several label columns if each class has its own.
    labels: tuple[int, ...]
    id: int | None
    extra: dict[str, int]
    #: The label column is noted here instead when the user asked for no labels.
    unread_label: int | None
    #: The first column only numbers the rows, as pandas and R write it.
    has_index: bool
    #: These are the further label columns. For a model they are among `extra` too.
    targets: dict[str, int] = field(default_factory=dict)

    @property
    def text(self) -> int | None:
        return self.texts[0] if self.texts else None

    @property
    def label(self) -> int | None:
        return self.labels[0] if self.labels else None

    @property
    def any_label(self) -> int | None:
        return self.unread_label if self.label is None else self.label

    def added_to(self, layout: Layout) -> Layout:
        found = {
            "columns": self.names,
            "text_column": " + ".join(self.names[at] for at in self.texts) or None,
            "label_column": " + ".join(self.names[at] for at in self.labels) or None,
            "id_column": None if self.id is None else self.names[self.id],
        }
        return layout.model_copy(update=found)


def text_part_name(part: int) -> str:
    """Columns of these names are joined unasked."""
    return "text" if part == 1 else f"text (part {part})"


def join_text(parts: Iterable[str]) -> str:
    return " ".join(filter(None, map(str.strip, parts)))


def position_of(reference: str | None) -> int | None:
    """Return the position that "2" or "column 2" stands for."""
    number = _POSITION.fullmatch(reference.strip()) if reference else None
    return int(number[1]) - 1 if number else None


def count_known_names(cells: Sequence[str], options: ReadOptions) -> int:
    """Score how strongly a row looks like the header. A name that the user gave counts double."""
    texts = options.text_columns or [name for names in options.known_texts or () for name in names]
    labels = (*options.label_columns, *options.further_columns)
    references = (*texts, *labels, *{options.id_column} - {NO_IDS})
    given = {fold(name) for name in references if name and position_of(name) is None}
    found = {fold(cell) for cell in cells if len(cell) < 1_000}
    return len(found & _USUAL_NAMES) + 2 * len(found & given)


def count_words(cell: str) -> int:
    return len(_WORD.findall(cell[:200]))


def choose_columns(
    file: str,
    header: Sequence[str],
    sample: Sample,
    options: ReadOptions,
    *,
    need_text: bool,
    exported: bool,
    survey: Sample = (),
) -> Columns:
    """The sample is as wide as the header, which is `exported` if it starts as our exports do.

    `survey` has the further header rows of a survey.
    """
    require_few_columns(file, len(header))
    chooser = _Chooser(file, header, sample)
    texts = [chooser.given(name, "--text-column") for name in options.text_columns]
    # A model may be scored on any column, but no target's labels may be stored as the main ones.
    targets = {} if options.is_for_model else chooser.targets(options)
    labels = [chooser.given(name, "--label-column") for name in options.label_columns]
    targets = targets or chooser.targets(options)
    no_ids = options.id_column == NO_IDS and NO_IDS not in chooser.names
    named_id = None if no_ids else options.id_column
    id_ = None if named_id is None else chooser.given(named_id, "--id-column")
    texts = texts or chooser.known_texts(options.known_texts or ())
    if options.labels_of is None:
        labels = labels or chooser.usual(_LABEL_NAMES, "--label-column", lenient=options.no_labels)
    elif not labels and options.labels_of in targets:
        labels = [targets.pop(options.labels_of)]
    if options.id_column is None:
        ids = chooser.usual(_ID_NAMES, "--id-column") or (chooser.response_id() if survey else [])
        id_ = next(iter(ids), None)
    # A model that has not recorded its columns was trained when none were joined unasked.
    if options.known_texts != []:
        texts = texts or chooser.heading_and_body()
    if not texts and (named := chooser.text_by_name()):
        texts = [*named, *chooser.further_text_parts()]
    if not texts and (need_text or id_ is None or not (labels or targets)):
        texts = (chooser.answer(open_ended(survey)) if survey else []) or chooser.text_by_contents()

    indexes = [at for at, name in chooser.free.items() if name in _INDEX_NAMES and (name or not at)]
    for at in indexes:
        del chooser.free[at]
    if not (labels or options.labels_of) and len(chooser.free) == 1:
        labels = chooser.usual([_VAGUE_LABEL_NAMES], "--label-column")
    names = [take_back(name) for name in chooser.names] if exported else chooser.names
    extra = {names[at]: at for at in chooser.free} | (targets if options.is_for_model else {})
    labels, unread = ([], next(iter(labels), None)) if options.no_labels else (labels, None)
    return Columns(
        chooser.names, tuple(texts), tuple(labels), id_, extra, unread, 0 in indexes, targets
    )


def is_label_name(name: str) -> bool:
    return any(fold(name) in names for names in _LABEL_NAMES)


def label_among(file: str, questions: list[str], options: ReadOptions) -> str | None:
    """Pick the one of a tool's questions that holds the labels."""
    for names in (*_LABEL_NAMES, _VAGUE_LABEL_NAMES | {"choice", "choices"}):
        if usual := [one for one in questions if fold(one.removesuffix(".responses")) in names]:
            questions = usual
            break
    if len(questions) > 1 and not (options.no_labels or options.is_for_model):
        rivals = " or ".join(repr(name[:60]) for name in questions[:5])
        raise InputError(
            f"{file} may have its label in {rivals}. Name the right one with --label-column."
        )
    return questions[0] if len(questions) == 1 else None


def require_few_columns(file: str, columns: int) -> None:
    if columns > limits.MAX_COLUMNS:
        raise InputError(
            f"{file} has more than {limits.MAX_COLUMNS:,} columns. Remove those you do not need."
        )


class _Chooser:
    """A chooser hands out each column once."""

    def __init__(self, file: str, header: Sequence[str], sample: Sample) -> None:
        self.file = file
        self.sample = sample
        self.names = distinct_names(header)
        #: The free columns have no role yet. Their names are folded.
        self.free = {at: fold(name) for at, name in enumerate(header) if not is_added(name)}

    def given(self, name: str, flag: str) -> int:
        if is_added(name):
            raise InputError(
                f"{flag} {name!r} names textkin's own guesses, which are never read back. "
                "Copy those you agree with into the label column."
            )
        found = [at for at in self.free if self.names[at] == name.strip()]
        found = found or [at for at in self.free if self.free[at] == fold(name)]
        taken = fold(name) in map(fold, self.names)
        if not found and not taken and (at := position_of(name)) is not None:
            found, taken = [at] * (at in self.free), at < len(self.names)
        if not found and taken:
            raise InputError(f"{name!r} is named for two purposes. Give {flag} another column.")
        if not found:
            raise self._error(f"has no column {name!r}", flag)
        return self._take(found, flag)

    def targets(self, options: ReadOptions) -> dict[str, int]:
        """Take the columns of the project's targets, and those that are to become such."""
        targets = {}
        for name in options.known_targets:
            if found := [at for at, own in self.free.items() if own == fold(name)]:
                targets[name] = self._take(found, "--also-predict")
        for name in options.further_columns:
            if fold(name) not in map(fold, targets):
                own = self.names[at := self.given(name, "--also-predict")]
                if set_aside(own) != own or len(own) > limits.MAX_LABEL_CHARS:
                    raise InputError(
                        f"A further label column cannot be named {own[:60]!r}. Rename it."
                    )
                targets[own] = at
        return targets

    def known_texts(self, known: Sequence[Sequence[str]]) -> list[int]:
        """Take the first of these sets of columns that the file has in full."""
        free = {name: at for at, name in self.free.items()}
        free |= {self.names[at]: at for at in self.free}
        for names in known:
            # A text in parts may have more of them, or fewer, in this file.
            in_parts = all(name == text_part_name(part) for part, name in enumerate(names, 1))
            found = _regrouped(names[:1] if in_parts else names, free)
            if found and len(set(found)) == len(found):
                texts = [self._take([at], "--text-column") for at in found]
                return texts + (self.further_text_parts() if in_parts else [])
        return []

    def usual(self, tiers: Sequence[set[str]], flag: str, *, lenient: bool = False) -> list[int]:
        for names in tiers:
            found = [at for at, name in self.free.items() if name in names]
            if found:
                return [self._take(found[:1] if lenient else found, flag)]
        return []

    def response_id(self) -> list[int]:
        """A spreadsheet rounds long ids to 1.18E+11, and they then name no row."""
        found = [at for at, name in self.free.items() if name in _RESPONSE_ID_NAMES][:1]
        if found and len({row[found[0]] for row in self.sample}) == len(self.sample):
            return [self._take(found, "--id-column")]
        return []

    def heading_and_body(self) -> list[int]:
        """Take a subject and its body, if the table has both."""
        bodies = [at for at, name in self.free.items() if name == "text"] or [
            at
            for at, name in self.free.items()
            if _is_body_name(name) or (name in _BODY_NAMES and self._could_be_text(at))
        ]
        if (body := self._wordiest(list(filter(self._is_written, bodies)), 1.5)) is None:
            return []
        kind, _, noun = self.free[body].rpartition("_")
        kinds = [*sorted(_MESSAGE_NAMES), kind, noun]
        names = [f"{k}_{name}".lstrip("_") for name in _HEADING_NAMES for k in kinds]
        # In our own files the text comes first, and is whole.
        before = body if self.free[body] == "text" else len(self.names)
        found = [
            at
            for name in ("short_description", *names)
            for at in self.free
            if self.free[at] == name and at < before and self._is_written(at)
        ]
        most = max(map(self._mean_words, self.free))
        if not found or self._mean_words(found[0]) + self._mean_words(body) < min(2, most / 4):
            return []
        return [self._take([at], "--text-column") for at in (found[0], body)]

    def answer(self, typed: list[int]) -> list[int]:
        """Take a survey's open question, which most people may have skipped."""
        written = [at for at in self.free if self._is_written(at, words=2.5)]
        found = [at for at in written if at in typed] or [at for at in typed if at in self.free]
        found = found or written
        wordiest = self._wordiest(found, 2)
        return (
            [self._take(found if wordiest is None else [wordiest], "--text-column")]
            if found
            else []
        )

    def text_by_name(self) -> list[int]:
        if found := self.usual([{"text"}], "--text-column"):
            return found
        bodies = [at for at, n in self.free.items() if n in _BODY_NAMES or n.endswith("_text")]
        headings = [at for at, name in self.free.items() if name in _HEADING_NAMES]
        named = bodies + headings
        if len(self.free) > 1:
            # A "review" may be a number of stars, and a "comment" a rare note in the margin.
            most = max(map(self._mean_words, self.free))
            named = [
                at
                for at in named
                if self._could_be_text(at) and self._mean_words(at) >= min(2, most / 4)
            ]
        if len(named) > 1 and (wordiest := self._wordiest(named, 1.5)) is not None:
            named = [wordiest]
        return [self._take(named, "--text-column")] if named else []

    def further_text_parts(self) -> list[int]:
        by_name = {name: at for at, name in self.free.items()}
        names = (fold(text_part_name(part)) for part in count(2))
        parts = [by_name[name] for name in takewhile(by_name.__contains__, names)]
        return [self._take([at], "--text-column") for at in parts]

    def text_by_contents(self) -> list[int]:
        wordiest = self._wordiest([at for at in self.free if self._could_be_text(at)], 2)
        if wordiest is None or (self._mean_words(wordiest) < 2.5 and len(self.names) > 1):
            raise self._error("has no column that is clearly the text", "--text-column")
        return [self._take([wordiest], "--text-column")]

    def _is_written(self, at: int, words: float = 0.5) -> bool:
        """Say whether the cells that are filled hold a person's words, and not Mr or a category."""
        filled = [cell for row in self.sample if (cell := row[at].strip())]
        mean = sum(map(count_words, filled)) / max(1, len(filled))
        repetitive = len(filled) >= 20 and len(set(filled)) * 4 < len(filled)
        is_long = sum(map(len, filled)) > 3 * len(filled)
        return is_long and mean >= words and not (repetitive and mean < words + 1.5)

    def _could_be_text(self, at: int) -> bool:
        worded = [row[at] for row in self.sample if count_words(row[at])]
        repetitive = len(worded) >= 20 and len(set(worded)) * 4 < len(worded)
        return len(worded) * 2 >= len(self.sample) and not (repetitive and self._mean_words(at) < 3)

    def _mean_words(self, at: int) -> float:
        return sum(count_words(row[at]) for row in self.sample) / max(1, len(self.sample))

    def _wordiest(self, among: list[int], lead: float) -> int | None:
        ranked = sorted(((self._mean_words(at), at) for at in among), reverse=True)
        if not ranked or (len(ranked) > 1 and ranked[0][0] <= lead * ranked[1][0]):
            return None
        return ranked[0][1]

    def _take(self, found: list[int], flag: str) -> int:
        if len(found) > 1:
            rivals = " or ".join(repr(self.names[at][:60]) for at in found[:5])
            part = flag.removeprefix("--").removesuffix("-column")
            raise self._error(f"may have its {part} in {rivals}", flag)
        del self.free[found[0]]
        return found[0]

    def _error(self, cause: str, flag: str) -> InputError:
        shown = ", ".join(repr(name[:60]) for name in self.names[:_NAMES_SHOWN]) or "none"
        if len(self.names) > _NAMES_SHOWN:
            shown += f" and {len(self.names) - _NAMES_SHOWN:,} more"
        remedy = f"Name the right one with {flag}."
        if len(self.names) == 1:
            remedy += " If that should be several columns, give --delimiter or --format."
        return InputError(f"{self.file} {cause}. Its columns are: {shown}. {remedy}")


def _is_body_name(name: str) -> bool:
    kind, _, noun = name.rpartition("_")
    return noun == "text" or (noun in _SURE_BODY_NAMES and kind in _MESSAGE_NAMES | _BODY_NAMES)


def _regrouped(names: Sequence[str], columns: Mapping[str, int]) -> list[int] | None:
    """Find all these columns. A name that had " + " in it may have been taken for several."""
    found, start = [], 0
    for end in range(1, len(names) + 1):
        name = " + ".join(names[start:end])
        if (at := columns.get(name, columns.get(fold(name)))) is not None:
            found.append(at)
            start = end
    return found if start == len(names) else None


def distinct_names(header: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = cell.replace("\ufeff", "").strip() or f"column {position}"
        while name in names:
            name = f"{name} ({position})"
        names[name] = None
    return list(names)
