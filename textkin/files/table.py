"""Opens a file of texts as rows, whatever its format."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from textkin.files.formats import FORMATS, lines, load
from textkin.files.formats.companions import parallel_labels
from textkin.files.formats.detection import binary_format, require_known_format, text_format
from textkin.files.formats.folder import folder_table
from textkin.files.formats.in_memory import reader_of_values
from textkin.files.raw.input_file import InputFile, open_input
from textkin.files.raw.text_file import open_text
from textkin.files.read.table import ReadRequest, Table
from textkin_schema.errors import InputError
from textkin_schema.rows import ReadOptions

__all__ = ["Reader", "Table", "open_reader", "open_table"]


@dataclass(frozen=True)
class Reader:
    """A reader holds an open input, which it can read as a table in more ways than one."""

    name: str
    read: Callable[[ReadOptions], Table]
    file: InputFile | None = None

    def table(self, options: ReadOptions) -> Table:
        if options.format is not None:
            options = options.model_copy(update={"format": require_known_format(options.format)})
        return self.read(options)

    def is_unicode(self) -> bool:
        with suppress(InputError):
            text = self.file and open_text(self.file, None)
            return bool(text and text.encoding.startswith("utf") and not text.doubt)
        return False


@contextmanager
def open_reader(
    source: object, *, need_text: bool = True, most_bytes: int | None = None
) -> Iterator[Reader]:
    """Open a file, a folder, standard input for "-", or Python values.

    Without `need_text`, a table of only ids and labels is accepted too. `most_bytes` limits what a
    packed file may unpack to.
    """
    with ExitStack() as stack:
        if not isinstance(source, str | os.PathLike):
            reader = Reader(*reader_of_values(source, need_text, stack))
        elif os.fspath(source) != "-" and os.path.isdir(source):  # noqa: PTH112 - It never raises.
            folder = Path(source)
            reader = Reader(str(folder), lambda how: folder_table(folder, how, stack))
        else:
            file = open_input(source, stack)
            file.most_bytes = most_bytes
            reader = Reader(
                file.name, lambda how: _file_table(ReadRequest(file, how, need_text, stack)), file
            )
        yield replace(reader, read=_once_each(reader.read))


@contextmanager
def open_table(
    source: object, options: ReadOptions, *, need_text: bool = True, most_bytes: int | None = None
) -> Iterator[Table]:
    """Open an input as `open_reader` does, and read it in one way."""
    with open_reader(source, need_text=need_text, most_bytes=most_bytes) as reader:
        yield reader.table(options)


def _once_each(read: Callable[[ReadOptions], Table]) -> Callable[[ReadOptions], Table]:
    """Detection takes a pass over the file, and gives its notices each time."""
    tables: dict[str, Table] = {}

    def remembering(options: ReadOptions) -> Table:
        if (key := options.model_dump_json()) not in tables:
            tables[key] = read(options)
        return tables[key]

    return remembering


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
