"""Writes a project to one file, as it was at one moment."""

from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from textkin.files import destination
from textkin.upkeep import archive
from textkin_graphstore import layout
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.model import trained
from textkin_graphstore.upkeep import transfer
from textkin_schema.errors import InputError
from textkin_schema.records.upkeep import BackupInfo
from textkin_workers.runner.holding import WRITING_JOBS, holding


def back_up(store: Store, project: str, out: Path, force: bool) -> BackupInfo:
    if str(out) == "-":
        raise InputError("A backup cannot go to standard output. Give --out the name of a file.")
    try:
        # Unlike predictions, an earlier backup cannot be made again.
        if out.is_file() and not force:
            raise InputError(f"{out} exists. Choose another --out, or replace it with --force.")
        with (
            destination.replacing(out, force=force, ledger=store.settings.ledger) as file,
            archive.writing(file) as writer,
            holding(store, project, "a backup", WRITING_JOBS, patient=True),
        ):
            for page in transfer.read_pages(store, project):
                writer.add(page)
            info = _describe(store, project, writer.pages)
            writer.describe(info)
    except OSError as error:
        raise destination.cannot_write(out, error) from error
    return info


def _describe(store: Store, project: str, pages: int) -> BackupInfo:
    count, labelled = texts.count_texts(store, project)
    return BackupInfo(
        format=archive.FORMAT_VERSION,
        store_format=layout.format_version(),
        release=version("textkin"),
        created=datetime.now(UTC),
        project=project,
        texts=count,
        labelled=labelled,
        models=[model.number for model in trained.list_models(store, project)],
        pages=pages,
    )
