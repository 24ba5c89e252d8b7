"""Opens a file of texts as rows, whatever its format."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from textkin.files.formats.companions import parallel_labels
from textkin.files.formats.delimited import DelimitedTable
from textkin.files.formats.detection import binary_format, require_known_format, text_format
from textkin.files.formats.folder import folder_table
from textkin.files.formats.in_memory import table_of_values
from textkin.files.formats.json_document import json_table
from textkin.files.formats.jsonlines import read_json_lines
from textkin.files.formats.lines import fasttext_table, lines_table, parallel_table
from textkin.files.guess.dialect import find_heading
from textkin.files.raw.charsets import find_charset
from textkin.files.raw.input_file import InputFile, open_input
from textkin.files.read.keyed import KeyedTable
from textkin.files.read.table import Table
from textkin_schema.rows import Layout, ReadOptions

__all__ = ["Table", "open_table"]

logger = logging.getLogger(__name__)


@contextmanager
def open_table(
    source: object, options: ReadOptions, *, need_text: bool = True, most_bytes: int | None = None
) -> Iterator[Table]:
    """Open a file, a folder, standard input for "-", or Python values.

    Without `need_text`, a table of only ids and labels is accepted too. `most_bytes` limits what a
    packed file may unpack to.
    """
    if options.format is not None:
        options = options.model_copy(update={"format": require_known_format(options.format)})
    with ExitStack() as stack:
        if not isinstance(source, str | os.PathLike):
            yield table_of_values(source, options, need_text, stack)
        elif os.fspath(source) != "-" and os.path.isdir(source):  # noqa: PTH112 - Never raises.
            yield folder_table(Path(source), options, stack)
        else:
            file = open_input(source, stack)
            file.most_bytes = most_bytes
            yield _file_table(file, options, need_text, stack)


def _file_table(
    source: InputFile, options: ReadOptions, need_text: bool, stack: ExitStack
) -> Table:
    # Their libraries are slow to import.
    match binary_format(source, options.format):
        case "xlsx":
            from textkin.files.formats.workbook import workbook_table

            return workbook_table(source, options, need_text, stack)
        case "parquet":
            from textkin.files.formats.parquet import ParquetTable

            return ParquetTable(source, options, need_text, stack)
    return _text_table(source, options, need_text)


def _text_table(source: InputFile, options: ReadOptions, need_text: bool) -> Table:
    encoding = find_charset(source, options.encoding)
    if encoding.doubt:
        logger.warning("%s %s", source.name, encoding.doubt)
    if options.format in (None, "lines") and (labels := parallel_labels(source)):
        if options.no_labels:
            return lines_table(source, encoding, options, "lines")
        return parallel_table(source, encoding, labels, options)

    format_ = options.format or text_format(source, encoding)
    if format_ == "json":
        return json_table(source, encoding, options, need_text)
    if format_ == "jsonl":
        layout = Layout(name=source.name, format=format_, encoding=encoding.name)
        return KeyedTable(layout, lambda: read_json_lines(source, encoding), options, need_text)
    if format_ == "fasttext":
        return fasttext_table(source, encoding, options)
    if format_ != "lines" and (heading := find_heading(source, encoding, options, format_)):
        return DelimitedTable(source, encoding, heading, options, need_text)
    return lines_table(source, encoding, options, format_)
