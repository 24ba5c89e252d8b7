"""Commands and the supervisor find the managed server, and each other, through these files.

The supervisor imports this module, so it must stay light.
"""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import psutil

from textkin_schema.processes import ProcessId

MAIN_CLASS = "org.neo4j.server.CommunityEntryPoint"


class ServerState(NamedTuple):
    """The supervisor publishes this state. It has a port only while the server takes new work."""

    supervisor: ProcessId
    idle_minutes: float
    java: ProcessId | None = None
    port: int | None = None

    @property
    def uri(self) -> str:
        return f"bolt://127.0.0.1:{self.port}"

    def is_serving(self) -> bool:
        return bool(self.port and self.java and self.java.is_alive() and self.supervisor.is_alive())


@dataclass(frozen=True)
class ServerFolder:
    """This is Neo4j's home folder, with our own files beside its own."""

    path: Path

    @classmethod
    def inside(cls, home: Path) -> Self:
        # Processes are recognised by this path, so it must have one spelling.
        return cls((home / "neo4j").resolve())

    @property
    def log(self) -> Path:
        return self.path / "server.log"

    @property
    def lock(self) -> Path:
        return self.path / "supervisor.lock"

    @property
    def password(self) -> Path:
        return self.path / "password"

    @property
    def state(self) -> Path:
        return self.path / "state.json"

    @property
    def leases(self) -> Path:
        return self.path / "leases"

    @property
    def argument(self) -> str:
        """This argument marks the command lines of this folder's supervisor and JVM."""
        return f"--home-dir={self.path}"

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.leases.mkdir(exist_ok=True)

    def publish(self, state: ServerState) -> None:
        write_private(self.state, json.dumps(state._asdict()))

    def read_state(self) -> ServerState | None:
        try:
            saved = json.loads(self.state.read_bytes())
            java = saved["java"] and ProcessId(*saved["java"])
            supervisor = ProcessId(*saved["supervisor"])
            return ServerState(supervisor, saved["idle_minutes"], java, saved["port"])
        except (OSError, ValueError, TypeError, KeyError):
            return None

    def supervisors(self) -> list[psutil.Process]:
        """Find the recorded supervisor if it lives, whichever release of textkin started it."""
        state = self.read_state()
        # A home that was copied records the supervisor of the original, so the home must match.
        return self._marked([state.supervisor.pid] if state and state.supervisor.is_alive() else [])

    def jvms(self) -> list[psutil.Process]:
        """Find this folder's JVMs by their command lines, since one can outlive every record."""
        return self._marked(psutil.pids(), MAIN_CLASS)

    def _marked(self, pids: list[int], *arguments: str) -> list[psutil.Process]:
        found = []
        for pid in pids:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if {self.argument, *arguments} <= set(process.cmdline()):
                    found.append(process)
        return found

    @contextmanager
    def lease(self) -> Iterator[None]:
        """Keep the server from stopping for idleness, for as long as this process lives."""
        holder = ProcessId.current()
        lease = self.leases / f"{holder.pid}_{holder.started}_{uuid.uuid4().hex}"
        # On a full disk the data can still be read, and a start reports an unwritable folder.
        with suppress(OSError):
            if not self.leases.is_dir():
                self.create()
            lease.touch(exist_ok=False)
        try:
            yield
        finally:
            with suppress(OSError):
                lease.unlink()

    def last_use(self) -> int:
        """Return a number that changes whenever a lease is taken or returned."""
        return self.leases.stat().st_mtime_ns

    def is_leased(self) -> bool:
        """Return whether a living process holds a lease, and remove the leases of dead ones."""
        for lease in self.leases.glob("[0-9]*_*_*"):
            pid, started, _ = lease.name.split("_")
            if ProcessId(int(pid), float(started)).is_alive():
                return True
            lease.unlink(missing_ok=True)
        return False


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step with one that only its owner can read."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.new")
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    with os.fdopen(descriptor, "w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(descriptor)
    draft.replace(path)
