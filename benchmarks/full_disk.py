"""Checks that a disk which fills up during an ingest or a backup loses nothing that was stored.

Run it as `python -m benchmarks.full_disk FOLDER`, on an empty file system of about 200 MB.
"""

import argparse
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

from benchmarks.claims import report_and_exit
from benchmarks.deletion import records
from textkin import Project, Settings, TextkinError
from textkin_graphstore.server import faults, launcher

_LARGEST_DISK = 10**9
_FIRST, _ALL = 500, 8000


@contextmanager
def filled(folder: Path, room: int) -> Iterator[None]:
    ballast = folder / "ballast"
    with ballast.open("wb", buffering=0) as file, suppress(OSError):
        while shutil.disk_usage(folder).free > room:
            file.write(bytes(4096))
    try:
        yield
    finally:
        ballast.unlink()


def refusal(work: Callable[[], object]) -> str:
    try:
        work()
    except TextkinError as error:
        print(f"        ({error})")
        return str(error)
    return ""


def checks(settings: Settings, folder: Path) -> Iterator[tuple[str, bool]]:
    project, out = Project("full", settings=settings), folder / "out"
    out.mkdir()
    project.ingest(records(_FIRST))
    stored = project.texts.list(limit=_FIRST)

    with filled(folder, room=20_000):
        said = refusal(lambda: project.backup(out / "backup.textkin"))
    yield "A backup says that the disk is full", "space" in said
    yield "It leaves no file", not any(out.iterdir())

    with filled(folder, room=3_000_000):
        said = refusal(lambda: project.ingest(records(_ALL)))
    yield "An ingest stops before the disk is full", "disk space" in said

    # As when another program takes the last of the space between the look and the write.
    with filled(folder, room=500_000), patch.object(faults, "RESERVE_BYTES", 0):
        said = refusal(lambda: project.ingest(records(_ALL)))
    yield "An ingest that does fill it says so", "no disk space" in said
    launcher.stop(settings)
    yield "What was stored is there after a restart", project.texts.list(limit=_FIRST) == stored

    report = project.ingest(records(_ALL))
    whole = project.status().texts == project.status().labelled == _ALL
    yield f"A repeat adds the {report.new:,} texts that were missing", whole


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.full_disk", description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if shutil.disk_usage(folder).total > _LARGEST_DISK or any(folder.iterdir()):
        parser.error("This fills the disk, so it needs an empty one of less than 1 GB.")
    settings = Settings(home=folder / "home", neo4j_uri=None, broker_url=None)
    report_and_exit(settings, checks(settings, folder))


if __name__ == "__main__":
    main()
