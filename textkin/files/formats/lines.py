"""Reads files of one text a line: bare, in fastText's format, or with a label word at one end."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import zip_longest

from textkin.files.cells import LABEL_SEPARATOR, join_labels, tidy_labels
from textkin.files.formats.companions import class_in_ending, with_class_names
from textkin.files.guess.columns import position_of
from textkin.files.guess.dialect import given_delimiter
from textkin.files.guess.header import spread
from textkin.files.raw.input_file import InputFile
from textkin.files.raw.records import NO_DELIMITER, Dialect, Record, Records, is_empty, read_records
from textkin.files.raw.text_file import open_text
from textkin.files.read.grid import GridTable, as_joined, grid_table
from textkin.files.read.table import ReadRequest
from textkin_schema.errors import InputError
from textkin_schema.rows import ReadOptions

logger = logging.getLogger(__name__)

# A comma ends a label, unless an underscore follows it, as in Food,_Drink.
_FASTTEXT_LABEL = re.compile(r"(?<![^\s,])__label__((?:[^\s,]|,(?=_(?!_label__)))+),?\s*")
# No sentence starts with a code such as 1, -1 or DESC:manner.
_CODE = re.compile(r"[+-]?\d{1,3}|[A-Z]+:[a-z]+")
_NAME = re.compile(r"[^\W\d_](?:[\w&/:+-]*\w|\w*_\w+\?)?")
# Short texts can all start or end with a few of these, and still have no labels.
_COMMON_WORD = re.compile(
    "a|an|the|this|that|my|our|your|i|we|you|he|she|it|they|me|please|hi|hello|hey|dear|thanks|"
    "what|when|where|which|who|why|how|is|are|was|can|could|do|does|did|will|would|should|rt|"
    "set|play|show|tell|turn|find|add|get|today|now|again",
    re.IGNORECASE,
)


def read_fasttext(request: ReadRequest) -> GridTable:
    def split(line: str) -> list[str]:
        labels = join_labels(tidy_labels(_FASTTEXT_LABEL.findall(line)), LABEL_SEPARATOR)
        return [labels, _FASTTEXT_LABEL.sub("", line).strip()]

    options = as_joined(request.options)
    layout = request.text.layout("fasttext", has_header=False)
    records = _splitting(lambda: _whole_lines(request), split)
    return grid_table(layout, ["label", "text"], records, options, need_text=True)


def read_parallel(request: ReadRequest, labels: InputFile) -> GridTable:
    """Read a file of texts whose labels are the lines of another file."""
    files = request.text, open_text(labels, request.options.encoding)

    def records() -> Iterator[Record]:
        for text, label in zip_longest(files[0].lines(), files[1].lines()):
            if text and label:
                yield text[0], [text[1].strip(), label[1]], text[2] or label[2]
            elif not is_empty([(text or label)[1]]):
                raise InputError(
                    f"{request.file.name} and {labels.name} differ in length from line "
                    f"{(text or label)[0]:,}, so labels would land on the wrong texts. "
                    "Mend them, or pass --no-labels."
                )

    for _ in records():  # The lengths are checked before any row is believed.
        pass
    logger.info("The labels of %s are the lines of %s.", request.file.name, labels.name)
    return _table(request, ["text", "label"], records)


def read(request: ReadRequest) -> GridTable:
    """Read a text from each line. Unless the format is "lines", a word may be its label."""
    text, options = request.text, request.options

    def untrimmed() -> Iterator[Record]:
        if options.quoted or (request.format == "csv" and options.quoted is None):
            return read_records(text.name, text.blocks(), Dialect(NO_DELIMITER))
        return _whole_lines(request)

    records = _splitting(untrimmed, lambda line: [line.strip()])
    if text.file.place and (label := class_in_ending(text.file.place)):
        logger.info("The texts of %s have its ending, %r, as their label.", text.name, label)
        return _table(request, ["text", "label"], _splitting(records, lambda line: [line, label]))
    if request.format == "lines":
        return _table(request, ["text"], records)

    lines = spread(
        cells[0] if len(cells[0]) < 500 else f"{cells[0][:200]} {cells[0][-200:]}"
        for _, cells, fault in records()
        if not fault
    )
    first = _label_is_first(text.name, lines, options)
    if first is None:
        return _table(request, ["text"], records)
    header, split = (["label", "text"], _first_word) if first else (["text", "label"], _last_word)
    sample = list(map(split, lines))
    labelled, at = _splitting(records, split), header.index("label")
    if _are_codes([cells[at] for cells in sample]):
        labelled = _refusing_other_words(labelled, at)
        sample = [cells for cells in sample if _CODE.fullmatch(cells[at])]
    return _table(request, header, with_class_names(text.file, header, sample, labelled))


def _label_is_first(file: str, lines: list[str], options: ReadOptions) -> bool | None:
    """Return True if the label is the first word, False if the last, and None if there is none."""
    label = next(map(position_of, options.label_columns), None)
    texts = list(map(position_of, options.text_columns))
    if label is not None or texts == [1]:
        return label != 1
    told = given_delimiter(options) == " "
    for first, words in (
        (True, [_first_word(line)[0] for line in lines]),
        (False, [_last_word(line)[1] for line in lines]),
    ):
        if _are_labels(words, lines):
            if not told:
                logger.warning(
                    "The %s word of each line of %s was taken as its label. "
                    "If it belongs to the text, pass --format lines.",
                    "first" if first else "last",
                    file,
                )
            return first
    return True if told else None


def _are_labels(words: list[str], lines: list[str]) -> bool:
    """Labels come from a short list, while a sentence's first or last word is often a new one."""
    counts = Counter(dict(zip(lines, words, strict=True)).values())  # Copies prove nothing.
    total, once = counts.total(), sum(count == 1 for count in counts.values())
    if sum(len(line.split(None, 1)) > 1 for line in lines) <= 0.8 * len(lines):
        return False
    if _are_codes(words):
        # Numbers that never repeat only count the lines.
        return len(counts) <= 0.8 * total or not any(map(str.isdecimal, counts)) or "0" in counts
    return (
        all(_NAME.fullmatch(word) and not _COMMON_WORD.fullmatch(word) for word in counts)
        and 1 < len(counts) <= total / 2
        and once <= total / 20
    )


def _are_codes(words: list[str]) -> bool:
    return sum(bool(_CODE.fullmatch(word)) for word in words) > 0.8 * len(words)


def _refusing_other_words(read: Records, at: int) -> Records:
    odd = "the line has no label like those of the others"
    return lambda: (
        (line, cells, fault or (None if _CODE.fullmatch(cells[at]) else odd))
        for line, cells, fault in read()
    )


def _first_word(line: str) -> list[str]:
    return [*line.split(None, 1), "", ""][:2]


def _last_word(line: str) -> list[str]:
    return ["", "", *line.rsplit(None, 1)][-2:]


def _splitting(read: Records, split: Callable[[str], list[str]]) -> Records:
    return lambda: (
        (line, split(cells[0]), fault)
        for line, cells, fault in read()
        if fault or not is_empty(cells)
    )


def _whole_lines(request: ReadRequest) -> Iterator[Record]:
    return ((number, [line], fault) for number, line, fault in request.text.lines())


def _table(request: ReadRequest, header: list[str], records: Records) -> GridTable:
    layout = request.text.layout("lines", has_header=False)
    return grid_table(layout, header, records, request.options, need_text=True)
