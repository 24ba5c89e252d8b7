"""These errors are the expected ones. Each message gives the cause and the remedy."""


class TextkinError(Exception):
    """The work could not be done: a server is down, a download failed, a disk is full."""


class InputError(TextkinError, ValueError):
    """The fault is in the caller's file or arguments."""


class UnclearError(InputError):
    """It is unclear which source a file is. `ways` describes each `as_source` that would do."""

    def __init__(self, message: str, ways: dict[int | str, str] | None = None) -> None:
        super().__init__(message)
        self.ways = ways or {}


class BusyError(TextkinError):
    """Other work stands in the way, and the same call may succeed once that has ended."""


class StaleError(TextkinError):
    """The labels are no longer what the caller saw, so its write was refused."""
