"""CSV and TSV files, with or without a header."""

import logging
import re
from collections.abc import Iterator

from textkin.files.formats.companions import with_class_names
from textkin.files.guess.dialect import Heading
from textkin.files.guess.headerless import name_columns
from textkin.files.raw.input_file import Charset, InputFile
from textkin.files.raw.records import NO_DELIMITER, Record, read_records
from textkin.files.read.grid import GridTable, Records, sample_without_header
from textkin_schema.rows import Layout, ReadOptions

logger = logging.getLogger(__name__)

_MARKDOWN_RULE = re.compile(r":?-{3,}:?")


class DelimitedTable(GridTable):
    def __init__(
        self,
        source: InputFile,
        encoding: Charset,
        heading: Heading,
        options: ReadOptions,
        need_text: bool,
    ) -> None:
        self._source = source
        self._encoding = encoding
        self.heading = heading
        self._knows_pattern = False

        header = heading.header
        records: Records = self._below_heading
        if header is None:
            sample = sample_without_header(source.name, records)
            header, options = name_columns(source.name, sample, options, need_text=need_text)
            records = with_class_names(source, header, sample, records)
        if (above := heading.line - (heading.header is not None)) > heading.has_sep_line:
            logger.info("The first %d line(s) of %s are not part of its table.", above, source.name)

        delimiter = heading.dialect.delimiter
        layout = Layout(
            name=source.name,
            format=heading.format,
            encoding=encoding.name,
            delimiter=None if delimiter == NO_DELIMITER else delimiter,
            quoted=heading.dialect.quoted,
            has_header=heading.header is not None,
        )
        super().__init__(layout, header, records, options, need_text)
        self._knows_pattern = True

    def _below_heading(self) -> Iterator[Record]:
        blocks, heading = self._source.blocks(self._encoding), self.heading
        records = read_records(
            self._source.name, blocks, heading.dialect, self._are_rows, after=heading.line
        )
        if heading.dialect.delimiter != "|":
            return records
        return (r for r in records if r[0] > heading.line + 1 or not _is_rule(r[1]))

    def _are_rows(self, lines: list[str]) -> bool:
        split = self.heading.dialect.split_plainly
        rows = [split(line) for line in lines if not line.isspace()]
        return self._knows_pattern and self.pattern.are_rows(rows)


def _is_rule(cells: list[str]) -> bool:
    """The line of dashes under the header of a Markdown table."""
    filled = [cell for cell in map(str.strip, cells) if cell]
    return len(filled) > 1 and all(map(_MARKDOWN_RULE.fullmatch, filled))
