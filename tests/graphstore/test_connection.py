"""The store's door. The test server also plays the part of a user's own."""

import os
import socket
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from neo4j.exceptions import CypherSyntaxError, IncompleteCommit, Neo4jError

from textkin_graphstore import connection, startup
from textkin_graphstore.connection import Store, connect
from textkin_graphstore.server import launcher
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.settings import Settings


@pytest.fixture
def tidy(store):
    yield
    store.write("MATCH (n:ConnectionProbe) DELETE n")


@pytest.fixture
def own(settings, tmp_path):
    """Makes stores that reach the test server by its URI."""
    access = launcher.credentials(settings)

    def own(**changes):
        named = {"neo4j_uri": access.uri, "neo4j_password": access.password} | changes
        return closing(Store(Settings(home=tmp_path / "home", cache=tmp_path / "cache", **named)))

    return own


def probes(store):
    return store.read("MATCH (n:ConnectionProbe) RETURN count(n)")[0][0]


def test_equal_settings_share_a_store(store):
    assert connect(Settings()) is store


def test_parameters_may_have_any_name(store):
    [record] = store.read("RETURN $query, $self, $database_", query=1, self=2, database_=3)
    assert record.values() == [1, 2, 3]


def test_a_fault_in_the_query_is_the_drivers_own(store):
    with pytest.raises(CypherSyntaxError):
        store.read("RETRUN 1")
    with pytest.raises(Neo4jError, match="AccessMode"):
        store.read("CREATE (:ConnectionProbe)")


def test_a_transaction_that_raises_leaves_nothing(store, tidy):
    def work(transaction):
        transaction.run("CREATE (:ConnectionProbe)").consume()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.transact(work)
    assert probes(store) == 0


def test_a_deadlock_is_tried_again(store, tidy):
    store.write("UNWIND [0, 1] AS key CREATE (:ConnectionProbe {key: key, count: 0})")
    add = "MATCH (n:ConnectionProbe {key: $key}) SET n.count = n.count + 1"
    holding, attempts = [threading.Event(), threading.Event()], []

    def cross(first):
        def work(transaction):
            attempts.append(first)
            transaction.run(add, key=first).consume()
            holding[first].set()
            holding[1 - first].wait(30)
            transaction.run(add, key=1 - first).consume()

        store.transact(work)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(cross, [0, 1]))
    assert len(attempts) > 2
    assert store.read("MATCH (n:ConnectionProbe) RETURN collect(n.count)")[0][0] == [2, 2]


def test_a_write_of_unknown_outcome_is_not_repeated(store):
    attempts = []

    def work(_):
        attempts.append(1)
        raise IncompleteCommit("lost")

    with pytest.raises(TextkinError, match="may or may not have been saved"):
        store.transact(work)
    assert len(attempts) == 1


@pytest.mark.parametrize("verb", ["read", "write"])
def test_ctrl_c_in_the_middle_of_a_reply_ends_the_query_and_spoils_no_other(own, verb, monkeypatch):
    receive, received = socket.socket.recv_into, []

    def interrupted(*arguments):
        assert sum(received) < 10_000, "The driver went on reading."
        received.append(receive(*arguments))
        if sum(received) >= 10_000:
            raise KeyboardInterrupt
        return received[-1]

    with own() as store:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(socket.socket, "recv_into", interrupted)
            getattr(store, verb)("RETURN $long", long="x" * 20_000)
        assert store.read("RETURN 7")[0][0] == 7


