"""The manual's examples run, and its tables keep up with the code."""

import re

from tests.corpus import EXAMPLES, QUICK, new_project
from textkin import Settings
from textkin_schema.options.training import PRESETS

ROOT = EXAMPLES.parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


def test_the_python_example_and_the_queries_run(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    name, scope = new_project()._name, {}
    (example,) = blocks("docs/python.md", "python")
    quick = f"train(options={QUICK['options'] | {'entities': 'auto'}})"
    exec(example.replace('"tickets"', repr(name)).replace("train()", quick), scope)
    assert re.findall(r"^\['(\w+)'\]", capsys.readouterr().out, re.M) == ["delivery", "billing"]

    scope["project"].classify()
    queries = blocks("docs/cypher.md", "cypher")
    assert len(queries) >= 12
    for query in queries:
        assert scope["project"].cypher(query).rows, query


def test_every_setting_is_documented():
    manual = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    groups = [group for recipe in PRESETS.values() for group in recipe.model_dump().values()]
    names = {name for group in groups if isinstance(group, dict) for name in group}
    assert [name for name in names if f"`{name}`" not in manual] == []
    assert [name for name in Settings.model_fields if f"TEXTKIN_{name.upper()}" not in manual] == []
