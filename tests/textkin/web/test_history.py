import pytest

from tests.corpus import made_up, new_project, stored


@pytest.fixture(scope="module")
def project():
    return new_project(made_up(4, labelled=2))


@pytest.mark.parametrize(
    ("ids", "label", "expected", "message"),
    [
        (["n0"], "tools", {"labels": []}, "now has 'fruit'"),
        (["n2", "n0"], "nuts", {"labels": [], "new": ["nuts"]}, "now has 'fruit'"),
        (["n2"], "tools", {"labels": ["fruit"]}, "now has no label"),
        (["n2"], "tools", {"labels": [], "text": "an older wording"}, "reworded"),
        (["n2"], "nuts", {"labels": []}, "'nuts' has been renamed, merged or deleted"),
        (["n9"], "tools", {"labels": []}, "removed"),
    ],
)
def test_a_write_that_expects_something_else_changes_nothing(
    api, project, ids, label, expected, message
):
    before = stored(project), project.labels.list(), project.labels.history()
    body = {"ids": ids, "labels": [label], "expected": expected}
    answer = api.patch(f"/api/projects/{project.name}/texts", json=body)
    assert answer.status_code == 409
    assert message in answer.json()["detail"]
    assert (stored(project), project.labels.list(), project.labels.history()) == before


def test_changes_are_listed_and_taken_back_once(api, project):
    path, before = f"/api/projects/{project.name}", stored(project)
    seen = {"labels": ["FRUIT"], "text": before["n0"][0], "new": ["nuts"]}
    for body in ({"labels": ["nuts"], "expected": seen}, {"labels": ["tools"]}):
        assert api.patch(f"{path}/texts", json={"ids": ["n0"]} | body).status_code == 204
    (last,) = api.read(f"{path}/labels/history", limit=1)
    answers = [api.post(f"{path}/labels/undo", json={"change": last["id"]}) for _ in range(2)]
    assert [answer.status_code for answer in answers] == [200, 409]
    assert (answers[0].json()["change"], stored(project)["n0"][1]) == (last, ["nuts"])
    assert api.post(f"{path}/labels/undo").json()["change"]["subject"] == "'nuts'"
    assert stored(project) == before
