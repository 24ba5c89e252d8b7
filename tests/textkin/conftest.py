"""Trained projects that are built once and shared."""

import signal
import sys

import pytest

from tests.corpus import EXAMPLES, QUICK, made_up, new_project
from tests.noisy import CALIBRATED, noisy
from textkin import Project, Projects
from textkin.cli import main


@pytest.fixture(scope="session")
def plain():
    """This model has no encoder and no calibration. Tests leave the project as it is."""
    project = new_project(made_up())
    project.train(**QUICK)
    return project


@pytest.fixture(scope="session")
def calibrated():
    """These texts often mislead, so that scores have something to tell."""
    project = new_project(noisy(600, labelled=150))
    project.train(**CALIBRATED)
    return project


@pytest.fixture(scope="session")
def tickets():
    """This is the example with the real encoder. It has no entities, which are slow to load."""
    project = new_project(EXAMPLES / "tickets.csv")
    project.train(evaluate=False, options={"entities": "none", "self_training_rounds": 0})
    return project


@pytest.fixture(scope="session")
def fast():
    """Model 1 is the teacher by itself, and model 2 is its student."""
    project = new_project(noisy(400, labelled=60))
    project.train(**CALIBRATED | {"evaluate": False})
    project.train(method="fast", **CALIBRATED)
    return project


@pytest.fixture(scope="session")
def trained_backup(tmp_path_factory):
    project, path = new_project(made_up(30)), tmp_path_factory.mktemp("backup") / "trained"
    project.train(**QUICK)
    project.classify()
    project.backup(path)
    return path


@pytest.fixture
def trained(trained_backup):
    """This project has model 1 and its PREDICTED edges. It is restored for each test to change."""
    return Project(Projects().restore(trained_backup, replace=True).project)


@pytest.fixture
def command(monkeypatch, capsys, tmp_path_factory):
    """Run `textkin` in this process, and return its status, output and error output.

    Standard input is a terminal only if there is an `answer` to type at it.
    """
    keyboard = tmp_path_factory.mktemp("keyboard") / "typed"

    def call(*arguments, answer=None):
        keyboard.write_text(f"{answer}\n")
        handler = signal.getsignal(signal.SIGTERM)
        with keyboard.open() as typed, monkeypatch.context() as patch:
            patch.setattr(typed, "isatty", lambda: answer is not None)
            patch.setattr(sys, "stdin", typed)
            patch.setattr(sys, "argv", ["textkin", *arguments])
            with pytest.raises(SystemExit) as ended:
                main()
        signal.signal(signal.SIGTERM, handler)
        return (ended.value.code, *capsys.readouterr())

    return call
