"""The TAGME client, against a mock on loopback."""

import logging
import threading
import time
import traceback
from email.utils import formatdate
from types import SimpleNamespace

import httpx
import pytest

from tests.tagme_mock import TOKEN, tagme_mock
from textkin_models.entities import tagme
from textkin_models.entities.entity import Entity
from textkin_models.entities.tagme import Tagme
from textkin_models.entities.tagme_service import TagmeService
from textkin_schema import network
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.keys import body_digest
from textkin_schema.progress import progress_of
from textkin_schema.settings import Settings

NEW_YORK = Entity("tagme:1", "New York City", (), "A city on the Hudson.", "tagme")
PARIS = Entity("tagme:2", "Paris", (), "The capital of France.", "tagme")
TEXTS = [f"day {number} in Paris" for number in range(20)]


class Cache(dict):
    def get(self, digests):
        return {digest: self[digest] for digest in digests if digest in self}

    def put(self, entries):
        self.update(entries)


@pytest.fixture(autouse=True)
def direct(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """Record the pauses between tries instead of waiting for them."""
    asked = []
    monkeypatch.setattr("httpx_retries.retry.time", SimpleNamespace(sleep=asked.append))
    return asked


@pytest.fixture
def mock():
    with tagme_mock() as mock:
        yield mock


@pytest.fixture
def cache():
    return Cache()


@pytest.fixture
def linker(mock, cache):
    return Tagme(Settings(tagme_url=mock.url, tagme_token=TOKEN), cache)


def test_entities_come_once_each_in_order_with_their_abstracts(linker):
    assert linker.link(["Paris, NYC & New York 🗽", "nothing"]) == [[PARIS, NEW_YORK], []]


def test_doubtful_and_untitled_links_are_dropped_but_an_abstract_may_be_missing(linker):
    assert linker.link(["the bank of acme is gone"]) == [
        [Entity("tagme:5", "Acme", (), "", "tagme")]
    ]


def test_a_body_is_sent_once_and_an_empty_one_never(linker, mock):
    assert linker.link(["to Paris", " to  Paris", "?!", "nothing"]) == [[PARIS], [PARIS], [], []]
    assert linker.link(["nothing", "to Paris"]) == [[], [PARIS]]
    assert sorted(mock.asked) == ["nothing", "to Paris"]


def test_mentions_become_single_tokens(linker):
    joined = linker.joined_token_lists(["🗽 New York to Paris", "a bank"])
    assert joined == [["🗽", "tagme:1", "to", "tagme:2"], ["a", "bank"]]


def test_a_few_requests_run_at_once_and_progress_is_reported(linker, mock, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("textkin.progress"), "handlers", [caplog.handler])
    mock.delay = 0.05
    assert linker.link(TEXTS) == [[PARIS]] * 20
    assert 1 < mock.busiest <= tagme.PARALLEL_REQUESTS
    assert list(filter(None, map(progress_of, caplog.records)))[-1][1:] == (20, 20)


@pytest.mark.parametrize("fault", [429, 503, "drop", "garbage"])
def test_a_passing_fault_is_retried(linker, mock, fault):
    mock.faults = [fault, fault]
    assert linker.link(["Paris"]) == [[PARIS]]
    assert len(mock.asked) == 3


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed_up_to_a_limit(linker, mock, pauses, as_date):
    mock.faults = [429]
    mock.retry_after = formatdate(time.time() + 3600, usegmt=True) if as_date else "3600"
    assert linker.link(["Paris"]) == [[PARIS]]
    assert pauses == [network.LONGEST_PAUSE]


@pytest.mark.parametrize(
    ("fault", "cause", "tries"),
    [
        (500, "HTTP 500", 7),
        ("garbage", "not a list of annotations", 7),
        ("drop", "connection failed", 7),
        (401, "Check TEXTKIN_TAGME_TOKEN", 1),
        (404, "Check TEXTKIN_TAGME_URL", 1),
        (307, "HTTP 307", 1),
    ],
)
def test_a_lasting_fault_is_loud_and_hides_the_token(linker, mock, caplog, fault, cause, tries):
    caplog.set_level(logging.DEBUG)
    mock.lasting_fault = fault
    with pytest.raises(TextkinError, match=cause) as raised:
        linker.link(["Paris"])
    assert len(mock.asked) == tries
    assert TOKEN not in "".join(traceback.format_exception(raised.value)) + caplog.text


def test_a_silent_service_times_out(linker, mock, monkeypatch):
    monkeypatch.setattr(network, "TIMEOUT", httpx.Timeout(0.05))
    mock.lasting_fault = "hang"
    with pytest.raises(TextkinError, match="did not answer in time"):
        linker.link(["Paris"])


def test_what_came_before_a_failure_is_kept_and_not_asked_again(linker, mock, cache):
    mock.faults, mock.lasting_fault = [None] * 7, 500
    with pytest.raises(TextkinError):
        linker.link(TEXTS)
    assert len(cache) == 7
    assert set(cache) == set(map(body_digest, mock.answered))
    mock.lasting_fault = None
    assert linker.link(TEXTS) == [[PARIS]] * 20
    assert sorted(mock.answered) == sorted(TEXTS)


def test_no_retry_is_sent_once_the_work_is_abandoned(mock, monkeypatch):
    abandoned, mock.lasting_fault = threading.Event(), 503
    pause = SimpleNamespace(sleep=lambda seconds: abandoned.set())
    monkeypatch.setattr("httpx_retries.retry.time", pause)
    service = TagmeService(Settings(tagme_url=mock.url, tagme_token=TOKEN))
    with service.client(abandoned) as client, pytest.raises(TextkinError, match="stopped"):
        service.tag(client, "Paris")
    assert mock.asked == ["Paris"]


def test_answers_are_saved_while_the_work_goes_on(linker, cache, monkeypatch):
    monkeypatch.setattr(tagme, "SECONDS_BETWEEN_SAVES", -1)
    saves = []
    cache.put = lambda entries: saves.append(len(entries))
    linker.link(TEXTS)
    assert sum(saves) == 20
    assert max(saves) <= tagme.PARALLEL_REQUESTS


def test_settings_are_checked_before_any_request(mock, cache):
    with pytest.raises(InputError, match="TEXTKIN_TAGME_TOKEN is not set"):
        Tagme(Settings(tagme_url=mock.url), cache)
    with pytest.raises(InputError, match="TEXTKIN_TAGME_URL is not a web address"):
        Tagme(Settings(tagme_url="http://", tagme_token=TOKEN), cache)
