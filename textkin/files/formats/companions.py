"""Labels that research data keeps beside a file of texts, and not in it."""

import logging
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from textkin.files.guess.columns import Sample
from textkin.files.guess.headerless import SPLIT_NAMES
from textkin.files.raw.charsets import find_charset
from textkin.files.raw.input_file import InputFile
from textkin.files.raw.records import Record
from textkin.files.read.grid import Records
from textkin_schema import limits

logger = logging.getLogger(__name__)

#: The number that stands for each file's first line.
_CLASS_FILES = {"class.txt": 0, "classes.txt": 1}
_TEXT_FILE = re.compile(r"(.*?)(?:texts?|sentences)(\.txt)?(\.gz)?")
_USUAL_ENDINGS = SPLIT_NAMES | {
    *("txt", "text", "csv", "tsv", "tab", "json", "jsonl", "ndjson", "xlsx", "parquet", "zip"),
    *("all", "dat", "data", "raw", "tok", "clean", "in", "out", "src", "tgt", "label", "labels"),
    *("bak", "old", "new", "orig", "tmp", "log", "md", "pdf", "doc", "docx", "py", "sh"),
}


def with_class_names(
    source: InputFile, header: list[str], sample: Sample, read: Records
) -> Records:
    """Replace the numbers of classes with their names, if a file beside the source lists them."""
    if source.place is None or "label" not in header:
        return read
    at = header.index("label")
    numbers = {cells[at].strip() for cells in sample} - {""}
    for file, first in _CLASS_FILES.items():
        path = source.place.with_name(file)
        if path.is_file() and numbers and all(map(str.isdecimal, numbers)):
            listed = _first_lines(path)
            if "0" in numbers or str(len(listed)) in numbers:
                first = int("0" not in numbers)
            names = {str(number): name for number, name in enumerate(listed, first)}
            if numbers <= names.keys():
                logger.info("The labels of %s are the names in %s.", source.name, file)
                return lambda: _named(read(), at, names, file)
            logger.warning("%s has labels that %s lacks, so they stay numbers.", source.name, file)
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
    source = InputFile(str(path), path)
    blocks = source.blocks(find_charset(source, None))
    lines = (line.strip() for block in blocks for line in block.lines)
    return list(islice(filter(None, lines), limits.MAX_LABELS))


def parallel_labels(source: InputFile) -> InputFile | None:
    """train_labels.txt, for train_text.txt."""
    if source.place and (name := _TEXT_FILE.fullmatch(source.place.name)):
        for word in ("labels", "label"):
            path = source.place.with_name(name[1] + word + (name[2] or "") + (name[3] or ""))
            if path.is_file():
                return InputFile(str(Path(source.name).with_name(path.name)), path)
    return None


def class_in_ending(path: Path) -> str | None:
    """pos, for reviews.pos beside reviews.neg."""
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
