"""Defines the one argument that the reader of every format takes."""

import logging
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

from textkin.files.raw.charsets import open_text
from textkin.files.raw.input_file import InputFile
from textkin.files.raw.text_file import TextFile
from textkin_schema.rows import ReadOptions

logger = logging.getLogger(__name__)


@dataclass
class ReadRequest:
    """A request holds the file to read, and what the caller said about it."""

    file: InputFile
    options: ReadOptions
    #: If this is false, a table of only ids and labels is accepted too.
    need_text: bool
    #: The stack closes with the table, so a reader may keep temporary files on it.
    stack: ExitStack
    #: The format is None if neither the user, the content nor the ending names one.
    format: str | None = None

    @cached_property
    def text(self) -> TextFile:
        text = open_text(self.file, self.options.encoding)
        if text.doubt:
            logger.warning("%s", text.doubt)
        return text
