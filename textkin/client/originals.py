"""Keeps a source's file in the store, so that the pages can hand the same table back."""

import gzip
import hashlib
import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath

from textkin.files.raw.input_file import InputFile
from textkin.files.table import Table, open_table
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.model.uploads import ORIGINAL, read_upload, whole_originals
from textkin_schema.errors import InputError
from textkin_schema.records.sources import Original
from textkin_schema.scratch import scratch_folder
from textkin_schema.settings import Settings


def packed(file: InputFile | None, settings: Settings) -> tuple[str, bytes] | None:
    """Return the name and the content of the upload for a file that the pages would accept."""
    if file is None or file.version[0] > settings.upload_mb * 2**20:
        return None
    buffer = io.BytesIO()
    with gzip.GzipFile("", "wb", 1, buffer, mtime=0) as packing, file.path.open("rb") as content:
        shutil.copyfileobj(content, packing)
    return ORIGINAL + hashlib.sha256(buffer.getbuffer()).hexdigest(), buffer.getvalue()


@contextmanager
def open_original(store: Store, project: str, original: Original | None) -> Iterator[Table]:
    """Read a kept file as it was read when it came."""
    if original is None or original.upload not in whole_originals(store, project):
        raise InputError("The project has no copy of that file. Add the file again.")
    with scratch_folder() as folder:
        # The ending may be all that says what the file is.
        path = folder / f"kept-{PurePath(original.name).name[-60:]}"
        content = io.BytesIO(read_upload(store, project, original.upload))
        with gzip.open(content) as unpacking, path.open("wb") as copy:
            shutil.copyfileobj(unpacking, copy)
        with open_table(path, original.reading) as table:
            yield table.knowing(projects.label_counts(store, project))
