"""Opens a file of texts as rows, whatever its format."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from textkin.files.formats import FORMATS, lines, load
from textkin.files.formats.companions import parallel_labels
from textkin.files.formats.detection import binary_format, require_known_format, text_format
from textkin.files.formats.folder import folder_table
from textkin.files.formats.in_memory import table_of_values
from textkin.files.raw.input_file import open_input
from textkin.files.read.table import ReadRequest, Table
from textkin_schema.rows import ReadOptions

__all__ = ["Table", "open_table"]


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
        elif os.fspath(source) != "-" and os.path.isdir(source):  # noqa: PTH112 - It never raises.
            yield folder_table(Path(source), options, stack)
        else:
            file = open_input(source, stack)
            file.most_bytes = most_bytes
            yield _file_table(ReadRequest(file, options, need_text, stack))


def _file_table(request: ReadRequest) -> Table:
    given = request.options.format
    request.format = binary_format(request.file, given) or given
    if request.format in (None, "lines") and (labels := parallel_labels(request.file)):
        if not request.options.no_labels:
            return lines.read_parallel(request, labels)
        request.format = "lines"
    request.format = request.format or text_format(request.text)
    # The reader of CSV finds out whether an unnamed format is a table or lines of texts.
    table: Table = load(FORMATS[request.format or "csv"].reader)(request)
    return table
