"""Finds how much memory a training may use on this machine."""

from contextlib import suppress
from pathlib import Path

import psutil

from textkin_schema.settings import Settings

_SHARE_OF_MACHINE = 0.75
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def budget_bytes(settings: Settings) -> float:
    if settings.memory_gb:
        return settings.memory_gb * 1e9
    total = psutil.virtual_memory().total
    for limit in _CONTAINER_LIMITS:
        # The file is missing outside a container, and holds a word where there is no limit.
        with suppress(OSError, ValueError):
            total = min(total, int(Path(limit).read_text()))
    return _SHARE_OF_MACHINE * total
