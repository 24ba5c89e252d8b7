"""Tells a step that hangs from one that takes long."""

import time

from textkin_schema.progress import Waits

#: A thread that only sleeps and polls stays under this share of a core. Any real work is above it.
_IDLE_SHARE = 0.01


class Watchdog:
    """A step hangs if for a whole lease it neither computes, reports progress nor awaits a server.

    Only the heartbeat's thread calls `hangs`, so that its own use of the CPU can be left out.
    """

    def __init__(self, lease_seconds: float, beat_seconds: float) -> None:
        self._patience, self._beat_seconds = lease_seconds / beat_seconds, beat_seconds
        self.waits = Waits()
        self._reports = self._events = self._quiet_beats = 0
        self._computed = 0.0

    def note_progress(self) -> None:
        self._reports += 1

    def hangs(self) -> bool:
        """Count beats and not seconds, since a pause of the whole process is no hang."""
        computed = time.process_time() - time.thread_time()
        events = self._reports + self.waits.ended
        at_work = (
            computed - self._computed > _IDLE_SHARE * self._beat_seconds
            or events != self._events
            or self.waits.begun > self.waits.ended
        )
        self._computed, self._events = computed, events
        self._quiet_beats = 0 if at_work else self._quiet_beats + 1
        return self._quiet_beats >= self._patience
