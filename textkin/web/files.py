"""Handles uploads and downloads. Each lives in a temporary folder for the length of its request."""

import logging
import os
import re
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from fastapi import HTTPException, UploadFile
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from textkin.files.raw.input_file import TooLargeError
from textkin.files.table import Reader, Table, open_reader
from textkin_schema.errors import InputError
from textkin_schema.rows import ReadOptions
from textkin_schema.scratch import scratch_folder
from textkin_schema.settings import Settings

_UNSAFE = re.compile(r"[^\w .,()+-]")
_LONGEST_NAME = 60


def safe_name(name: str) -> str:
    """Make a file's name safe and short, keeping the ending that says what the file is."""
    return _UNSAFE.sub("_", re.split(r"[\\/]", name)[-1])[-_LONGEST_NAME:].strip(" .-") or "texts"


@contextmanager
def uploaded(
    file: UploadFile, reading: ReadOptions, settings: Settings, need_text: bool
) -> Iterator[Table]:
    with upload_reader(file, settings, need_text) as reader:
        yield reader.table(reading)


@contextmanager
def upload_reader(file: UploadFile, settings: Settings, need_text: bool) -> Iterator[Reader]:
    """The guard has counted the bytes that were sent. Unpacked, they have the same limit."""
    most = int(settings.upload_mb * 2**20)
    with scratch_folder() as folder:
        path = folder / safe_name(file.filename or "")
        with path.open("wb") as copy:
            shutil.copyfileobj(file.file, copy)
        try:
            with open_reader(path, need_text=need_text, most_bytes=most) as reader:

                def read(options: ReadOptions) -> Table:
                    table = reader.read(options)
                    table.layout.name = path.name
                    return table

                yield replace(reader, read=read)
        except TooLargeError:
            raise HTTPException(
                413,
                f"{path.name} unpacks to more than {settings.upload_mb:g} MB. "
                "Use `textkin ingest`, or raise TEXTKIN_UPLOAD_MB.",
            ) from None
        except InputError as error:
            raise InputError(str(error).replace(f"{folder}{os.sep}", "")) from None


def download(name: str, write: Callable[[Path, Path], object]) -> FileResponse:
    """`write` is given the file's path, and a folder for the writers' notes."""
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        write(path := folder / safe_name(name), folder / "notes")
        clearing = BackgroundTask(stack.pop_all().close)
    return FileResponse(path, filename=path.name, background=clearing)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Collect the warnings that this thread logs during the block."""
    found, thread = [], threading.get_ident()

    class Collector(logging.Handler):
        """This handler keeps the messages that the request's own thread logs."""

        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                found.append(record.getMessage())

    logging.getLogger("textkin").addHandler(collector := Collector(logging.WARNING))
    try:
        yield found
    finally:
        logging.getLogger("textkin").removeHandler(collector)
