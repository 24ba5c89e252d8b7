"""The routes of discover and drift, and the graph before there is a model."""

import pytest

from tests.corpus import made_up, new_project, write_csv
from tests.textkin.test_drift import NEW, batch


@pytest.mark.slow
def test_a_graph_is_built_and_proposals_are_accepted(api):
    at = f"/api/projects/{new_project(made_up(60, labelled=0)).name}"
    assert api.read(at)["graph"] is None and api.get(f"{at}/discover").status_code == 404
    api.finish(api.post(f"{at}/graph", json={"encoder": "none"}))
    query = {"query": "MATCH (t:Topic {graph: $graph}) RETURN count(t)"}
    topics = api.read(at)["graph"]["nodes"]["Topic"]
    assert topics and api.post(f"{at}/cypher", json=query).json()["rows"] == [[topics]]

    asked = {"count": 3, "encoder": "none"}
    found = api.finish(api.post(f"{at}/discover", json=asked))["discovery"]
    assert api.read(f"{at}/discover") == found
    assert api.post(f"{at}/discover/accept", json={"job": "another"}).status_code == 409
    added = api.post(f"{at}/discover/accept", json={"classes": {"1": "first", "2": None}}).json()
    assert set(added) == set(api.read(f"{at}/labels")) == {"first", found["classes"][1]["name"]}


def test_an_uploaded_batch_is_compared(api, trained, tmp_path):
    path = write_csv(tmp_path / "new.csv", batch([*made_up(30, seed=1), *NEW]))
    started = api.post(
        f"/api/projects/{trained.name}/drift", files={"file": (path.name, path.read_bytes())}
    )
    found = api.finish(started)["drift"]
    assert found["texts"] == 50 and [group["size"] for group in found["groups"]] == [20]
    assert not started.json()["has_predictions"]
