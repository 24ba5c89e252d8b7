"""Puts a file in place only when it is complete, and never over a person's work."""

import hashlib
import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from textkin_schema.errors import InputError, TextkinError
from textkin_schema.scratch import scratch_file

logger = logging.getLogger(__name__)


def require_writable(path: Path, *, force: bool, inputs: Sequence[Path], ledger: Path) -> None:
    try:
        target = Path(os.path.realpath(path))
        if target.is_dir():
            raise InputError(f"{path} is a folder. Give --out the name of a file.")
        if not target.parent.is_dir():
            raise InputError(
                f"The folder {target.parent} does not exist. Create it, or choose another --out."
            )
        if not os.access(target.parent, os.W_OK | os.X_OK):
            raise InputError(f"The folder {target.parent} is not writable. Choose another --out.")
        if target.exists():
            _require_replaceable(path, force=force, inputs=inputs, ledger=ledger)
    except OSError as error:
        raise InputError(f"Cannot use {path}: {error.strerror}. Choose another --out.") from None


def _require_replaceable(path: Path, *, force: bool, inputs: Sequence[Path], ledger: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path} is not an ordinary file. To write to a pipe, use --out -.")
    if force:
        return
    remedy = "Choose another --out, or replace it with --force."
    if any(Path(source).exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is also an input. {remedy}")
    entry = ledger_entry(path, ledger)
    if not entry.is_file() or entry.read_bytes() != _digest(path):
        raise InputError(f"{path} exists, and is not textkin's own unedited output. {remedy}")


@contextmanager
def replacing(
    path: Path, *, force: bool, ledger: Path, private: bool = False
) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` if the block ends well.

    Only its owner can ever read a `private` file. Any other keeps the mode of the one it replaces.
    """
    require_writable(path, force=force, inputs=(), ledger=ledger)
    target = Path(os.path.realpath(path))  # Write through a link, not over it.
    with scratch_file(target.parent, 0o600 if private or target.exists() else 0o666) as draft:
        with draft.open("wb") as file:
            if target.exists() and not private:
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        digest = _digest(draft)
        # The person may have saved a file under this name while we worked.
        require_writable(path, force=force, inputs=(), ledger=ledger)
        draft.replace(target)
    _record(target, digest, ledger)


def cannot_write(name: object, error: OSError) -> TextkinError:
    return TextkinError(
        f"Cannot write {name}: {error.strerror or error}. "
        "Check that the disk has room and that no other program has the file open."
    )


def _record(path: Path, digest: bytes, ledger: Path) -> None:
    try:
        ledger.mkdir(parents=True, exist_ok=True)
        ledger_entry(path, ledger).write_bytes(digest)
    except OSError as error:
        logger.warning(
            "Cannot note %s in %s (%s), so replacing it will need --force.",
            path,
            ledger,
            error.strerror,
        )


def ledger_entry(path: Path, ledger: Path) -> Path:
    # Entries go by path, so that a copy which a person has put aside is theirs.
    return ledger / hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()
