"""What any package logs during a part reaches both the `textkin` logger and the part's job."""

import ast
import logging
from importlib import import_module
from pathlib import Path

import pytest

from tests.corpus import new_project
from tests.team import wait_until
from textkin import InputError, Jobs
from textkin_workers.steps import ingest

LOWER_PACKAGES = ("textkin_workers", "textkin_graphstore", "textkin_models", "textkin_schema")
#: The product only quietens these libraries' loggers, and logs nothing to them.
LIBRARIES = {"gensim", "neo4j"}


def logger_names(package):
    """Return the name that each call of `getLogger` in a package's source asks for."""
    root, names = Path(import_module(package).__file__).parent, set()
    for path in root.rglob("*.py"):
        module = ".".join(path.relative_to(root.parent).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("getLogger"):
                asked = ast.unparse(node.args[0]) if node.args else "'root'"
                names.add(module if asked == "__name__" else ast.literal_eval(asked))
    return names - LIBRARIES


@pytest.fixture
def ingest_after(monkeypatch):
    """This function runs an ingest whose step first calls `before(job)`."""
    write = ingest.write

    def run(project, before):
        def step(store, job, payload):
            before(job)
            return write(store, job, payload)

        monkeypatch.setattr(ingest, "write", step)
        project.ingest(["a text"])

    return run


def notices_of(project):
    return Jobs().list(project.name)[0].notices


@pytest.mark.parametrize("package", ["textkin", *LOWER_PACKAGES])
def test_every_logger_is_textkin_or_its_child(package):
    assert {name.partition(".")[0] for name in logger_names(package)} == {"textkin"}


def test_notices_from_each_package_reach_the_logger_and_the_job(ingest_after, caplog, monkeypatch):
    packages = ("textkin_workers", "textkin_graphstore", "textkin_models")
    names = [name for package in packages for name in sorted(logger_names(package))]
    names = list(dict.fromkeys(names))
    project, library = new_project(), logging.getLogger("textkin")
    caplog.set_level(logging.DEBUG, "textkin")
    monkeypatch.setattr(library, "handlers", [caplog.handler])
    monkeypatch.setattr(library, "propagate", False)

    def log(job):
        for name in names:
            logging.getLogger(name).info("From %s.", name)
            logging.getLogger(name).debug("This is no notice.")

    ingest_after(project, log)
    expected = [f"From {name}." for name in names]
    assert [message for message in caplog.messages if message.startswith("From")] == expected
    assert notices_of(project) == [(logging.INFO, message) for message in expected]


def test_notices_arrive_while_a_part_runs_and_when_it_fails(ingest_after):
    project, logger = new_project(), logging.getLogger("textkin.workers")

    def log_and_fail(job):
        logger.warning("Early.")
        wait_until(lambda: Jobs().get(job.id).notices)
        logger.warning("Late.")
        raise InputError("It cannot be done.")

    with pytest.raises(InputError, match="cannot be done"):
        ingest_after(project, log_and_fail)
    assert notices_of(project) == [(logging.WARNING, "Early."), (logging.WARNING, "Late.")]
