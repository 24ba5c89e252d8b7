"""These tests are of the child process that runs a worker's trainings and a server's jobs."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.team import wait_until
from textkin import InputError, TextkinError
from textkin_schema.processes import is_alive
from textkin_schema.settings import load_settings
from textkin_workers.runner.child import ChildProcess, ProcessEnded

pytestmark = pytest.mark.slow

# The script has no guard, so a child that imported it would start a child of its own.
PARENT = """
import os, signal, sys, time
from textkin_workers.runner.child import ChildProcess

signal.signal(signal.SIGINT, signal.default_int_handler)
child = ChildProcess(idle_seconds=600)
first = child.call(os.getpid)
try:
    os.killpg(0, signal.SIGINT)
    time.sleep(600)
except KeyboardInterrupt:
    print(first, child.call(os.getpid), flush=True)
child.call(exec, "import pathlib, time; pathlib.Path('busy').touch(); time.sleep(600)")
"""


@pytest.fixture
def child():
    child = ChildProcess(idle_seconds=600)
    yield child
    child.stop()


def test_results_and_faults_come_back_from_one_process(child, monkeypatch):
    monkeypatch.setenv("TEXTKIN_DEVICE", "abacus")
    pid = child.call(os.getpid)
    assert child.call(print, "this is not a reply", flush=True) is None
    with pytest.raises(InputError, match="TEXTKIN_DEVICE"):
        child.call(load_settings)
    with pytest.raises(TextkinError, match=r"^ZeroDivisionError: "):
        child.call(divmod, 1, 0)
    assert child.call(os.getpid) == pid != os.getpid()


def test_libraries_find_no_pipe_on_standard_input(child):
    """On Windows, numpy hangs as it loads if a thread is reading a pipe there."""
    assert os.path.samestat(child.call(os.fstat, 0), Path(os.devnull).stat())


def test_a_process_that_ends_in_a_call_is_reported_and_replaced(child):
    with pytest.raises(ProcessEnded) as raised:
        child.call(sys.exit, 3)
    assert raised.value.status == 3
    assert child.call(abs, -1) == 1


def test_a_stop_ends_a_call_at_once(child, tmp_path):
    busy = tmp_path / "busy"
    work = f"import pathlib, time; pathlib.Path({str(busy)!r}).touch(); time.sleep(600)"
    with ThreadPoolExecutor() as pool:
        call = pool.submit(child.call, exec, work)
        wait_until(busy.exists)
        child.stop()
        assert isinstance(call.exception(), ProcessEnded)


def test_only_a_process_that_holds_too_much_memory_is_stopped(child):
    process = psutil.Process(child.call(os.getpid))
    child.stop_if_above(10e9)
    assert is_alive(process)
    child.stop_if_above(1e6)
    assert not is_alive(process)


def test_an_idle_process_ends_but_a_busy_one_does_not():
    child = ChildProcess(idle_seconds=0.3)
    child.call(os.getpid)
    child.call(time.sleep, 0.6)
    pid = child.call(os.getpid)
    wait_until(lambda: not psutil.pid_exists(pid))


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
def test_a_child_ignores_ctrl_c_and_the_users_modules_and_dies_with_its_parent(tmp_path):
    (tmp_path / "scripts").mkdir()
    (script := tmp_path / "scripts" / "main.py").write_text(PARENT)
    (tmp_path / "queue.py").write_text("raise SystemExit('the wrong module')")
    with subprocess.Popen(
        [sys.executable, script], cwd=tmp_path, stdout=subprocess.PIPE, start_new_session=True
    ) as parent:
        try:
            before, after = map(int, parent.stdout.readline().split())
            assert before == after
            process = psutil.Process(after)
            wait_until((tmp_path / "busy").exists)
        finally:
            parent.send_signal(signal.SIGKILL)
    wait_until(lambda: not is_alive(process))
