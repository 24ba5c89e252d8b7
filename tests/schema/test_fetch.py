"""Downloads, against a repository on loopback."""

import hashlib
import logging
import socket
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from textkin_graphstore.server import jars as neo4j_jars
from textkin_schema import network
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.fetch import Artefact, fetch
from textkin_schema.progress import on_progress, progress_of
from textkin_schema.settings import Settings


def content_of(coordinates):
    return coordinates.encode() * 100


def artefact(coordinates):
    content = content_of(coordinates)
    return Artefact(coordinates, len(content), hashlib.sha256(content).hexdigest())


JARS = [artefact(f"org.example:part{number}:1.0") for number in range(8)]
LAST = JARS[-1].filename


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        repository = self.server
        *group, name, version, filename = self.path.partition("/maven/")[2].split("/")
        content = content_of(f"{'.'.join(group)}:{name}:{version}")
        with repository.lock:
            repository.requests.append(filename)
            repository.busy += 1
            repository.busiest = max(repository.busiest, repository.busy)
        if repository.gate:
            repository.gate.wait(60)
        with repository.lock:
            repository.busy -= 1
        fault = repository.faults[filename].pop(0) if repository.faults[filename] else None
        self.send_response(fault if isinstance(fault, int) else 200)
        self.send_header("Content-Length", str(2**40 if fault == "endless" else len(content)))
        self.send_header("Retry-After", repository.retry_after)
        self.end_headers()
        if fault == "endless":
            with suppress(OSError):
                for _ in range(1000):
                    self.wfile.write(content)
            return
        if fault == "slow":
            self.wfile.write(content[:10])
            repository.go_on.wait(60)
            content = content[10:]
        self.wfile.write({"cut": content[:10], "altered": content.upper()}.get(fault, content))

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def direct(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """Record the pauses between tries instead of waiting for them."""
    asked, pause_before = [], network.pause_before
    monkeypatch.setattr(network, "pause_before", lambda *why: asked.append(pause_before(*why)) or 0)
    return asked


@pytest.fixture
def repository():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.lock, server.requests, server.faults = threading.Lock(), [], defaultdict(list)
        server.busy, server.busiest, server.gate = 0, 0, None
        server.retry_after, server.go_on = "0", threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def mirrored(repository, tmp_path):
    mirror = f"http://me:hunter2@127.0.0.1:{repository.server_port}/maven"
    return Settings(cache=tmp_path / "cache", maven_mirror=mirror, neo4j_jars=None)


@pytest.fixture
def dead_address():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


def fetch_parts(settings):
    return fetch(JARS, "parts", settings, title="Parts", licence="MIT", offline_remedy="Copy it.")


def assert_whole(folder, jars=JARS):
    expected = {jar.filename: content_of(jar.coordinates) for jar in jars}
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == expected


def test_a_classifier_ends_the_file_name():
    jar = artefact("io.netty:epoll:4.1:linux-x86_64")
    assert jar.repository_path == "io/netty/epoll/4.1/epoll-4.1-linux-x86_64.jar"


def test_a_download_is_announced_and_happens_once(repository, mirrored, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("textkin.progress"), "handlers", [caplog.handler])
    caplog.set_level(logging.DEBUG, "textkin")
    assert_whole(fetch_parts(mirrored))
    fetch_parts(mirrored)
    assert len(repository.requests) == len(JARS)
    assert caplog.text.count("licence: MIT") == 1
    size = sum(jar.size for jar in JARS)
    assert list(filter(None, map(progress_of, caplog.records)))[-1][1:] == (size, size)


def test_callers_share_one_download_of_four_files_at_a_time(repository, mirrored):
    repository.gate = threading.Barrier(4)
    with ThreadPoolExecutor(2) as pool:
        for folder in pool.map(fetch_parts, [mirrored] * 2):
            assert_whole(folder)
    assert len(repository.requests) == len(JARS)
    assert repository.busiest == 4


def test_passing_faults_are_ridden_out_with_growing_pauses(repository, mirrored, pauses):
    repository.faults[LAST] = [429, 503, "cut"]
    assert_whole(fetch_parts(mirrored))
    assert pauses == [0.5, 1, 2]


@pytest.mark.parametrize(("header", "pause"), [("7", 7), ("9999", 60), ("soon", 0.5)])
def test_the_repository_sets_the_pause(repository, mirrored, pauses, header, pause):
    repository.faults[LAST], repository.retry_after = [429], header
    fetch_parts(mirrored)
    assert pauses == [pause]


@pytest.mark.parametrize("ending", [KeyboardInterrupt, TextkinError])
def test_a_pause_ends_with_the_download(repository, mirrored, monkeypatch, ending):
    """The pause would outlast the test's time limit, and a second request would follow it."""
    paused = threading.Event()
    monkeypatch.setattr(network, "pause_before", lambda *_: paused.set() or 1000)
    repository.faults[JARS[0].filename] = [429]
    # This file is held back until the other has paused, and then fails its checksum.
    repository.faults[LAST] = ["slow"]
    jars = [*JARS[:-1], replace(JARS[-1], sha256="0" * 64)]

    def end_once_paused(_):
        if paused.is_set():
            repository.go_on.set()
            if ending is KeyboardInterrupt:
                raise KeyboardInterrupt

    with on_progress(end_once_paused), pytest.raises(ending):
        fetch(jars, "parts", mirrored, title="Parts", licence="MIT")
    assert repository.requests.count(JARS[0].filename) == 1
    assert {file.name for file in (mirrored.cache / "parts").iterdir()} <= {
        jar.filename for jar in JARS[1:-1]
    }


def test_progress_is_reported_within_a_file(repository, mirrored):
    repository.faults[LAST], reported = ["slow"], []

    def note(progress):
        reported.append(progress.done)
        if progress.done:
            repository.go_on.set()

    with on_progress(note):
        fetch(JARS[-1:], "parts", mirrored, title="Parts", licence="MIT")
    assert sorted(set(reported)) == [0, 10, JARS[-1].size]


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ([503] * 7, "HTTP 503. Try again later"),
        (["cut"] * 7, "the connection failed .* Try again later"),
        ([404], "HTTP 404. Check the address"),
        (["altered"], "does not match its checksum"),
        (["endless"], "is larger than it should be"),
    ],
)
def test_a_failed_download_of_neo4j_gives_one_message_and_is_not_trusted(
    repository, mirrored, monkeypatch, capfd, faults, message
):
    jars = [artefact("org.neo4j:neo4j:5"), *JARS]
    monkeypatch.setattr(neo4j_jars, "locked_jars", lambda: jars)
    repository.faults[LAST] = list(faults)
    with pytest.raises(TextkinError, match=f"^Could not download Neo4j.*{message}") as raised:
        neo4j_jars.neo4j_jars(mirrored)
    assert "TEXTKIN_NEO4J_JARS" in str(raised.value)
    assert "hunter2" not in str(raised.value) + "".join(capfd.readouterr())
    assert not neo4j_jars.jars_are_here(mirrored)
    assert not list(mirrored.cache.rglob(LAST))

    assert_whole(neo4j_jars.neo4j_jars(mirrored), jars)
    assert neo4j_jars.jars_are_here(mirrored)


