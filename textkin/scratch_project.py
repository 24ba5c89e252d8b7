"""Gives an estimator a project that is deleted when the estimator is."""

import os
import secrets
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from textkin.project import Project
from textkin.upkeep.deletion import wipe_project
from textkin_graphstore import projects
from textkin_graphstore.layout import open_store
from textkin_schema.errors import TextkinError
from textkin_schema.settings import Settings, load_settings
from textkin_workers.runner.ownership import has_ended, this_process


class ScratchProject:
    """A project that lasts as long as this object."""

    def __init__(self, settings: Settings | None) -> None:
        self._settings, self._name = settings, f"{projects.SCRATCH}{secrets.token_hex(6)}"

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
        return Project(self._name, settings=self._resolved)

    def _own(self) -> "weakref.finalize[[Settings, str, int], ScratchProject]":
        projects.claim_project(open_store(self._resolved), self._name, this_process())
        return weakref.finalize(self, _delete, self._resolved, self._name, os.getpid())

    @property
    def _resolved(self) -> Settings:
        return self._settings or load_settings()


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
