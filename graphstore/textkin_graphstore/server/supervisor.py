"""The supervisor process runs the managed server's JVM, and stops it when nobody uses it.

The supervisor lives as long as the server does, so it imports no driver, numpy or pydantic.
"""

import argparse
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import filelock
import psutil

from textkin_graphstore.server.class_archive import ClassArchive
from textkin_graphstore.server.config import (
    java_command,
    java_environment,
    page_cache_size,
    prepare,
)
from textkin_graphstore.server.folder import ServerFolder, ServerState
from textkin_schema.processes import ProcessId, is_alive

STOP_SECONDS = 60
#: A server that nobody has used for this long is at rest.
REST_SECONDS = 20
STARTED = re.compile(rb"Bolt enabled on \S+:(\d+)\..* Started\.", re.DOTALL)


def end_processes(processes: list[psutil.Process], patience: float = STOP_SECONDS) -> None:
    """Ask processes to end, and kill those that outlast the patience. psutil spares reused pids."""
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                end(process)
        deadline = time.monotonic() + patience
        while any(map(is_alive, processes)) and time.monotonic() < deadline:
            time.sleep(0.05)


def supervise(folder: ServerFolder, options: argparse.Namespace) -> int:
    """Run the server until it is idle or dead, and return the exit status."""
    state = ServerState(ProcessId.current(), options.idle_minutes)
    archive = ClassArchive.of(options.cache, options.jars, folder)
    try:
        folder.publish(state)
        # A supervisor that was killed leaves its JVM behind, perhaps in mid-transaction.
        orphans = folder.jvms()
        if orphans and _announced_port(folder):
            java = orphans[0]
        else:
            end_processes(orphans)
            java = _start_java(folder, archive, options)
        state = state._replace(java=ProcessId.of(java))
        folder.publish(state)
        while (port := _announced_port(folder)) is None:
            if not is_alive(java):
                return 1
            time.sleep(0.05)
        _serve_until_idle(folder, archive, java, state._replace(port=port))
        return 0
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        with suppress(OSError):
            if folder.state.exists():
                folder.publish(state)
        end_processes(folder.jvms())
        folder.state.unlink(missing_ok=True)


def _start_java(
    folder: ServerFolder, archive: ClassArchive, options: argparse.Namespace
) -> psutil.Process:
    folder.log.write_bytes(b"")
    prepare(folder, page_cache_size(options.page_cache), options.config.split(), options.cut_log)
    java_options = [*archive.java_options(), *options.java_options.split()]
    # The JVM shares this process's output, which is the log.
    return psutil.Popen(
        java_command(folder, options.jars, options.heap, java_options),
        stdout=sys.stdout,
        stderr=subprocess.STDOUT,
        env=java_environment(),
    )


def _announced_port(folder: ServerFolder) -> int | None:
    started = STARTED.search(folder.log.read_bytes())
    return int(started[1]) if started else None


def _serve_until_idle(
    folder: ServerFolder, archive: ClassArchive, java: psutil.Process, state: ServerState
) -> None:
    idle_seconds = state.idle_minutes * 60
    last_use, used_at, rested = None, 0.0, False
    while is_alive(java) and folder.leases.is_dir():
        if folder.read_state() != state:
            folder.publish(state)
        if (use := folder.last_use()) != last_use:
            last_use, used_at, rested = use, time.monotonic(), False
        elif time.monotonic() > used_at + idle_seconds and not folder.is_leased():
            # Commands take a lease and then read the port. Doing the reverse here means that
            # either we see the lease or they see no port.
            folder.publish(state._replace(port=None))
            if not folder.is_leased():
                return
        elif time.monotonic() > used_at + REST_SECONDS and not (rested or folder.is_leased()):
            archive.make(wanted=lambda: is_alive(java))
            rested = True
        time.sleep(min(1.0, idle_seconds / 4))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home-dir", type=Path, required=True)
    parser.add_argument("--jars", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--heap", required=True)
    parser.add_argument("--java-options", required=True)
    parser.add_argument("--config", required=True)
    parser.add_argument("--page-cache", required=True)
    parser.add_argument("--idle-minutes", type=float, required=True)
    parser.add_argument("--cut-log", action="store_true")
    options = parser.parse_args()
    folder = ServerFolder(options.home_dir)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        with filelock.FileLock(folder.lock, timeout=0.5):
            return supervise(folder, options)
    except filelock.Timeout:
        return 0  # Another supervisor was first.


if __name__ == "__main__":
    sys.exit(main())
