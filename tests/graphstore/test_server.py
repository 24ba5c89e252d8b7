"""The managed server's life. Starts are slow, so each one here is made to show several things."""

import os
import socket
import stat
import subprocess
import sys
import time
from contextlib import ExitStack, closing

import psutil
import pytest

from textkin_graphstore import startup
from textkin_graphstore.connection import Store, connect
from textkin_graphstore.server import launcher
from textkin_graphstore.server.folder import (
    MAIN_CLASS,
    SUPERVISOR_MODULE,
    ProcessId,
    ServerFolder,
    ServerState,
)
from textkin_schema.errors import TextkinError
from textkin_schema.settings import Settings

IMPORTS = """
from textkin_graphstore import startup
from textkin_graphstore.server import launcher as server
from textkin_schema.settings import Settings
"""
START = IMPORTS + "print(startup.start(Settings()).pid)"
LAUNCH_AND_DIE = IMPORTS + "import os; server.launch(Settings()); os.killpg(0, 9)"

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs process groups and file modes")


@pytest.fixture
def private(tmp_path):
    """Settings for a server that this test alone uses."""
    settings = Settings(home=tmp_path / "Zoë's 数据 home")
    yield settings
    connect(settings).close()
    launcher.stop(settings)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def command(script, settings, folder):
    return subprocess.Popen(
        [sys.executable, "-c", script],
        env=os.environ | {"TEXTKIN_HOME": str(settings.home), "LC_ALL": "C"},
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )


def kill(process):
    identity = ProcessId.of(process)
    process.kill()
    wait_until(lambda: not identity.is_alive())


@posix_only
def test_a_server_outlives_every_mishap(private, tmp_path):
    folder, store = ServerFolder.inside(private.home), connect(private)
    for name in ("models.py", "schema.py"):
        (tmp_path / name).write_text("raise SystemExit('the wrong module')")

    # The first starter dies with its whole process group. Its pipe closes, and the start goes on.
    assert command(LAUNCH_AND_DIE, private, tmp_path).communicate(timeout=300)[0] == b""
    wait_until(lambda: folder.processes(MAIN_CLASS))
    assert launcher.status(private).state == "starting"

    # The supervisor dies in mid-start. Two commands that then start together share one JVM.
    kill(*folder.processes(SUPERVISOR_MODULE))
    together = [command(START, private, tmp_path) for _ in range(2)]
    pids = {int(each.communicate(timeout=300)[0]) for each in together}
    [java] = folder.processes(MAIN_CLASS)
    assert pids == {java.pid}

    # The supervisor dies later. Its successor keeps the JVM.
    kill(*folder.processes(SUPERVISOR_MODULE))
    store.write("CREATE (:Kept)")
    assert folder.read_state().is_serving()
    assert folder.processes(MAIN_CLASS) == [java]

    # The JVM dies in mid-transaction, its password is lost, and its port is taken.
    port, squatters = folder.read_state().port, []

    def interrupted(transaction):
        transaction.run("CREATE (:Kept)").consume()
        if not squatters:
            kill(java)
            folder.password.unlink()
            squatters.append(socket.create_server(("127.0.0.1", port)))
        return transaction.run("MATCH (n:Kept) RETURN count(n)").single()[0]

    assert store.transact(interrupted) == 2
    squatters[0].close()
    assert folder.read_state().port != port

    # A JVM with no supervisor can still be stopped.
    kill(*folder.processes(SUPERVISOR_MODULE))
    assert launcher.stop(private).state == "stopped"
    assert folder.processes(MAIN_CLASS) == []


def test_an_idle_server_stops_and_comes_back(private):
    brief = private.model_copy(update={"neo4j_idle_minutes": 1 / 60})
    folder = ServerFolder.inside(private.home)
    attempts = []

    def slow(transaction):
        attempts.append(1)
        time.sleep(2.5)
        transaction.run("CREATE (:Kept)").consume()

    with ExitStack() as stores:
        with folder.lease():
            access = launcher.credentials(brief)
            named = Settings(neo4j_uri=access.uri, neo4j_password=access.password)
            attached = stores.enter_context(closing(Store(named)))
            attached.read("RETURN 1")

        # A transaction that outlasts the idle time keeps its server.
        stores.enter_context(closing(Store(brief))).transact(slow)
        assert len(attempts) == 1

        # A command that was killed in mid-query does not keep the server up.
        (folder.leases / f"{os.getpid()}_0.0_dead").touch()
        wait_until(lambda: launcher.status(brief).state == "stopped")

        # The port is kept, so a client that knows only the URI rides out the restart.
        launcher.launch(private)
        assert attached.read("MATCH (n:Kept) RETURN count(n)")[0][0] == 1


def test_a_stale_state_with_a_reused_pid_is_ignored(private):
    folder = ServerFolder.inside(private.home)
    folder.create()
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        earlier = ProcessId(bystander.pid, started=0.0)
        folder.publish(ServerState(earlier, 30, earlier, port=1))
        assert launcher.status(private).state == "stopped"
        launcher.stop(private)
        launcher.launch(private)
        assert folder.processes(SUPERVISOR_MODULE)
        assert launcher.stop(private).state == "stopped"
        assert bystander.poll() is None
        bystander.communicate(b"\n")


@pytest.mark.parametrize("content", [b"", b"\xff{", b"[]", b'{"java": 1}'])
def test_a_damaged_state_means_stopped(private, content):
    folder = ServerFolder.inside(private.home)
    folder.create()
    folder.state.write_bytes(content)
    assert launcher.status(private).state == "stopped"


def test_a_failed_start_gives_the_reason(private):
    with pytest.raises(TextkinError, match=r"could not start: Too small.*TEXTKIN_NEO4J_HEAP"):
        startup.start(private.model_copy(update={"neo4j_heap": "1m"}))


def test_an_unwritable_home_is_named(private):
    private.home.touch()
    with pytest.raises(TextkinError, match="TEXTKIN_HOME"):
        startup.start(private)


@posix_only
def test_the_server_is_private(settings):
    status, access = startup.start(settings), launcher.credentials(settings)
    password = access.password.get_secret_value()
    java = psutil.Process(status.pid)
    sockets = [each for each in java.net_connections() if each.status == psutil.CONN_LISTEN]
    assert [each.laddr.ip.removeprefix("::ffff:") for each in sockets] == ["127.0.0.1"]
    assert stat.S_IMODE(ServerFolder.inside(settings.home).password.stat().st_mode) == 0o600
    shown = [status.model_dump_json(), repr(access), status.log.read_text(), *java.cmdline()]
    assert password not in "".join(shown)
    reporting = "SHOW SETTINGS YIELD name, value WHERE name =~ '.*(telemetry|usage_report).*'"
    assert {record["value"] for record in connect(settings).read(reporting)} == {"false"}


@pytest.mark.parametrize(
    ("module", "spared"),
    [
        (SUPERVISOR_MODULE, {"neo4j", "numpy", "pydantic", "torch"}),
        (launcher.__name__, {"httpx", "neo4j", "numpy", "torch"}),
    ],
)
def test_heavy_imports_do_not_delay_a_start(module, spared):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not spared.intersection(loaded)
