"""Makes temporary files and folders, and clears those that a killed process has left.

Each is held under a lock that the system drops when its process ends.
"""

import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

_HELD = ".textkin-held"


@contextmanager
def scratch_file(folder: Path, mode: int) -> Iterator[Path]:
    """Give a hidden, empty file, which is deleted unless the block moves it away."""
    for left in folder.glob(".textkin-*.tmp"):
        _delete_if_free(left)
    with ExitStack() as stack:
        while True:
            path = folder / f".textkin-{secrets.token_hex(8)}.tmp"
            stack.callback(path.unlink, missing_ok=True)
            if _create_held(path, mode, stack):
                break
        yield path


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Give a private folder, by default among the system's temporary files."""
    prefix = ".textkin-" if parent else "textkin-"
    for left in (parent or Path(tempfile.gettempdir())).glob(f"{prefix}*"):
        if _delete_if_free(left / _HELD):
            shutil.rmtree(left, ignore_errors=True)
    with ExitStack() as stack:
        while True:
            folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            if _create_held(folder / _HELD, 0o600, stack):
                break
        if sys.platform == "win32":
            stack.enter_context((folder / _HELD).open("rb"))
        yield folder


def _create_held(path: Path, mode: int, stack: ExitStack) -> bool:
    """Create a file and lock it. False means that another process cleared it in between."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    if sys.platform == "win32":
        # There, a file can be neither deleted nor moved while it is open for its use.
        os.close(descriptor)
    else:
        stack.callback(os.close, descriptor)
        # Where the file system has no locks, nothing is cleared either.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
    return path.exists()


def _delete_if_free(path: Path) -> bool:
    with suppress(OSError), ExitStack() as stack:
        if sys.platform != "win32":
            descriptor = os.open(path, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        path.unlink()
        return True
    return False
