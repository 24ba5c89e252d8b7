"""Gives an estimator a project that is deleted when the estimator is."""

import os
import secrets
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from textkin.project import Project
from textkin.projects import Projects
from textkin.upkeep.deletion import wipe_project
from textkin_graphstore import projects
from textkin_graphstore.layout import open_store
from textkin_schema.errors import TextkinError
from textkin_schema.scratch import scratch_folder
from textkin_schema.settings import Settings, load_settings
from textkin_workers.runner.ownership import has_ended, this_process


class ScratchProject:
    """A project that lasts as long as this object.

    A pickle holds the project's backup. A copy shares the project while that lasts, and then
    restores it.
    """

    def __init__(self, settings: Settings | None) -> None:
        self._settings, self._name = settings, f"{projects.SCRATCH}{secrets.token_hex(6)}"
        self._backup: bytes | None = None

    @contextmanager
    def filling(self) -> Iterator[Project]:
        _delete_abandoned(self._resolved)
        delete = self._own()
        try:
            yield Project(self._name, settings=self._resolved)
        except BaseException:
            delete()
            raise

    @property
    def project(self) -> Project:
        settings = self._resolved
        if self._backup and self._name not in projects.project_names(open_store(settings)):
            with _temporary_file() as path:
                path.write_bytes(self._backup)
                Projects(settings=settings).restore(path)
            self._own()
        return Project(self._name, settings=settings)

    def __getstate__(self) -> dict[str, Any]:
        if self._backup is None:
            with _temporary_file() as path:
                self.project.backup(path)
                self._backup = path.read_bytes()
        return dict(vars(self))

    def _own(self) -> "weakref.finalize[[Settings, str, int], ScratchProject]":
        projects.claim_project(open_store(self._resolved), self._name, this_process())
        return weakref.finalize(self, _delete, self._resolved, self._name, os.getpid())

    @property
    def _resolved(self) -> Settings:
        return self._settings or load_settings()


@contextmanager
def _temporary_file() -> Iterator[Path]:
    with scratch_folder() as folder:
        yield folder / "project.textkin"


def _delete(settings: Settings, name: str, owner: int) -> None:
    """Delete the project without a hold, which needs a thread and so fails as Python exits."""
    if os.getpid() == owner:
        # What is left is found by the next fit.
        with suppress(TextkinError):
            wipe_project(open_store(settings), name)


def _delete_abandoned(settings: Settings) -> None:
    """Delete the scratch projects of processes on this machine that were killed."""
    store = open_store(settings)
    for name, owner in projects.claimed_projects(store).items():
        if has_ended(owner):
            wipe_project(store, name)
