import subprocess
import sys

import psutil
import pytest

from textkin_schema.processes import ProcessId


@pytest.mark.parametrize("boot_step", [0, 3600, -3600])
def test_setting_the_clock_changes_no_identity(monkeypatch, boot_step):
    """On macOS, psutil moves a creation time forward whichever way the clock went."""
    before, created, booted = ProcessId.current(), psutil.Process.create_time, psutil.boot_time()
    monkeypatch.setattr(psutil.Process, "create_time", lambda process: created(process) + 3600)
    monkeypatch.setattr(psutil, "boot_time", lambda: booted + boot_step)
    assert ProcessId.current() == before
    assert before.is_alive()


@pytest.mark.slow
def test_an_identity_ends_with_its_process_and_does_not_pass_to_its_pid():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child:
        identity = ProcessId.of(psutil.Process(child.pid))
        assert identity.is_alive()
        assert identity.started > ProcessId.current().started
        assert not identity._replace(started=identity.started - 1).is_alive()
        child.communicate(b"\n")
    assert not identity.is_alive()
