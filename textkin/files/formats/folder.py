"""Reads a folder of texts, which has a folder for each class, or a file for each class."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice, takewhile
from pathlib import Path, PurePath

from textkin.files.cells import LABEL_SEPARATOR, encodable, join_labels
from textkin.files.formats import format_of_ending
from textkin.files.formats.companions import class_in_ending
from textkin.files.formats.detection import is_binary
from textkin.files.guess.header import SPLIT_NAMES
from textkin.files.raw.input_file import InputFile, unreadable
from textkin.files.raw.records import Record, is_empty, spool_records
from textkin.files.raw.text_file import TextFile, open_text
from textkin.files.read.grid import GridTable, as_joined, grid_table
from textkin_schema import limits
from textkin_schema.errors import InputError
from textkin_schema.rows import Layout, ReadOptions

logger = logging.getLogger(__name__)

_SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "icon\r"}
_NO_CLASS = {"unlabelled", "unlabeled", "unsup"}
_FILES_SAMPLED = 50
_MOST_LINES_OF_A_TEXT = 20


def folder_table(root: Path, options: ReadOptions, stack: ExitStack) -> GridTable:
    folder = _Folder(root, _class_files(root), options)
    if folder.has_file_per_class():
        header, rows = ["text", "label"], folder.lines()
    else:
        header, rows = ["file", "text", "label", "split"], folder.documents()
        if not folder.has_splits:
            header, rows = header[:-1], ((n, cells[:-1], fault) for n, cells, fault in rows)
    records = spool_records(str(root), rows, stack)
    if folder.doubts:
        more = f" So were {len(folder.doubts) - 1:,} more files." * (len(folder.doubts) > 1)
        logger.warning("%s%s", folder.doubts[0], more)
    layout = Layout(name=str(root), format="folder", unit="text", has_header=False)
    options = as_joined(options)
    return grid_table(layout, header, records, options, need_text=True)


class _Folder:
    def __init__(self, root: Path, files: list[PurePath], options: ReadOptions) -> None:
        self._root, self._files, self._options = root, files, options
        self.doubts: list[str] = []
        folders = {file.parent.parts for file in self._files}
        # Beside "billing", the folder "training" is a class too.
        homes = {p[:-1] for p in folders if p and p[-1].lower() not in SPLIT_NAMES | _NO_CLASS}
        self._classes = {parts for parts in folders if parts[:-1] in homes}
        self.has_splits = any(map(self._splits_in, folders))
        self._is_flat = folders == {()}
        # An archive often unpacks to one folder that holds the rest.
        levels = zip(*(parts[:-1] for parts in folders), strict=False)
        self._wrappers = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))

    def has_file_per_class(self) -> bool:
        if self._options.format == "lines":
            return True
        if not self._is_flat:
            return False
        sample = self._files[:_FILES_SAMPLED]
        if all(class_in_ending(self._root / file) for file in sample):
            return True
        long = [file for file in sample if self._is_long(file)]
        if len(long) * 2 > len(sample) and len(self._files) < _FILES_SAMPLED:
            raise InputError(
                f"The files in {self._root} have many lines each. If each file is a class and each "
                "line a text, pass --format lines. Otherwise name the files one by one."
            )
        return False

    def lines(self) -> Iterator[Record]:
        number = 0
        for file in self._files:
            name = class_in_ending(self._root / file) or Path(file.name.removesuffix(".gz")).stem
            label = join_labels([self._place(file)[1] or encodable(name)], LABEL_SEPARATOR)
            for line, text, fault in self._open(file).lines():
                if not is_empty([text]):
                    number += 1
                    fault = fault and f"in {file}, line {line:,}: {fault}"
                    yield number, [text.strip(), label], fault

    def documents(self) -> Iterator[Record]:
        leaks = self._ends_with_labels()
        namesakes: dict[tuple[str, str], list[PurePath]] = defaultdict(list)
        for file in self._files:
            namesakes[self._place(file)[0], file.name].append(file)
        number = 0
        for (split, _), files in namesakes.items():
            # A text of several classes is copied into the folder of each, under one name.
            copies: dict[tuple[str, str | None], list[PurePath]] = defaultdict(list)
            for file in files:
                text, fault = self._text(file)
                copies[self._without_label(file, text) if leaks else text, fault].append(file)
            for (text, fault), same in copies.items():
                number += 1
                labels = list(dict.fromkeys(filter(None, (self._place(f)[1] for f in same))))
                name = encodable(same[0].as_posix())
                yield number, [name, text, join_labels(labels, LABEL_SEPARATOR), split], fault

    def _place(self, file: PurePath) -> tuple[str, str]:
        """Return the split and the class that a file's folders name."""
        parts = [encodable(part) for part in file.parent.parts]
        places = self._splits_in(file.parent.parts)
        splits = [parts[at] for at in places]
        names = [parts[at] for at in range(self._wrappers, len(parts)) if at not in places]
        return "/".join(splits), "/".join(name for name in names if name.lower() not in _NO_CLASS)

    def _splits_in(self, parts: tuple[str, ...]) -> list[int]:
        above = parts[:-1] if parts in self._classes else parts
        return [at for at, part in enumerate(above) if part.lower() in SPLIT_NAMES]

    def _ends_with_labels(self) -> bool:
        sample = self._files[:: len(self._files) // _FILES_SAMPLED + 1]
        texts = [(file, self._text(file)[0]) for file in sample if self._place(file)[1]]
        self.doubts.clear()
        leaks = sum(self._without_label(file, text) != text for file, text in texts)
        if leaks * 2 <= len(texts):
            return False
        logger.warning(
            "The files in %s end with a line that names their class. That line was left out, "
            "as a model would learn nothing else.",
            self._root,
        )
        return True

    def _without_label(self, file: PurePath, text: str) -> str:
        rest, _, last = text.rpartition("\n")
        is_label = last.strip().casefold() == file.parent.name.casefold()
        return rest.rstrip() if rest and is_label else text

    def _text(self, file: PurePath) -> tuple[str, str | None]:
        name = encodable(file.as_posix())
        try:
            lines, size = [], 0
            for _, line, fault in self._open(file).lines():
                lines.append(line)
                size += len(line) + 1
                if fault or size > limits.MAX_TEXT_CHARS + 1:
                    return "", f"{name} is longer than {limits.MAX_TEXT_CHARS:,} characters"
        except InputError as error:
            return "", encodable(str(error))
        text = "\n".join(lines).strip()
        return text, None if text else f"{name} is empty"

    def _is_long(self, file: PurePath) -> bool:
        return next(islice(self._open(file).lines(), _MOST_LINES_OF_A_TEXT, None), None) is not None

    def _open(self, file: PurePath) -> TextFile:
        opened = InputFile.at(self._root / file)
        if is_binary(opened):
            raise InputError(f"{opened.name} is not a text file.")
        text = open_text(opened, self._options.encoding)
        if text.doubt:
            self.doubts.append(text.doubt)
        return text


def _class_files(root: Path) -> list[PurePath]:
    files = list(_walk(root))
    inner = [file for file in files if len(file.parts) > 1]
    if inner and (beside := len(files) - len(inner)):
        logger.info("%d file(s) beside the folders in %s were left out.", beside, root)
    files = inner or [file for file in files if not file.name.lower().startswith("readme")]
    if not files:
        raise InputError(f"{root} is a folder with no files in it. Name one that holds texts.")
    if table := next(filter(format_of_ending, files), None):
        raise InputError(
            f"{root} is a folder with tables in it, such as {table}. Name those files, or a folder "
            "that has only a folder of text files for each class."
        )
    return files


def _walk(root: Path) -> Iterator[PurePath]:
    def fail(error: OSError) -> None:
        raise unreadable(error.filename, error)

    def is_content(name: str) -> bool:
        return not name.startswith((".", "~$")) and name.lower() not in _SYSTEM_NAMES

    seen = set()
    for folder, folders, names in os.walk(root, onerror=fail, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:  # A link has led back.
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(filter(is_content, folders))
        paths = (Path(folder, name) for name in sorted(filter(is_content, names)))
        yield from (path.relative_to(root) for path in paths if path.is_file())
