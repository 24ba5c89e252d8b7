"""Identifies a process whatever happens to its pid or the clock, and finds the memory it may use.

The managed server's supervisor imports this module, so it must stay light.
"""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

import psutil

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class ProcessId(NamedTuple):
    """A process is identified by its pid and its start time, since pids are reused."""

    pid: int
    started: float

    @classmethod
    def of(cls, process: psutil.Process) -> Self:
        # `create_time` moves when the clock is set, on Linux and macOS. The kernel's own figure
        # does not. psutil compares processes by it, but gives it no public name.
        _, started = process._ident  # type: ignore[attr-defined]
        return cls(process.pid, round(started or 0.0, 2))

    @classmethod
    def current(cls) -> Self:
        return cls.of(psutil.Process())

    def is_alive(self) -> bool:
        try:
            process = psutil.Process(self.pid)
            return self == self.of(process) and not _has_exited(process)
        except psutil.Error:
            return False


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and not _has_exited(process)
    except psutil.Error:
        return False


def _has_exited(process: psutil.Process) -> bool:
    # A dying JVM shows as a zombie while its other threads still hold the store's lock.
    is_zombie = process.status() == psutil.STATUS_ZOMBIE
    return is_zombie and not (psutil.LINUX and process.num_threads() > 1)


def machine_memory() -> int:
    """Return the bytes that this machine has, or its container if that has fewer."""
    total = psutil.virtual_memory().total
    for limit in _CONTAINER_LIMITS:
        # The file is missing outside a container, and holds a word where there is no limit.
        with suppress(OSError, ValueError):
            total = min(total, int(Path(limit).read_text()))
    return total
