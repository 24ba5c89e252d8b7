"""Finds the labels that research data keeps beside a file of texts, and not in it."""

import logging
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from textkin.files.formats import BY_ENDING
from textkin.files.guess.columns import Sample
from textkin.files.guess.header import SPLIT_NAMES
from textkin.files.raw.input_file import InputFile
from textkin.files.raw.records import Record, Records
from textkin.files.raw.text_file import open_text
from textkin_schema import limits

logger = logging.getLogger(__name__)

#: Each of these files counts its lines from the given number.
_CLASS_FILES = {"class.txt": 0, "classes.txt": 1}
_TEXT_FILE = re.compile(r"(.*?)(?:texts?|sentences)(\.txt)?(\.gz)?")
_USUAL_ENDINGS = SPLIT_NAMES | {
    *BY_ENDING,
    *("txt", "text", "zip"),
    *("all", "dat", "data", "raw", "tok", "clean", "in", "out", "src", "tgt", "label", "labels"),
    *("bak", "old", "new", "orig", "tmp", "log", "md", "pdf", "doc", "docx", "py", "sh"),
}


def with_class_names(texts: InputFile, header: list[str], sample: Sample, read: Records) -> Records:
    """Replace the numbers of classes with their names, if a file beside the texts lists them."""
    if texts.place is None or "label" not in header:
        return read
    at = header.index("label")
    numbers = {cells[at].strip() for cells in sample} - {""}
    for file, first in _CLASS_FILES.items():
        path = texts.place.with_name(file)
        if path.is_file() and numbers and all(map(str.isdecimal, numbers)):
            listed = _first_lines(path)
            if "0" in numbers or str(len(listed)) in numbers:
                first = int("0" not in numbers)
            names = {str(number): name for number, name in enumerate(listed, first)}
            if numbers <= names.keys():
                logger.info("The labels of %s are the names in %s.", texts.name, file)
                return lambda: _named(read(), at, names, file)
            logger.warning("%s has labels that %s lacks, so they stay numbers.", texts.name, file)
    return read


def _named(
    records: Iterator[Record], at: int, names: dict[str, str], file: str
) -> Iterator[Record]:
    for line, cells, fault in records:
        if number := "".join(cells[at : at + 1]).strip():
            if number in names:
                cells[at] = names[number]
            else:
                fault = fault or f"the label is not the number of a class in {file}"
        yield line, cells, fault


def _first_lines(path: Path) -> list[str]:
    lines = (
        line.strip() for _, line, cut in open_text(InputFile.at(path), None).lines() if not cut
    )
    return list(islice(filter(None, lines), limits.MAX_LABELS))


def parallel_labels(texts: InputFile) -> InputFile | None:
    """Find the labels beside a file of texts, such as train_labels.txt for train_text.txt."""
    if texts.place and (name := _TEXT_FILE.fullmatch(texts.place.name)):
        for word in ("labels", "label"):
            path = texts.place.with_name(name[1] + word + (name[2] or "") + (name[3] or ""))
            if path.is_file():
                return InputFile.at(path, str(Path(texts.name).with_name(path.name)))
    return None


def class_in_ending(path: Path) -> str | None:
    """Find the class that an ending names, such as pos for reviews.pos beside reviews.neg."""
    stem, ending = _stem_and_class(path)
    if ending is None or ending in ("pos", "neg"):
        return ending
    try:
        others = [_stem_and_class(other) for other in path.parent.iterdir()]
    except OSError:
        return None
    has_sibling = any(s == stem and e not in (None, ending) for s, e in others)
    return ending if has_sibling else None


def _stem_and_class(path: Path) -> tuple[str, str | None]:
    stem, _, ending = path.name.removesuffix(".gz").rpartition(".")
    # Two letters name a language, as in corpus.en and corpus.de.
    is_class = (
        stem and ending.isalpha() and len(ending) > 2 and ending.lower() not in _USUAL_ENDINGS
    )
    return stem, ending if is_class else None