def test_a_full_cache_is_used_as_it_is_and_a_short_file_is_fetched_again(repository, mirrored):
    folder = mirrored.cache / "parts"
    folder.mkdir(parents=True)
    for jar in JARS:
        (folder / jar.filename).write_bytes(content_of(jar.coordinates))
    assert fetch_parts(mirrored) == folder
    assert repository.requests == []
    (folder / LAST).write_bytes(b"cut short")
    assert_whole(fetch_parts(mirrored))
    assert repository.requests == [LAST]


def test_jars_are_as_readable_as_any_new_file(mirrored, tmp_path):
    (tmp_path / "new").touch()
    assert (fetch_parts(mirrored) / LAST).stat().st_mode == (tmp_path / "new").stat().st_mode


def test_a_file_lost_from_the_cache_is_fetched_again(repository, mirrored):
    (fetch_parts(mirrored) / LAST).unlink()
    assert_whole(fetch_parts(mirrored))
    assert repository.requests[len(JARS) :] == [LAST]


def test_no_network_fails_without_retries(tmp_path, dead_address, pauses):
    with pytest.raises(TextkinError, match=r"Check the network.*Copy it\."):
        fetch_parts(Settings(cache=tmp_path, maven_mirror=f"http://{dead_address}"))
    assert pauses == []


def test_a_proxy_is_used(repository, tmp_path, dead_address, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{repository.server_port}")
    assert_whole(fetch_parts(Settings(cache=tmp_path, maven_mirror=f"http://{dead_address}/maven")))


def test_a_missing_certificate_file_is_named(mirrored, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(TextkinError, match="Check SSL_CERT_FILE"):
        fetch_parts(mirrored)


def test_a_mirror_must_be_a_web_address(tmp_path):
    with pytest.raises(InputError, match="TEXTKIN_MAVEN_MIRROR"):
        fetch_parts(Settings(cache=tmp_path, maven_mirror="/srv/maven"))


def test_an_unwritable_cache_is_named(mirrored):
    mirrored.cache.touch()
    with pytest.raises(TextkinError, match="TEXTKIN_CACHE"):
        fetch_parts(mirrored)


def test_no_two_locked_jars_share_a_file_name():
    jars = neo4j_jars.locked_jars()
    assert len({jar.filename for jar in jars}) == len(jars) > 100


def test_an_offline_folder_is_checked_and_nothing_is_fetched(repository, mirrored, monkeypatch):
    monkeypatch.setattr(neo4j_jars, "locked_jars", lambda: [artefact("org.neo4j:neo4j:5"), *JARS])
    folder = neo4j_jars.neo4j_jars(mirrored).rename(mirrored.cache.parent / "carried")
    repository.requests.clear()
    offline = mirrored.model_copy(update={"neo4j_jars": folder})
    assert neo4j_jars.neo4j_jars(offline) == folder

    (folder / LAST).write_bytes(bytes(JARS[-1].size))
    with pytest.raises(InputError, match=f"1 of the 9 jars .* {LAST}"):
        neo4j_jars.neo4j_jars(offline)
    assert repository.requests == []
