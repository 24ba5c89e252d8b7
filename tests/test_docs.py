"""The manual's examples run, and its tables keep up with the code."""

import re

import pytest

from tests.corpus import EXAMPLES, THOROUGH, new_name
from textkin import Settings
from textkin_schema.options.training import PRESETS

ROOT = EXAMPLES.parent
SETTINGS_PAGES = {"hgat": "docs/methods.md", "pathwalk": "docs/pathwalk.md"}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


def test_the_python_example_and_the_queries_run(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    name, scope = new_name(), {}
    (example,) = blocks("docs/python.md", "python")
    quick = f"train(options={THOROUGH['options'] | {'entities': 'auto'}})"
    exec(example.replace('"tickets"', repr(name)).replace("train()", quick), scope)
    assert re.findall(r"^\['(\w+)'\]", capsys.readouterr().out, re.M) == ["delivery", "billing"]

    scope["project"].classify()
    queries = blocks("docs/cypher.md", "cypher")
    assert len(queries) >= 12
    for query in queries:
        assert scope["project"].cypher(query).rows, query


def table_cells(page):
    """Map each column's heading to its cells, by the names in each row's first cell."""
    columns = {}
    for table in re.findall(r"(?:^\|.*\n)+", (ROOT / page).read_text("utf-8"), re.M):
        headings, _, *rows = (
            [cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()
        )
        for row in rows:
            for heading, cell in zip(headings, row, strict=False):
                named = dict.fromkeys(re.findall(r"`(\w+)`", row[0]), cell.strip("`"))
                columns.setdefault(heading.strip("`"), {}).update(named)
    return columns


def settings_of(method):
    groups = [group for group in PRESETS[method].model_dump().values() if isinstance(group, dict)]
    return {name: value for group in groups for name, value in group.items()}


@pytest.mark.parametrize("method", ["hgat", "hgat-paper", "pathwalk", "pathwalk-paper"])
def test_a_methods_table_has_its_settings_with_their_defaults(method):
    settings, page = settings_of(method), SETTINGS_PAGES[PRESETS[method].family]
    # The settings that concern only answers have one default for all methods.
    shared = table_cells(SETTINGS_PAGES["hgat"])["Default"]
    own = table_cells(page)[method]
    assert own.keys() <= settings.keys() <= own.keys() | shared.keys()

    documented = {name: cell for name, cell in (shared | own).items() if name in settings and cell}
    for name, cell in documented.items():
        if isinstance(value := settings[name], bool | str):
            assert cell == str(value).lower(), name
        elif isinstance(value, int | float):
            assert float(cell) == value, name


def test_the_manual_names_exactly_the_variables_that_are_read():
    manual = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    read = {f"TEXTKIN_{name.upper()}" for name in Settings.model_fields}
    assert set(re.findall(r"TEXTKIN_[A-Z\d_]*[A-Z]\b", manual)) - {"TEXTKIN_TEST_HOME"} == read
