"""Who may ask, and how much."""

import re
import stat

import pytest

from tests.textkin.web.client import Api, running
from textkin import InputError, Settings
from textkin.web import access
from textkin.web.app import create_app
from textkin.web.faults import without_paths
from textkin.web.guard import MAX_JSON_BYTES

TOKEN = "a-long-enough-tökén"


@pytest.fixture(scope="module")
def guarded(store):
    with (
        running(create_app(Settings(token=TOKEN, upload_mb=0.01))) as address,
        Api(address, "") as api,
    ):
        yield api


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1234"}, 200),
        ({"Host": "[::1]:1234", "Origin": "http://[::1]:1234"}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "example@localhost"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}, 403),
    ],
)
def test_another_site_cannot_call(api, headers, status):
    response = api.get("/api/projects", headers=headers)
    assert response.status_code == status
    assert "access-control-allow-origin" not in response.headers


def test_a_link_from_another_site_opens_the_pages(api):
    page = api.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"})
    assert page.status_code == 200
    assert "unsafe" not in page.headers["Content-Security-Policy"]


def test_by_default_every_route_but_health_needs_the_token(api, address):
    routes = api.read("/openapi.json")["paths"]
    calls = [(method, path) for path in routes for method in routes[path]]
    calls += [("get", page) for page in ("/", "/docs", "/openapi.json", "/static/app.js")]
    with Api(address, "") as stranger:
        statuses = {call: stranger.request(*call).status_code for call in calls}
    assert [call for call in calls if statuses[call] != 401] == [("get", "/health")]


def test_a_home_keeps_a_private_token_until_it_is_exposed(tmp_path):
    settings, file = Settings(home=tmp_path / "home"), tmp_path / "home" / "token"
    token = access.server_token(settings)
    assert access.server_token(settings) == file.read_text() == token
    assert token != access.server_token(Settings(home=tmp_path / "other"))
    file.chmod(0o644)
    assert access.server_token(settings) == file.read_text() != token
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_only_the_token_buys_a_password_and_no_other_site_can_use_it(address, settings):
    token = access.server_token(settings)
    with Api(address, "") as browser:
        for wrong in (b"", b"token=wrong", b"token=%ff\xff", b"&" * 5000):
            assert browser.post("/sign-in", content=wrong).status_code == 403
        assert browser.get("/ready").status_code == 401
        welcome = browser.post("/sign-in", data={"token": token}, headers={"Origin": "null"})
        assert token not in f"{welcome.headers} {welcome.text}"
        assert browser.get("/ready").status_code == 401
        browser.auth = re.search(r'"(textkin)", "(\w+)"', welcome.text).groups()
        assert browser.get("/ready").status_code == 200
        assert browser.get("/ready", headers={"Origin": "http://127.0.0.1:1"}).status_code == 403


def test_a_token_that_is_set_takes_the_place_of_the_homes_own(guarded, settings):
    login = ("anyone", TOKEN)
    assert guarded.get("/ready", auth=login).status_code == 200
    assert guarded.get("/ready", auth=("", access.server_token(settings))).status_code == 401
    for wrong in ("Bearer wrong", "Bearer", "Basic !", f"Other {TOKEN}"):
        assert guarded.get("/ready", headers={"Authorization": wrong.encode()}).status_code == 401
    right = {"Authorization": f"Bearer {TOKEN}".encode(), "Host": "texts.example"}
    assert guarded.get("/ready", headers=right).status_code == 200
    foreign = {"Origin": "https://other.example"}
    assert guarded.get("/ready", auth=login, headers=foreign).status_code == 403


def test_an_address_that_others_can_reach_needs_a_good_token():
    for host in ("127.0.0.1", "localhost", "::1"):
        access.require_token(Settings(), host)
    for host, token in (("0.0.0.0", None), ("", None), ("::", None), ("0.0.0.0", "short")):
        with pytest.raises(InputError, match="TEXTKIN_TOKEN"):
            access.require_token(Settings(token=token), host)
    access.require_token(Settings(token=TOKEN), "0.0.0.0")


def test_a_large_request_is_refused_whether_or_not_it_says_its_size(api, guarded):
    file = {"file": ("a.csv", b"text\n" * 5000)}
    refused = guarded.post("/api/preview", files=file, auth=("", TOKEN))
    assert (refused.status_code, "TEXTKIN_UPLOAD_MB" in refused.text) == (413, True)
    chunks = (b" " * 2**20 for _ in range(MAX_JSON_BYTES // 2**20 + 1))
    headers = {"Content-Type": "application/json"}
    assert api.post("/api/projects/a/classify", content=chunks, headers=headers).status_code == 413


def test_messages_lose_the_servers_folders(settings):
    message = f"See {settings.home}/neo4j/server.log, or {settings.cache}. Use a/b."
    assert without_paths(message, settings) == "See …/server.log, or …/. Use a/b."
