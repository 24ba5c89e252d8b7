"""pyproject.toml declares what the source imports, and nothing else."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
RUNTIME = tomllib.loads((ROOT / "runtime/pyproject.toml").read_text("utf-8"))
PACKAGES = [ROOT / p for p in PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]
# Only a caller who asks for a DataFrame needs pandas, and is told to install it.
OPTIONAL = {"pandas"}
# The Neo4j driver, Starlette and torch's exporter load these by themselves.
PLUG_INS = {"neo4j-rust-ext", "python-multipart", "onnxscript"}


def canonical(requirement):
    return re.sub(r"[_.]", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


DECLARED = set(map(canonical, PYPROJECT["project"]["dependencies"]))


@pytest.fixture(scope="module")
def providers():
    """Map each third-party module that the source imports to the distributions that hold it."""
    modules = set()
    for path in (path for package in PACKAGES for path in package.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module.partition(".")[0])
    modules -= {*sys.stdlib_module_names, *(package.name for package in PACKAGES), *OPTIONAL}
    installed = packages_distributions()
    return {module: set(map(canonical, installed.get(module, [module]))) for module in modules}


def test_every_third_party_import_is_declared(providers):
    assert {module for module, names in providers.items() if not names & DECLARED} == set()


def test_every_dependency_is_imported(providers):
    assert (DECLARED - PLUG_INS).difference(*providers.values()) == set()


def test_every_dependency_has_a_lower_bound():
    assert [r for r in PYPROJECT["project"]["dependencies"] if not re.search("[>=]=", r)] == []


def test_the_runtime_asks_for_the_same_versions_as_the_whole_product():
    whole, runtime = PYPROJECT["project"], RUNTIME["project"]
    extras = (r for extra in runtime["optional-dependencies"].values() for r in extra)
    assert {*runtime["dependencies"], *extras} <= set(whole["dependencies"])
    for name in ("version", "requires-python", "license"):
        assert runtime[name] == whole[name]
