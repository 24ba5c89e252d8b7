"""Log records go to standard error, and a part's notices are also kept for its job."""

import logging
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collecting_notices() -> Iterator[deque[tuple[int, str]]]:
    """Collect the level and message of each notice that this thread logs during the block."""
    collector, library = _Collector(logging.INFO), logging.getLogger("textkin")
    library.addHandler(collector)
    try:
        yield collector.notices
    finally:
        library.removeHandler(collector)


class _Collector(logging.Handler):
    def __init__(self, level: int) -> None:
        super().__init__(level)
        self.notices: deque[tuple[int, str]] = deque()
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.notices.append((record.levelno, record.getMessage()))


def log_to_stderr() -> None:
    """Set up logging in a worker or a child process, since none inherits its parent's setup."""
    logging.basicConfig(format="%(asctime)s %(levelname)s [%(process)d] %(message)s")
    # On every small corpus gensim warns that topics may not converge, which no user can change.
    logging.getLogger("gensim").setLevel(logging.ERROR)
    # Notices are logged at this level, and reach the job's caller only if they are logged.
    logging.getLogger("textkin").setLevel(logging.INFO)
