"""These tests follow the managed server's life. Starts are slow, so most share a spare server."""

import json
import os
import shutil
import socket
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from tests.corpus import QUICK, made_up
from tests.team import Team, wait_until
from textkin import Jobs, Project
from textkin_graphstore import layout, startup
from textkin_graphstore.connection import Store, connect
from textkin_graphstore.server import launcher, supervisor
from textkin_graphstore.server.folder import ServerFolder, ServerState
from textkin_graphstore.server.transaction_log import find_flaws
from textkin_schema.errors import TextkinError
from textkin_schema.processes import ProcessId, is_alive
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
    """One test alone uses these settings, and no server of theirs ever gets as far as serving."""
    settings = Settings(home=tmp_path / "home")
    yield settings
    launcher.stop(settings)


@pytest.fixture(scope="module")
def spare(tmp_path_factory):
    """No other module uses this server, so a test may leave it running, stopped or orphaned."""
    settings = Settings(home=tmp_path_factory.mktemp("spare") / "Zoë's 数据 home")
    yield settings
    connect(settings).close()
    launcher.stop(settings)


@pytest.fixture
def folder(spare):
    """The spare server is running in this folder."""
    startup.start(spare)
    return ServerFolder.inside(spare.home)


@pytest.fixture
def renamed_supervisor():
    """A stand-in for a supervisor that another release started has only its home in common."""
    started = []

    def start(folder):
        folder.create()
        script = "print(flush=True); input()"
        arguments = [sys.executable, "-c", script, f"--home-dir={folder.path}"]
        started.append(
            process := psutil.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        )
        process.stdout.readline()
        record = {"supervisor": ProcessId.of(process), "idle_minutes": 30.0}
        (folder.path / "state.json").write_text(json.dumps(record | {"java": None, "port": None}))
        return process

    yield start
    for process in started:
        process.communicate(b"\n")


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
@pytest.mark.slow
def test_a_start_outlives_its_starter_and_its_supervisor(spare, tmp_path):
    launcher.stop(spare)
    folder = ServerFolder.inside(spare.home)
    for name in ("models.py", "schema.py"):
        (tmp_path / name).write_text("raise SystemExit('the wrong module')")

    # The first starter dies with its whole process group. Its pipe closes, and the start goes on.
    assert command(LAUNCH_AND_DIE, spare, tmp_path).communicate(timeout=300)[0] == b""
    wait_until(folder.jvms)
    assert launcher.status(spare).state == "starting"

    # The supervisor dies in mid-start. Two commands that then start together share one JVM.
    kill(*folder.supervisors())
    together = [command(START, spare, tmp_path) for _ in range(2)]
    pids = {int(each.communicate(timeout=300)[0]) for each in together}
    assert [java.pid for java in folder.jvms()] == list(pids)


@pytest.mark.slow
def test_a_dead_supervisors_successor_keeps_the_jvm(spare, folder):
    jvms = folder.jvms()
    kill(*folder.supervisors())
    connect(spare).write("CREATE (:Adopted)")
    assert folder.read_state().is_serving()
    assert folder.jvms() == jvms


@pytest.mark.slow
def test_a_transaction_outlives_the_jvm_its_password_and_its_port(spare, folder):
    store, port, squatters = connect(spare), folder.read_state().port, []
    store.write("CREATE (:Kept)")

    def interrupted(transaction):
        transaction.run("CREATE (:Kept)").consume()
        if not squatters:
            kill(*folder.jvms())
            folder.password.unlink()
            squatters.append(socket.create_server(("127.0.0.1", port)))
        return transaction.run("MATCH (n:Kept) RETURN count(n)").single()[0]

    assert store.transact(interrupted) == 2
    squatters[0].close()
    assert folder.read_state().port != port


@pytest.mark.slow
def test_an_idle_server_stops_and_comes_back(spare, folder):
    brief, attempts = spare.model_copy(update={"neo4j_idle_minutes": 1 / 120}), []

    def slow(transaction):
        attempts.append(1)
        time.sleep(1.5)
        transaction.run("CREATE (:Idle)").consume()

    access = launcher.credentials(spare)
    named = Settings(neo4j_uri=access.uri, neo4j_password=access.password)
    with closing(Store(named)) as attached, closing(Store(brief)) as impatient:
        attached.read("RETURN 1")
        # The next supervisor takes the JVM over, and has the brief idle time.
        kill(*folder.supervisors())

        # A transaction that outlasts the idle time keeps its server.
        impatient.transact(slow)
        assert len(attempts) == 1

        # A command that was killed in mid-query does not keep the server up.
        (folder.leases / f"{os.getpid()}_0.0_dead").touch()
        wait_until(lambda: launcher.status(brief).state == "stopped")

        # The port is kept, so a client that knows only the URI rides out the restart.
        startup.start(spare)
        assert attached.read("MATCH (n:Idle) RETURN count(n)")[0][0] == 1


@pytest.mark.slow
def test_a_workers_training_outlives_a_restart(spare, folder, require, tmp_path):
    require("redis-server")
    project, team = Project("restarted", settings=spare), Team(tmp_path, {})
    team.environment["TEXTKIN_HOME"] = str(spare.home)
    queued = Settings(home=spare.home, broker_url=team.url)
    try:
        team.start_redis()
        team.start_worker()
        project.ingest(made_up(30))
        job = Project(project.name, settings=queued).submit("train", **QUICK)
        wait_until(team.trainings)
        with team.frozen():
            assert launcher.stop(spare).state == "stopped"
            # A server that the worker started would be killed with the worker.
            launcher.launch(spare)
        assert Jobs(settings=queued).wait(job.id).model.number == 1
        assert len(project.status().models) == 1
    finally:
        team.close()


