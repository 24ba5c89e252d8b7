"""Starts, stops and describes the managed Neo4j server."""

import logging
import re
import subprocess
import sys
import time
from contextlib import suppress

import psutil
from pydantic import SecretStr

from textkin_graphstore.server.config import CUT_LOG, DAMAGED_LOG, DATABASE, USER, read_password
from textkin_graphstore.server.folder import ServerFolder, ServerState
from textkin_graphstore.server.supervisor import STOP_SECONDS, end_processes, supervise
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.progress import report_progress
from textkin_schema.records.server import Credentials, ServerStatus
from textkin_schema.settings import Settings

logger = logging.getLogger("textkin.graphstore")

# Recovery after a crash, on a busy machine, can take minutes.
START_SECONDS = 300
START_ATTEMPTS = 2

URI = re.compile(
    r"(?P<address>(bolt|neo4j)(\+s|\+ssc)?://([\w.-]+|\[[\da-f:.]+\])(:(?P<port>\d{1,5}))?)"
    r"/?(\?.*)?",
    re.IGNORECASE,
)

# This process started these supervisors, and keeps them so that they are reaped when they end.
_launched: dict[ServerFolder, psutil.Popen] = {}
# This process began a start in these folders, and has yet to pass on what that start cut off.
_starting: set[ServerFolder] = set()


def launch(settings: Settings, cut_log: bool = False) -> None:
    """Begin a start and return. This waits only for the download at first use.

    With `cut_log`, the start gives up whatever follows the damage in a transaction log.
    """
    folder = ServerFolder.inside(settings.home)
    if settings.neo4j_uri is None and not _supervisors(folder):
        _spawn_supervisor(folder, settings, cut_log)


def stop(settings: Settings) -> ServerStatus:
    """Stop the server if it is running, and wait until it has gone."""
    require_managed(settings, "stop")
    folder = ServerFolder.inside(settings.home)
    # A supervisor stops its own JVM. Any JVM that remains had lost its supervisor.
    orphans = folder.jvms()
    end_processes(_supervisors(folder), patience=STOP_SECONDS + 10)
    end_processes(orphans)
    return status(settings)


def status(settings: Settings) -> ServerStatus:
    """Describe the server without starting it, contacting it or putting off its idle stop."""
    if settings.neo4j_uri is not None:
        return ServerStatus(state="external", uri=public_address(settings.neo4j_uri))
    folder = ServerFolder.inside(settings.home)
    stopped = ServerStatus(state="stopped", folder=folder.path, log=folder.log)
    state = folder.read_state()
    if state and state.port and state.java and state.java.is_alive():
        with suppress(psutil.Error):
            running = {
                "state": "running",
                "uri": state.uri,
                "pid": state.java.pid,
                "memory_bytes": psutil.Process(state.java.pid).memory_info().rss,
                "idle_minutes": state.idle_minutes,
            }
            return stopped.model_copy(update=running)
    if _supervisors(folder) or folder.jvms():
        return stopped.model_copy(update={"state": "starting"})
    return stopped


def credentials(settings: Settings) -> Credentials:
    """Say how to connect. The managed server is started, since only then has it a port."""
    if settings.neo4j_uri is not None:
        public_address(settings.neo4j_uri)
        return Credentials(
            uri=settings.neo4j_uri.strip(),
            user=settings.neo4j_user,
            password=settings.neo4j_password,
            database=settings.neo4j_database,
        )
    folder = ServerFolder.inside(settings.home)
    state = folder.read_state()
    if state is None or not state.is_serving() or folder in _starting:
        state = _wait_until_serving(folder, settings)
    try:
        password = SecretStr(read_password(folder))
    except OSError as error:
        raise TextkinError(
            f"Cannot read the managed Neo4j's password from {folder.password}: {error.strerror}. "
            "Run `textkin db stop` and try again."
        ) from error
    return Credentials(uri=state.uri, user=USER, password=password, database=DATABASE)


def public_address(uri: str) -> str:
    """Check a user's URI, and return the part that is safe to show."""
    if "@" in uri:
        raise InputError(
            "TEXTKIN_NEO4J_URI must not hold a user name or a password. "
            "Put them in TEXTKIN_NEO4J_USER and TEXTKIN_NEO4J_PASSWORD."
        )
    parts = URI.fullmatch(uri.strip())
    if parts is None or int(parts["port"] or 0) > 65535:
        raise InputError(
            "TEXTKIN_NEO4J_URI is not a Bolt address. Write it as bolt://HOST:7687, "
            "or neo4j+s://HOST for a cluster with TLS. Unset it to use the managed server."
        )
    return parts["address"]


