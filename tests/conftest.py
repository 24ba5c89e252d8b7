"""The whole suite runs in two processes, and each starts a real Neo4j at its first query.

Chosen files or tests run in one process unless -n says otherwise. Set TEXTKIN_TEST_HOME to keep
the servers, and their data, between runs. The second process adds "-gw1" to that folder's name.
"""

from __future__ import annotations

import gc
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import hypothesis
import pytest

from textkin_graphstore.server import launcher
from textkin_graphstore.server.folder import ServerFolder
from textkin_schema.settings import Settings

if TYPE_CHECKING:
    from textkin_graphstore.connection import Store

hypothesis.settings.register_profile("textkin", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("textkin")

# These say only where downloads come from. Without them an offline machine could not test.
DOWNLOAD_VARIABLES = {"TEXTKIN_CACHE", "TEXTKIN_MAVEN_MIRROR", "TEXTKIN_NEO4J_JARS"}
# A test server does too little work to repay the optimising compiler or the bytecode verifier.
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m -Xmn256m -Xverify:none"
# Its store grows all the time, and each query would be planned again and again.
NEO4J_CONFIG = "dbms.cypher.min_replan_interval=1h"
MEMORY_DISK, LOG_BYTES = Path("/dev/shm"), 4 << 30
# The slowest folders go first, so that neither process is left with a long file at the end.
ORDER = ("tests/workers/queue/", "tests/graphstore/", "tests/workers/", "tests/textkin/web/")


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config):
    """These flags are not in addopts, since the GPU tests must run where xdist is missing."""
    option = config.option
    if config.pluginmanager.has_plugin("xdist") and not hasattr(config, "workerinput"):
        if option.numprocesses is None and not option.file_or_dir:
            option.numprocesses, option.maxprocesses = "auto", 2
        if option.numprocesses and option.dist == "no":
            option.dist, option.loadscopereorder = "loadfile", False
    return (yield)


def pytest_configure(config):
    """Set the environment before any test imports numpy or starts a process."""
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[name] = "1"
    os.environ["PYTHONPATH"] = os.pathsep.join(map(str, config.getini("pythonpath")))
    # Otherwise every process that a test starts would compile the same source again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # Each full collection walks the million objects that torch and transformers bring.
    gc.set_threshold(100_000)


def pytest_unconfigure():
    # triton would list its frozen objects as leaked.
    gc.unfreeze()


def pytest_collection_modifyitems(config, items):
    if not (config.option.markexpr or config.option.file_or_dir or os.environ.get("CI") == "true"):
        for item in items:
            if item.get_closest_marker("slow"):
                item.add_marker(pytest.mark.skip(reason="slow: `pytest -m slow` runs these"))
    items.sort(key=lambda item: [not item.nodeid.startswith(folder) for folder in ORDER])


@pytest.fixture(scope="session", autouse=True)
def settings(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Settings]:
    """Subprocesses share these settings. They are always in force, so no test reaches real data."""
    kept_home = os.environ.get("TEXTKIN_TEST_HOME")
    worker = os.environ.get("PYTEST_XDIST_WORKER", "gw0")
    if kept_home and worker != "gw0":
        kept_home = f"{kept_home.rstrip(os.sep)}-{worker}"
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.upper().startswith("TEXTKIN_") and name not in DOWNLOAD_VARIABLES:
                patch.delenv(name)
        patch.setenv("TEXTKIN_HOME", kept_home or str(tmp_path_factory.mktemp("home")))
        patch.setenv("TEXTKIN_NEO4J_JAVA_OPTIONS", JAVA_OPTIONS)
        patch.setenv("TEXTKIN_NEO4J_CONFIG", NEO4J_CONFIG)
        # With one candidate nothing is compared, and MiniLM is the quickest.
        patch.setenv("TEXTKIN_ENCODERS", "all-MiniLM-L6-v2")
        settings = Settings()
        patch.setenv("TEXTKIN_HOME", str(settings.home))  # Now absolute.
        logs = None if kept_home else log_in_memory(settings)
        yield settings
    if not kept_home:
        launcher.stop(settings)
    if logs:
        logs.cleanup()


def log_in_memory(settings):
    """Spare the server a wait for the disk at every commit, where memory has room for its log."""
    if not os.access(MEMORY_DISK, os.W_OK) or shutil.disk_usage(MEMORY_DISK).free < LOG_BYTES:
        return None
    logs = tempfile.TemporaryDirectory(prefix="textkin-tests-", dir=MEMORY_DISK)
    (folder := ServerFolder.inside(settings.home)).create()
    (folder.path / "data").mkdir()
    (folder.path / "data" / "transactions").symlink_to(logs.name)
    return logs


@pytest.fixture(scope="module", autouse=True)
def _short_collections():
    """What is alive by now stays, so the collector need not walk the libraries' objects again."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def store(settings: Settings) -> Iterator[Store]:
    # Tests of pure code are spared the driver's slow import.
    from textkin_graphstore.connection import connect

    store = connect(settings)
    yield store
    store.close()


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """This names a folder. Its weights are random, so only shared words make texts similar."""
    from tests.encoders import save_tiny_encoder

    return save_tiny_encoder(tmp_path_factory.mktemp("tiny-encoder"))


@pytest.fixture(scope="session")
def half_blind(tmp_path_factory):
    """These two folders have encoders that see only the fillers, and only the subjects' words."""
    from tests.corpus import FILLERS, SUBJECTS
    from tests.encoders import save_tiny_encoder

    subjects = [word for words in SUBJECTS.values() for word in words]
    return [save_tiny_encoder(tmp_path_factory.mktemp("half"), u) for u in (subjects, FILLERS)]


@pytest.fixture(scope="session")
def require():
    def require(program):
        if not shutil.which(program):
            give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            give_up(f"{program} is not installed")

    return require
