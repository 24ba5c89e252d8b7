"""Finds how much memory a training may use on this machine."""

from textkin_schema.processes import machine_memory
from textkin_schema.settings import Settings

_SHARE_OF_MACHINE = 0.75


def budget_bytes(settings: Settings) -> float:
    if settings.memory_gb:
        return settings.memory_gb * 1e9
    return _SHARE_OF_MACHINE * machine_memory()
