"""Every method's export gives the answers that the model gives in the store."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas
import pytest

from tests.corpus import QUICK, SUBJECTS, THOROUGH, made_up, new_project, write_csv
from tests.models.pathwalk.walks import quick
from tests.noisy import noisy
from tests.textkin.web.client import Api, running
from textkin import ExportedModel, InputError
from textkin.web.app import create_app
from textkin.web.exported import create_exported_app
from textkin_schema.options.training import PRESETS

SECRET = "robin zanzibar7 owes quillfeather9 one melon"
ODD = ["?!", "a peach", "xyzzy", "<p>An <b>owl</b></p>", "plum " * 300]
WITHOUT_STORE = """
import json, sys
sys.modules.update(dict.fromkeys(["torch", "neo4j", "sklearn", "gensim", "textkin_graphstore"]))
from textkin import ExportedModel
print(json.dumps([ExportedModel(folder).predict(["pear plum"]) for folder in sys.argv[1:]]))
"""


def with_shops(records):
    """A shop tells of the class, and a third of the labelled texts have a second label."""
    for record in records:
        record["shop"] = f"{record.pop('truth')} shop"
        record["label"] += "|ripe" * (bool(record["label"]) and "plum" in record["text"])
    return records


STORED = with_shops(noisy(120, labelled=60))
ASKED = [
    {"text": record["text"], "shop": record["shop"]}
    for record in [*with_shops(noisy(30, seed=1)), *STORED[55:65]]
] + [{"text": text, "shop": ""} for text in ODD]


def assert_same_answers(project, number, folder, asked=ASKED, **abstain):
    reading = {"text_column": "text", "no_labels": True}
    stored = project.classify(asked, model=number, **reading, **abstain)
    model = ExportedModel(folder)
    for ours, theirs in zip(model.classify(asked, **reading, **abstain), stored, strict=True):
        numbers = {"scores", "novelty"}
        assert ours.model_dump(exclude=numbers) == theirs.model_dump(exclude=numbers)
        assert ours.scores == pytest.approx(theirs.scores, abs=1e-4)
        assert ours.novelty == pytest.approx(theirs.novelty, abs=1e-3)
    abstain.pop("top", None)
    assert model.predict(iter(asked), **abstain) == [answer.labels for answer in stored]
    expected = [[answer.scores.get(name, np.nan) for name in model.labels] for answer in stored]
    np.testing.assert_allclose(model.predict_proba(pandas.DataFrame(asked)), expected, atol=1e-4)
    return stored


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """One project has a model of each method. Each is exported after a text has been erased."""
    home = tmp_path_factory.mktemp("exports")
    project = new_project([*STORED, {"id": "secret", "text": SECRET, "label": "birds"}])
    words = [*SUBJECTS["fruit"], "hammer", "owl", "peach"]
    listed = write_csv(home / "things.csv", [{"name": word} for word in words])
    lines = [f"{word} 1 {n / 9} {n % 2}" for n, word in enumerate(words)]
    (vectors := home / "vectors.txt").write_text("\n".join([f"{len(lines)} 3", *lines]))
    paper = {"hidden": 8, "topics": 2, "sampling": "weighted", "patience": 0, "dropout": 0}
    paper |= {"steps": 20, "learning_rate": 0.1}
    trainings = {
        "hgat": THOROUGH | {"link": "shop"},
        "fast": QUICK | {"options": QUICK["options"] | {"cascade": 0.8}},
        "hgat-paper": QUICK
        | {"entities": listed, "entity_vectors": vectors, "link": "none"}
        | {"options": paper},
        "pathwalk": quick(),
        "pathwalk-paper": quick(word_vectors="random", optimiser="adam", schedule="constant"),
    }
    assert trainings.keys() == PRESETS.keys()
    numbers = {}
    for method, how in trainings.items():
        project.models.pin(number := project.train(**how | {"method": method}).number)
        numbers[method] = number
    project.texts.delete("n60")
    for method, number in numbers.items():
        project.models.export(home / method, model=number)
    return project, numbers, home


@pytest.mark.parametrize("method", PRESETS)
def test_an_export_answers_as_the_store_does_and_holds_no_text(exports, method):
    project, numbers, home = exports
    stored = assert_same_answers(project, numbers[method], home / method)
    assert len({tuple(answer.labels) for answer in stored}) > 2
    content = b"".join(path.read_bytes() for path in (home / method).iterdir())
    for private in ("zanzibar7", "quillfeather9", STORED[0]["text"], str(home)):
        assert private.encode() not in content


def test_no_method_imports_torch_or_the_store(exports):
    command = [sys.executable, "-c", WITHOUT_STORE, *(exports[2] / method for method in PRESETS)]
    expected = [ExportedModel(folder).predict(["pear plum"]) for folder in command[3:]]
    assert json.loads(subprocess.check_output(command)) == expected


def test_it_abstains_as_the_store_does_and_its_card_has_the_figures(calibrated, tmp_path):
    number = calibrated.models.export(folder := tmp_path / "model")
    asked = [{"text": one["text"]} for one in ASKED]
    for abstain in ({"target_precision": 0.9, "top": 2}, {"min_score": 0.6, "abstain_far": True}):
        stored = assert_same_answers(calibrated, number, folder, asked, **abstain)
        assert 2 < sum(answer.abstained is not None for answer in stored) < len(asked)
    with pytest.raises(InputError, match="min_score"):
        ExportedModel(folder).predict([], min_score=2)
    accuracy = calibrated.models.list()[0].evaluation.accuracy.value
    assert f"Accuracy: {accuracy:.1%}" in (folder / "README.md").read_text("utf-8")


def test_a_download_is_served_with_the_answers_of_the_server_that_gave_it(
    exports, settings, tmp_path
):
    project, body = exports[0], {"texts": ["pear", {"text": "xyzzy", "columns": {"shop": "x"}}]}
    path = f"/api/projects/{project.name}"
    with running(create_app(settings)) as address, Api(address) as api:
        (packed := tmp_path / "model.zip").write_bytes(api.get(f"{path}/models/1/export").content)
        assert api.get(f"{path}/models/99/export").status_code == 400
        expected = api.post(f"{path}/classify", json=body | {"model": 1, "top": 2}).json()
    with pytest.raises(InputError, match="Unzip it first"):
        ExportedModel(packed)
    with zipfile.ZipFile(packed) as archive:
        archive.extractall(tmp_path)

    app = create_exported_app(tmp_path / f"{project.name}-model-1", settings)
    with running(app) as address, Api(address) as api, Api(address, "") as stranger:
        for route in ("/api/classify", f"{path}/classify"):
            found = api.post(route, json=body | {"top": 2}).json()
            for ours, theirs in zip(found["predictions"], expected["predictions"], strict=True):
                assert ours["scores"] == pytest.approx(theirs["scores"], abs=1e-4)
                assert ours["runners_up"] == theirs["runners_up"]
        assert api.read("/api/model")["number"] == found["model"] == 1
        assert api.post("/api/classify", json=body | {"model": 2}).status_code == 400
        assert api.post("/api/projects/other/classify", json=body).status_code == 404
        assert stranger.post("/api/classify", json=body).status_code == 401
        assert stranger.get("/health").status_code == 200


@pytest.mark.slow
def test_an_encoder_goes_with_its_model_and_is_converted_once(tiny_encoder, tmp_path, monkeypatch):
    project = new_project(made_up(90, labelled=30))
    listed = write_csv(tmp_path / "things.csv", [{"name": "plum"}, {"name": "peach"}])
    options = THOROUGH["options"] | {"entities": listed, "exact_up_to": 50}
    number = project.train(encoder=tiny_encoder, options=options).number
    project.models.export(folder := tmp_path / "model")
    asked = [{"text": one["text"]} for one in ASKED]
    assert_same_answers(project, number, folder, asked)
    content = b"".join(path.read_bytes() for path in folder.rglob("*.*"))
    assert tiny_encoder.encode() not in content and sys.prefix.encode() not in content

    monkeypatch.setattr(subprocess, "run", lambda *_, **__: pytest.fail("converted again"))
    project.models.export(folder, force=True)
    monkeypatch.undo()
    found = subprocess.check_output([sys.executable, "-c", WITHOUT_STORE, folder])
    assert json.loads(found) == [[["fruit"]]]
