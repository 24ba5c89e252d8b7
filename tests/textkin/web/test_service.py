"""A model is put in service, and taken out again, while a real server answers."""

import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.corpus import QUICK, made_up, new_name, new_project, write_csv
from tests.team import wait_until
from tests.textkin.web.client import Api

CLIENTS, SWITCHES = 16, 20


@pytest.fixture(scope="module")
def three():
    project = new_project(made_up(30))
    for seed in range(3):
        project.train(**QUICK, seed=seed)
    return project


def test_the_pages_follow_the_model_in_service(api, three, tmp_path):
    base = f"/api/projects/{three.name}"
    serving = api.post(f"{base}/models/promote", json={"model": 2}).json()
    assert serving == {"model": 2, "promoted": True, "newest": 3, "previous": 3}
    for model in (3, None):
        api.finish(
            api.post(
                f"{base}/batch", params={"labelled_too": True} | ({"model": model} if model else {})
            )
        )
        overview = api.read(base)
        assert (overview["model"]["number"], overview["classified"]) == (2, model is None)
    assert [one["in_service"] for one in api.read(f"{base}/models")] == [False, True, False]

    test = write_csv(tmp_path / "test.csv", made_up(9, seed=4)).read_bytes()
    for files, texts in ((None, 12), ({"file": ("test.csv", test)}, 9)):
        found = api.post(f"{base}/models/compare?first=2&second=3", files=files).json()
        assert (found["texts"], found["settings"]) == (texts, {"seed": [1, 2]})
        assert bool(found["scores"]) == bool(files)
    assert api.post(f"{base}/models/rollback", json={"model": 1}).status_code == 409
    assert api.post(f"{base}/models/promote", json={"model": 9}).status_code == 400
    assert api.post(f"{base}/models/demote").json()["promoted"] is False


@pytest.mark.slow
def test_clients_get_no_error_and_no_third_model_while_models_are_switched(three):
    """Model 3 is the newest, so it would answer in any moment in which none is promoted."""
    path, text = f"/api/projects/{three.name}", "a plum for the owl"
    scores = {n: three.classify([text], model=n)[0].scores for n in (1, 2)}
    assert scores[1] != pytest.approx(scores[2], abs=1e-4)
    three.models.promote(1)
    replies, done = [], threading.Event()

    def ask(api):
        reply = api.post(f"{path}/classify", json={"texts": [text]})
        replies.append(reply)
        return reply

    def client(address):
        with Api(address) as api:
            while not done.is_set():
                ask(api)

    serve = [sys.executable, "-m", "textkin", "serve", "--port", "0"]
    with (
        subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        try:
            address = re.search(r"http://127.0.0.1:\d+", server.stdout.readline())[0]
            clients = [pool.submit(client, address) for _ in range(CLIENTS)]
            with Api(address) as api:
                for switch in range(SWITCHES):
                    wanted = len(replies) + 2 * CLIENTS
                    wait_until(lambda wanted=wanted: len(replies) >= wanted)
                    if switch % 2:
                        serving = api.post(f"{path}/models/rollback").json()["model"]
                    else:
                        serving = three.models.promote(2).model
                    assert ask(api).json()["model"] == serving == 2 - switch % 2
        finally:
            done.set()
            pool.shutdown()
            server.terminate()
    for one in clients:
        one.result()
    assert {reply.status_code for reply in replies} == {200}
    answers = [reply.json() for reply in replies]
    assert {one["model"] for one in answers} == {1, 2}
    for one in answers:
        assert one["predictions"][0]["scores"] == pytest.approx(scores[one["model"]], abs=1e-5)


def test_volumes_and_groups_come_over_http(api, trained):
    base = f"/api/projects/{trained.name}"
    volumes = api.finish(api.post(f"{base}/volumes", json={"min_score": 1}))["volumes"]
    assert (volumes["labelled"], volumes["share_routed"], volumes["course"]) == (18, 0, [])
    assert "routes 72 of the others" in api.get(f"{base}/report").text
    figures = api.finish(api.post(f"{base}/evaluate", json={"by": "truth"}))["evaluation"]
    assert {group["value"] for group in figures["groups"]} == {"birds", "fruit", "tools"}
    assert api.post(f"{base}/evaluate", json={"by": "desk"}).status_code == 400


def test_a_further_label_column_has_the_routes_of_a_project(api, tmp_path):
    name, records = new_name(), made_up(30)
    sized = [
        one | {"size": ("big" if n % 2 else "small") * (n > 9)} for n, one in enumerate(records)
    ]
    files = {"file": write_csv(tmp_path / "in.csv", sized).read_bytes()}
    main, size = f"/api/projects/{name}", f"/api/projects/{name}:size"
    api.finish(api.post(f"{main}/ingest", params={"also_predict": "size"}, files=files))
    for base, body in ((main, QUICK), (size, {"evaluate": False})):
        api.finish(api.post(f"{base}/train", json=body | {"classify": True}))
    assert (
        api.patch(
            f"{size}/texts", json={"ids": ["n0"], "labels": ["big"], "expected": {"labels": []}}
        ).status_code
        == 204
    )

    assert {name, f"{name}:size"} <= {one["name"] for one in api.read("/api/projects")}
    for base, number, label, labelled in ((main, 1, "fruit", 18), (size, 2, "big", 21)):
        overview, texts = api.read(base), api.read(f"{base}/texts", labelled=True)["texts"]
        assert ([one["model"] for one in overview["trainings"]], overview["behind"]) == (
            [number],
            number == 2,
        )
        assert (len(texts), api.read(f"{base}/texts", id="n0")["texts"][0]["labels"]) == (
            labelled,
            [label],
        )
        jobs = api.read("/api/jobs", project=overview["name"], kind="run-stored")
        assert [(job["project"], job["model"]) for job in jobs] == [(overview["name"], number)]
    with ThreadPoolExecutor(8) as pool:
        asked = pool.map(
            lambda base: api.post(f"{base}/classify", json={"texts": ["owl"]}), [main, size] * 4
        )
        assert [reply.json()["model"] for reply in asked] == [1, 2] * 4
    assert api.get(f"{size}/export").text.splitlines()[1].split(",")[2:4] == ["fruit", "big"]
    assert (api.delete(size).status_code, api.get(size).status_code, api.read(main)["texts"]) == (
        204,
        404,
        30,
    )
