import pytest

from tests.corpus import new_project
from tests.noisy import CALIBRATED, noisy


@pytest.fixture(scope="package")
def fast():
    """Model 1 is the teacher by itself, and model 2 its student."""
    project = new_project(noisy(400, labelled=60))
    project.train(**CALIBRATED | {"evaluate": False})
    project.train(method="fast", **CALIBRATED)
    return project
