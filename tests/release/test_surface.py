"""What users call: Python, the command line, the variables and HTTP.

After a change that is meant, run `python scripts/make_fixtures.py surface` and read the diff.
"""

import difflib
from pathlib import Path

import platformdirs
import pytest
from pydantic import SecretStr

import textkin
from tests.release import outlines, python_surface
from tests.release.runs import FIXTURES, load

#: Each variable has its default, and another value that it can take.
VARIABLES = {
    "TEXTKIN_HOME": (platformdirs.user_data_path("textkin", False), Path("home").absolute()),
    "TEXTKIN_CACHE": (platformdirs.user_cache_path("textkin", False), Path("cache").absolute()),
    "TEXTKIN_PROJECT": (None, "tickets"),
    "TEXTKIN_DEVICE": ("auto", "cuda:1"),
    "TEXTKIN_PRECISION": ("auto", "float32"),
    "TEXTKIN_NEO4J_URI": (None, "bolt://neo4j.invalid:7687"),
    "TEXTKIN_NEO4J_USER": ("neo4j", "ada"),
    "TEXTKIN_NEO4J_PASSWORD": (None, "word"),
    "TEXTKIN_NEO4J_DATABASE": (None, "texts"),
    "TEXTKIN_BROKER_URL": (None, "redis://:word@redis.invalid:6379/0"),
    "TEXTKIN_MEMORY_GB": (None, 1.5),
    "TEXTKIN_LEASE_SECONDS": (60, 2.5),
    "TEXTKIN_TOKEN": (None, "word"),
    "TEXTKIN_UPLOAD_MB": (200, 0.5),
    "TEXTKIN_TAGME_URL": ("https://tagme.d4science.org/tagme/tag", "http://tagme.invalid/tag"),
    "TEXTKIN_TAGME_TOKEN": (None, "word"),
    "TEXTKIN_NEO4J_HEAP": ("1g", "600m"),
    "TEXTKIN_NEO4J_PAGE_CACHE": ("auto", "2g"),
    "TEXTKIN_NEO4J_IDLE_MINUTES": (30, 0.5),
    "TEXTKIN_NEO4J_CONFIG": ("", "db.transaction.timeout=1m"),
    "TEXTKIN_NEO4J_JAVA_OPTIONS": ("", "-Xss2m"),
    "TEXTKIN_NEO4J_JARS": (None, Path("jars").absolute()),
    "TEXTKIN_MAVEN_MIRROR": (None, "https://maven.invalid/central"),
}


def test_the_released_names_are_exported():
    released = {*python_surface.CONSTRUCTORS, "Settings", "diagnose", "InputError", "TextkinError"}
    assert released <= set(textkin.__all__)
    assert issubclass(textkin.InputError, textkin.TextkinError)
    assert issubclass(textkin.InputError, ValueError)


def test_a_released_call_is_still_accepted():
    released = load(FIXTURES / "python.json")
    assert list(python_surface.broken_calls(released, python_surface.describe())) == []


def test_the_records_that_calls_return_keep_their_fields():
    released = load(FIXTURES / "python.json")
    assert list(python_surface.broken_records(released, python_surface.describe())) == []


@pytest.mark.parametrize("variable", VARIABLES)
def test_a_variable_has_its_default_and_can_be_set(variable, monkeypatch):
    (default, other), name = VARIABLES[variable], variable.removeprefix("TEXTKIN_").lower()

    def setting(**arguments):
        value = getattr(textkin.Settings(**arguments), name)
        return value.get_secret_value() if isinstance(value, SecretStr) else value

    monkeypatch.delenv(variable, raising=False)
    assert setting() == default
    assert setting(**{name: other}) == other
    monkeypatch.setenv(variable, str(other))
    assert setting() == other


@pytest.mark.parametrize(
    ("name", "outline"), [("commands.txt", outlines.commands), ("http-api.txt", outlines.http_api)]
)
def test_an_outline_is_as_released(name, outline):
    released, current = (FIXTURES / name).read_text("utf-8").splitlines(), outline().splitlines()
    changes = "\n".join(difflib.unified_diff(released, current, name, "now", lineterm=""))
    assert not changes, changes
