import threading
from contextlib import contextmanager, suppress

import pytest

from tests.corpus import made_up, new_project
from tests.textkin.upkeep.training import TINY
from textkin import InputError, Projects


@pytest.fixture
def fresh():
    """Makes projects, and deletes them afterwards."""
    names = []

    def make(records=None):
        project = new_project(made_up(30) if records is None else records)
        names.append(project.name)
        return project

    yield make
    for name in names:
        with suppress(InputError):
            Projects().delete(name)


@pytest.fixture
def project(fresh):
    return fresh()


@pytest.fixture
def trained(project):
    """With model 1, and its PREDICTED edges."""
    project.train(**TINY)
    project.classify()
    return project


@pytest.fixture
def interrupted(store):
    """Ctrl-C in place of the store's write with this number."""

    @contextmanager
    def at(number):
        tried = []

        def counting(real):
            def call(*arguments, **parameters):
                # Ctrl-C never reaches the thread that renews leases.
                if threading.current_thread() is threading.main_thread():
                    tried.append(arguments[0])
                    if len(tried) == number:
                        raise KeyboardInterrupt
                return real(*arguments, **parameters)

            return call

        with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(store, "write", counting(store.write))
            patch.setattr(store, "transact", counting(store.transact))
            yield

    return at
