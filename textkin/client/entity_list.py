"""Reads the user's list of entities with the reader of every other table."""

import logging
import os
import re

from textkin.files.table import open_table
from textkin_models.entities.gazetteer import Gazetteer
from textkin_models.entities.user_list import (
    COLUMNS,
    EXPECTED,
    column_key,
    gazetteer_from_records,
)
from textkin_schema.errors import InputError
from textkin_schema.rows import ReadOptions

logger = logging.getLogger(__name__)

# The reader's remedies concern a file of texts, and its flags do nothing for this one.
_ADVICE_ON_TEXTS = re.compile(r"(?<=\.) [A-Z][^.]* (?:--[a-z]|each text)[^.]*\.|, or give --[^.]*")


def read_entity_list(path: str | os.PathLike[str]) -> Gazetteer:
    """Read a table with the columns name, aliases and description. Only the first is needed."""
    try:
        with open_table(path, ReadOptions(text_column="name", no_labels=True)) as table:
            name, header = table.layout.name, table.header
            records = [
                (row.line, row.fault or dict(zip(header, cells, strict=False)))
                for row, cells in table.rows_with_cells()
            ]
    except InputError as error:
        raise InputError(f"{_ADVICE_ON_TEXTS.sub('', str(error))} {EXPECTED}") from error
    if unused := [column for column in header if column_key(column) not in (*COLUMNS, "")]:
        shown = ", ".join(repr(column[:60]) for column in unused[:10])
        logger.warning("These columns of %s are not used: %s. %s", name, shown, EXPECTED)
    return gazetteer_from_records(records, name)