@pytest.mark.slow
def test_processes_that_start_together_can_all_set_up_the_store(spare, folder):
    store = connect(spare)
    for _ in range(3):
        store.write("MATCH (f:StoreFormat) DELETE f")
        for name, statement in layout.INDEXES.items():
            store.write(
                f"DROP {'CONSTRAINT' if 'UNIQUE' in statement else 'INDEX'} {name} IF EXISTS"
            )
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(layout.check_format, [store] * 4))
        assert layout.missing_indexes(store) == {}


@pytest.mark.parametrize(("number", "is_torn_end"), [(0, True), (3, False)])
def test_only_a_new_stores_only_log_may_be_empty(tmp_path, number, is_torn_end):
    (tmp_path / f"neostore.transaction.db.{number}").touch()
    assert [flaw.is_torn_end for flaw in find_flaws(tmp_path)] == [is_torn_end]


def write_and_crash(settings, folder, label, words):
    """Return the log. The client is thrown away, since it would wait for writes that are cut."""
    with closing(Store(settings)) as store:
        for word in words:
            query = f"CREATE (:{label} {{word: $word, long: $long}})"
            store.write(query, word=word, long=f"<{word}>" * 99)
    for process in [*folder.supervisors(), *folder.jvms()]:
        kill(process)
    (log,) = folder.path.glob("data/transactions/neo4j/neostore.transaction.db.*")
    return log


@pytest.mark.slow
def test_a_damaged_log_stops_the_start_and_a_torn_one_does_not(spare, folder, caplog):
    log = write_and_crash(spare, folder, "Logged", ["first", "second", "third", "last"])
    whole = log.read_bytes()
    second, last = (whole.index(f"<{word}>".encode()) for word in ("second", "last"))

    def torn_ends(content):
        log.write_bytes(content)
        return [flaw.is_torn_end for flaw in find_flaws(log.parent)]

    assert torn_ends(whole) == []
    for at in range(last, len(whole) - 1, 7):
        assert torn_ends(whole[:at]) == [True], at
    for at in [0, *range(second, last, 7)]:
        assert torn_ends(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]) == [False], at
    assert torn_ends(whole[:100]) == [False]

    log.write_bytes(damaged := whole[:second] + b"?" + whole[second + 1 :])
    with pytest.raises(TextkinError, match=rf"damaged: .*{log.name} .* db start --cut-log"):
        startup.start(spare)
    assert log.read_bytes() == damaged

    log.write_bytes(whole[:last])
    # A command that is slow to import finds its start over, and must still be told.
    launcher.launch(spare)
    wait_until(lambda: launcher.status(spare).state == "running")
    words = connect(spare).read("MATCH (n:Logged) RETURN n.word ORDER BY n.word")
    assert [word for (word,) in words] == ["first", "second", "third"]
    assert f"{log} is cut off" in caplog.text


@pytest.mark.slow
def test_a_damaged_log_is_cut_on_request(spare, folder, caplog):
    log = write_and_crash(spare, folder, "Cut", ["early", "damaged", "late"])
    log.write_bytes(log.read_bytes().replace(b"<damaged>", b"<dam?ged>", 1))
    # The checkpoints after a damaged one are still needed.
    content = (checkpoints := log.with_name("checkpoint.0")).read_bytes()
    checkpoints.write_bytes(content[:128] + b"?" * 232 + content[128:])
    assert startup.start(spare, cut_log=True).state == "running"
    assert [word for (word,) in connect(spare).read("MATCH (n:Cut) RETURN n.word")] == ["early"]
    assert f"{log} is cut off" in caplog.text
    assert find_flaws(log.parent) == []


@pytest.mark.slow
def test_a_jvm_with_no_supervisor_can_be_stopped(spare, folder):
    kill(*folder.supervisors())
    assert launcher.stop(spare).state == "stopped"
    assert folder.jvms() == []


@pytest.mark.slow
def test_a_supervisor_is_found_by_its_record_and_not_by_its_name(private, renamed_supervisor):
    folder = ServerFolder.inside(private.home)
    process = renamed_supervisor(folder)
    assert launcher.status(private).state == "starting"
    launcher.launch(private)
    assert not folder.log.exists(), "a second supervisor was started"
    assert launcher.stop(private).state == "stopped"
    assert not is_alive(process)


@pytest.mark.slow
def test_stopping_a_copy_of_a_home_spares_the_original(private, renamed_supervisor, tmp_path):
    process = renamed_supervisor(ServerFolder.inside(tmp_path / "original"))
    shutil.copytree(tmp_path / "original", private.home)
    assert launcher.stop(private).state == "stopped"
    assert is_alive(process)


@pytest.mark.slow
def test_a_stale_state_with_a_reused_pid_is_ignored(private):
    folder = ServerFolder.inside(private.home)
    folder.create()
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        earlier = ProcessId(bystander.pid, started=0.0)
        folder.publish(ServerState(earlier, 30, earlier, port=1))
        assert launcher.status(private).state == "stopped"
        launcher.stop(private)
        launcher.launch(private)
        assert launcher.status(private).state == "starting"
        assert launcher.stop(private).state == "stopped"
        assert bystander.poll() is None
        bystander.communicate(b"\n")


@pytest.mark.parametrize("content", [b"", b"\xff{", b"[]", b'{"java": 1}'])
def test_a_damaged_state_means_stopped(private, content):
    folder = ServerFolder.inside(private.home)
    folder.create()
    folder.state.write_bytes(content)
    assert launcher.status(private).state == "stopped"


@pytest.mark.slow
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
        (supervisor.__name__, {"neo4j", "numpy", "pydantic", "torch"}),
        (launcher.__name__, {"httpx", "neo4j", "numpy", "torch"}),
    ],
)
def test_heavy_imports_do_not_delay_a_start(module, spared):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not spared.intersection(loaded)