FORK = """
import os
from textkin_graphstore.connection import connect
from textkin_schema.settings import Settings

store = connect(Settings())
ASK = "SHOW TRANSACTIONS YIELD connectionId, currentQuery WHERE currentQuery = $ask"
connection = lambda: store.read(ASK, ask=ASK)[0]["connectionId"]
parents = connection()
if os.fork() == 0:
    childs = connection()
    store.close()
    os._exit(childs == parents)
assert os.wait()[1] == 0
assert connection() == parents
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.slow
def test_a_forked_child_has_its_own_connection():
    subprocess.run([sys.executable, "-c", FORK], check=True, timeout=120)


def test_an_own_server_needs_no_download_and_no_home(own, tmp_path):
    with own() as store:
        launcher.launch(store.settings)
        assert store.read("RETURN 1")[0][0] == 1
        assert launcher.status(store.settings).state == "external"
        for verb in (startup.start, launcher.stop):
            with pytest.raises(InputError, match="a server of your own"):
                verb(store.settings)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"neo4j_password": "hunter2"}, "refused the user name or password"),
        ({"neo4j_password": "neo4j"}, "refused the user name or password"),
        ({"neo4j_password": None}, "needs a password. Set TEXTKIN_NEO4J_PASSWORD"),
        ({"neo4j_database": "absent"}, "has no database 'absent'"),
        ({"neo4j_uri": "bolt://me:hunter2@127.0.0.1"}, "must not hold a user name"),
        ({"neo4j_uri": "me:hunter2/#@127.0.0.1"}, "must not hold a user name"),
        ({"neo4j_uri": "http://127.0.0.1:7474"}, "not a Bolt address"),
        ({"neo4j_uri": "bolt://127.0.0.1:99999"}, "not a Bolt address"),
        ({"neo4j_uri": "bolt://me:hunter2"}, "not a Bolt address"),
    ],
)
def test_a_wrong_setting_is_named_and_no_password_shown(own, changes, message):
    with own(**changes) as store, pytest.raises(TextkinError, match=message) as raised:
        store.read("RETURN 1")
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


def test_options_in_a_uri_are_not_shown(own, settings):
    uri = f"{launcher.credentials(settings).uri}?password=hunter2"
    with own(neo4j_uri=uri) as store, pytest.raises(InputError, match="options") as raised:
        store.read("RETURN 1")
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(("scheme", "listens"), [("bolt", False), ("neo4j", False), ("bolt", True)])
def test_a_dead_or_silent_server_fails_at_first_contact(own, monkeypatch, caplog, scheme, listens):
    caplog.set_level("DEBUG", "textkin")
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.5)
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        if listens:
            bound.listen()
        uri = f"{scheme}://127.0.0.1:{bound.getsockname()[1]}"
        with own(neo4j_uri=uri) as store, pytest.raises(TextkinError, match="cannot be reached"):
            store.read("RETURN 1")
    assert "Trying again" not in caplog.text


def test_a_query_too_large_for_the_heap_is_explained(store):
    # Neo4j counts each copy against its limit, though it holds only one.
    with pytest.raises(TextkinError, match=r"out of memory\. Raise TEXTKIN_NEO4J_HEAP"):
        store.read("UNWIND range(1, 100000) AS n RETURN size(collect($blob))", blob=bytes(10**6))


def test_a_hosted_plans_cap_is_explained(own):
    def work(_):
        raise Neo4jError._hydrate_neo4j(
            code="Neo.ClientError.Transaction.TransactionHookFailed",
            message="You have exceeded the logical size limit of 400000 relationships.",
        )

    with own() as store, pytest.raises(TextkinError, match=r"400000 relationships.*larger plan"):
        store.transact(work)


def test_an_own_server_chooses_the_database(own):
    with own() as store:
        assert launcher.credentials(store.settings).database is None
        assert store.write("CALL db.info() YIELD name RETURN name")[0][0] == "neo4j"


def test_a_full_disk_is_explained_and_not_tried_again(store):
    attempts = []

    def work(_):
        attempts.append(1)
        raise Neo4jError._hydrate_neo4j(
            code="Neo.TransientError.General.DatabaseUnavailable",
            message="java.io.IOException: No space left on device",
        )

    with pytest.raises(TextkinError, match=r"no disk space left\. Make room"):
        store.transact(work)
    assert len(attempts) == 1
