import pytest

from tests.corpus import EXAMPLES, QUICK, made_up, new_project
from tests.noisy import CALIBRATED, noisy


@pytest.fixture(scope="session")
def plain():
    """Quickly trained, with no encoder and no calibration. Tests leave it as it is."""
    project = new_project(made_up())
    project.train(**QUICK)
    return project


@pytest.fixture(scope="session")
def calibrated():
    """On texts that often mislead, so that scores have something to tell."""
    project = new_project(noisy(600, labelled=150))
    project.train(**CALIBRATED)
    return project


@pytest.fixture(scope="session")
def tickets():
    """The example, with the real encoder, and with no entities since those are slow to load."""
    project = new_project(EXAMPLES / "tickets.csv")
    project.train(options={"entities": "none", "self_training_rounds": 0})
    return project
