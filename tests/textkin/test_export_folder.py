"""A student's export, and the checks that every export's folder gets."""

import json
import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.corpus import read_csv, write_csv
from tests.noisy import noisy
from textkin import ExportedModel, FastModel, InputError, TextkinError

NEW = [{"text": record["text"], "note": "=1+1"} for record in noisy(50, labelled=0, seed=1)]
NEW += [{"text": "?!", "note": ""}, {"text": "  PEAR\u00a0ｐｌｕｍ quinces ", "note": ""}]
TEXTS = [record["text"] for record in NEW]


@pytest.fixture(scope="module")
def folder(fast, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "model"
    assert fast.models.export(folder) == 2
    return folder


def test_it_answers_as_the_stored_model_does(fast, folder, tmp_path):
    model, stored = FastModel(folder), fast.classify(TEXTS)
    assert model.predict(iter(TEXTS)) == [answer.labels for answer in stored]
    expected = [[answer.scores.get(name, np.nan) for name in model.labels] for answer in stored]
    np.testing.assert_allclose(model.scores(TEXTS), expected, atol=1e-6)
    assert (model.predict([]), model.scores([]).shape) == ([], (0, 3))

    source, how = write_csv(tmp_path / "in.csv", NEW), {"target_precision": 0.9, "top": 2}
    reports = [one.classify_to(tmp_path / "out.csv", source, **how) for one in (fast, model)]
    written = (tmp_path / "out.csv").read_bytes()
    fast.classify_to(tmp_path / "out.csv", source, **how)
    assert reports[0] == reports[1] and written == (tmp_path / "out.csv").read_bytes()


def test_the_command_needs_neither_neo4j_nor_torch(folder, tmp_path):
    write_csv(tmp_path / "in.csv", NEW)
    script = (
        "import sys; sys.modules.update(torch=None, neo4j=None, transformers=None, sklearn=None)\n"
        "from textkin.cli import main; main()"
    )
    command = [sys.executable, "-c", script, "classify", "in.csv", "--exported", folder]
    env = {**os.environ, "TEXTKIN_HOME": str(tmp_path / "home")}
    subprocess.run([*command, "--out", "o.csv"], cwd=tmp_path, env=env, check=True)
    assert read_csv(tmp_path / "o.csv")[-1]["predicted_label"] == "fruit"


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["model.json", "arrays.safetensors"]), st.floats(0, 0.999), st.booleans())
def test_a_changed_or_cut_file_is_refused(folder, tmp_path, name, where, cut):
    copy = shutil.copytree(folder, tmp_path / "copy", dirs_exist_ok=True)
    content = (copy / name).read_bytes()
    at = int(where * len(content))
    changed = content[:at] + bytes([content[at] ^ 0x40]) + content[at + 1 :]
    (copy / name).write_bytes(content[:at] if cut else changed)
    with pytest.raises(InputError, match="is damaged"):
        FastModel(copy)


def test_other_faults_are_named_and_other_line_ends_are_none(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    described = (copy / "model.json").read_bytes()
    (copy / "model.json").write_bytes(b"\xef\xbb\xbf" + described.replace(b"\n", b"\r\n"))
    assert FastModel(copy).predict(TEXTS) == FastModel(folder).predict(TEXTS)
    for wrong in ("owl", [None], 3):
        with pytest.raises(InputError, match=r"Pass a list|must be a string"):
            FastModel(copy).predict(wrong)
    (copy / "arrays.safetensors").unlink()
    with pytest.raises(InputError, match=r"arrays\.safetensors cannot be read"):
        FastModel(copy)
    (copy / "model.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(InputError, match="A later textkin"):
        FastModel(copy)
    with pytest.raises(InputError, match="There is no folder"):
        FastModel(tmp_path / "nothing")


def test_an_export_replaces_only_another_and_only_if_told(fast, folder, tmp_path):
    with pytest.raises(InputError, match="Replace it with --force"):
        fast.models.export(folder)
    fast.models.export(folder, force=True)
    (tmp_path / "notes.txt").write_text("mine")
    for taken in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(InputError, match="is no exported model"):
            fast.models.export(taken, force=True)
    with pytest.raises(InputError, match="has no model 9"):
        fast.models.export(tmp_path / "new", model=9)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    theirs = (tmp_path / "notes.txt").rename(tmp_path / "model.json")
    with pytest.raises(InputError, match="is no exported model"):
        fast.models.export(tmp_path, force=True)
    assert theirs.read_text() == "mine"


def test_a_graph_is_checked_too_and_goes_with_the_model_that_it_replaces(fast, tmp_path):
    fast.models.export(folder := tmp_path / "model", model=1)
    loaded = ExportedModel(folder)
    graph = (folder / "graph.safetensors").read_bytes()
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "graph.safetensors").write_bytes(graph[:-1] + bytes([graph[-1] ^ 1]))
    with pytest.raises(InputError, match="is damaged"):
        ExportedModel(copy)
    for name in ("notes.txt", "README.md"):
        (copy / name).write_text("mine")
        with pytest.raises(InputError, match="is no exported model"):
            fast.models.export(copy, force=True)
        (copy / name).unlink()

    fast.models.export(folder, force=True)
    assert not (folder / "graph.safetensors").exists()
    assert loaded.predict(TEXTS) == [answer.labels for answer in fast.classify(TEXTS, model=1)]
    with pytest.raises(TextkinError, match="now holds another model"):
        pickle.dumps(loaded)
