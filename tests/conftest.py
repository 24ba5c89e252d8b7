"""One real Neo4j for the whole run, started by the first query.

Set TEXTKIN_TEST_HOME to keep that server, and its data, between runs.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from typing import TYPE_CHECKING

import hypothesis
import pytest

from textkin_graphstore.server import launcher
from textkin_schema.settings import Settings

if TYPE_CHECKING:
    from textkin_graphstore.connection import Store

hypothesis.settings.register_profile("textkin", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("textkin")

# These say only where downloads come from. Without them an offline machine could not test.
DOWNLOAD_VARIABLES = {"TEXTKIN_CACHE", "TEXTKIN_MAVEN_MIRROR", "TEXTKIN_NEO4J_JARS"}


@pytest.fixture(scope="session", autouse=True)
def settings(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Settings]:
    """Settings that subprocesses share. Always in force, so no test can reach real data."""
    kept_home = os.environ.get("TEXTKIN_TEST_HOME")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.upper().startswith("TEXTKIN_") and name not in DOWNLOAD_VARIABLES:
                patch.delenv(name)
        patch.setenv("TEXTKIN_HOME", kept_home or str(tmp_path_factory.mktemp("home")))
        settings = Settings()
        patch.setenv("TEXTKIN_HOME", str(settings.home))  # Now absolute.
        yield settings
    if not kept_home:
        launcher.stop(settings)


@pytest.fixture(scope="session")
def store(settings: Settings) -> Iterator[Store]:
    # Tests of pure code are spared the driver's slow import.
    from textkin_graphstore.connection import connect, disconnect_all

    yield connect(settings)
    disconnect_all()


@pytest.fixture(scope="session")
def require():
    def require(program):
        if not shutil.which(program):
            give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            give_up(f"{program} is not installed")

    return require
