import threading
from contextlib import contextmanager, suppress

import pytest

from tests.corpus import made_up, new_project


@pytest.fixture
def project():
    return new_project(made_up(30))


@pytest.fixture
def interrupted(store):
    """Press Ctrl-C in place of the store's write with this number."""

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
            patch.setattr(store, "transact", counting(store.transact))
            yield

    return at