def require_managed(settings: Settings, verb: str) -> None:
    if settings.neo4j_uri is not None:
        raise InputError(
            f"TEXTKIN_NEO4J_URI names a server of your own, which textkin does not {verb}. "
            f"Unset it to {verb} the managed server."
        )


def _supervisors(folder: ServerFolder) -> list[psutil.Process]:
    """A supervisor that this process has just started may not have recorded itself yet."""
    ours = _launched.get(folder)
    running = [ours] if ours and ours.poll() is None else []
    return list({*running, *folder.supervisors()})


def _wait_until_serving(folder: ServerFolder, settings: Settings) -> ServerState:
    failures, supervisor, announced = 0, None, False
    deadline = time.monotonic() + START_SECONDS
    with folder.lease():
        while (state := folder.read_state()) is None or not state.is_serving():
            if time.monotonic() > deadline:
                raise TextkinError(
                    f"The managed Neo4j did not start within {START_SECONDS} seconds. "
                    f"See {folder.log}, then run `textkin db stop` and try again."
                )
            if not _supervisors(folder):
                failures += supervisor is not None and supervisor.poll() != 0
                if failures == START_ATTEMPTS:
                    raise _start_failure(folder)
                supervisor = _spawn_supervisor(folder, settings, archived=not failures)
                if not announced:
                    deadline = time.monotonic() + START_SECONDS  # The download does not count.
            if not announced:
                report_progress("Starting Neo4j")
                announced = True
            time.sleep(0.05)
    _starting.discard(folder)
    for line in _log_lines(folder):
        if line.startswith(CUT_LOG):
            logger.warning("%s", line)
    return state


def _spawn_supervisor(
    folder: ServerFolder, settings: Settings, cut_log: bool = False, archived: bool = True
) -> psutil.Popen:
    """A start that has failed is repeated without the class archive, in case that was the cause."""
    # httpx is slow to import, and most commands find the server running.
    from textkin_graphstore.server.jars import neo4j_jars

    command = [
        sys.executable,
        "-P",  # No module in the working folder can stand in for one of ours.
        "-m",
        supervise.__module__,
        folder.argument,
        f"--jars={neo4j_jars(settings)}",
        f"--cache={settings.cache}",
        f"--heap={settings.neo4j_heap}",
        f"--java-options={settings.neo4j_java_options}" + ("" if archived else " -Xshare:off"),
        f"--config={settings.neo4j_config}",
        f"--page-cache={settings.neo4j_page_cache}",
        f"--idle-minutes={settings.neo4j_idle_minutes}",
        *(["--cut-log"] if cut_log else []),
    ]
    # Ctrl-C and a closed terminal must not reach it, nor may it hold the caller's pipes open.
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    try:
        folder.create()
        with folder.log.open("ab") as log:
            _launched[folder] = supervisor = psutil.Popen(
                command,
                cwd=folder.path,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                creationflags=flags,
            )
    except OSError as error:
        raise TextkinError(
            f"Could not start the managed Neo4j in {folder.path}: {error.strerror or error}. "
            "Make room there, or set TEXTKIN_HOME to a folder that you can write to."
        ) from error
    _starting.add(folder)
    logger.debug("Starting Neo4j in %s", folder.path)
    return supervisor


def _log_lines(folder: ServerFolder) -> list[str]:
    try:
        return folder.log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
    except OSError:
        return []


def _start_failure(folder: ServerFolder) -> TextkinError:
    lines = _log_lines(folder)
    if lines and lines[-1].startswith(DAMAGED_LOG):
        return TextkinError(
            f"{lines[-1]} Finished writes may lie beyond that, so Neo4j was not started and "
            "nothing was cut. If you have backups, restore them into a new TEXTKIN_HOME. If not, "
            f"keep a copy of {folder.path} and run `textkin db start --cut-log`, which gives "
            "those writes up."
        )
    # Java gives the first fault as the last cause. The JVM and Python give it on the last line.
    causes = [line for line in lines if line.startswith(("Exception in", "Caused by"))]
    causes = causes or [line for line in lines if line[:1].strip()] or ["it left no message"]
    return TextkinError(
        f"The managed Neo4j could not start: {causes[-1][:300].rstrip('.')}. "
        "Check TEXTKIN_NEO4J_HEAP, TEXTKIN_NEO4J_PAGE_CACHE and the free disk space. "
        f"The whole log is {folder.log}."
    )
