"""Values, put into words for people."""

from collections.abc import Mapping
from datetime import datetime

_COUNTED = 20


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def counted(counts: Mapping[str, int]) -> str:
    shown = ", ".join(f"{name} {count:,}" for name, count in list(counts.items())[:_COUNTED])
    return shown + (f", and {len(counts) - _COUNTED:,} more" if len(counts) > _COUNTED else "")
