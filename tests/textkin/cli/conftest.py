import pytest

from tests.corpus import made_up, new_name, write_csv


@pytest.fixture
def name(monkeypatch, tmp_path):
    """Choose a new project, and enter a working folder with in.csv in it."""
    name = new_name()
    monkeypatch.setenv("TEXTKIN_PROJECT", name)
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "in.csv", made_up())
    return name


@pytest.fixture
def textkin(name, command):
    return command
