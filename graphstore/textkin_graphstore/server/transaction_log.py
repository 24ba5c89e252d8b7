"""Tells a transaction log whose end was torn from one that is damaged before its end.

Neo4j treats the two alike: it refuses both, or cuts both at the first byte that it cannot read.
The layout here is that of the pinned release. The supervisor imports this module.
"""

import re
import struct
from pathlib import Path
from typing import NamedTuple

import google_crc32c

_HEADER_BYTES = 128
_HEADER_FORMAT = 9 << 56
_CHECKPOINT_BYTES = 232
# A transaction ends with a mark, its number, its time, and the CRC-32C of all its bytes so far.
_COMMIT = re.compile(rb"\x14\x05(?=.{6}\0\0.{6}\0\0.{4})", re.DOTALL)
_COMMIT_BYTES = 22
# Other bytes can look like a commit, but hardly like one of the years from 2020 to 2100.
_LIKELY_MILLISECONDS = range(1_577_836_800_000, 4_102_444_800_000)

# A place in the log is a file's number and an offset.
_Place = tuple[int, int]


class Flaw(NamedTuple):
    """A flaw is the first place from which a log cannot be read."""

    file: Path
    offset: int
    #: A torn end has no finished write after it, so nothing is lost if it is cut off.
    is_torn_end: bool


def find_flaws(logs: Path) -> list[Flaw]:
    """Check all that a start would read in one database's folder of logs."""
    files = _numbered(logs, "neostore.transaction.db")
    flaws, start = _last_checkpoint(_numbered(logs, "checkpoint"))
    if start is None and not files:
        return flaws
    # What came before the last checkpoint is in the store's own files, and is not read again.
    first, offset = start or (min(files), _HEADER_BYTES)
    last = max([first, *files])
    for number in range(first, last + 1):
        file = files.get(number, logs / f"neostore.transaction.db.{number}")
        content = file.read_bytes() if number in files else b""
        if not _has_header(content, number) or len(content) < offset:
            # A crash can come before a new file has its header, even in a store's first start.
            is_new = number == last and (number > first or (start is None and number == 0))
            return [*flaws, Flaw(file, 0, is_new and not content[_HEADER_BYTES:].strip(b"\0"))]
        if (end := _end_of_whole_transactions(content, offset)) < len(content):
            is_torn_end = number == last and not _has_commit(content, end)
            return [*flaws, Flaw(file, end, is_torn_end)]
        offset = _HEADER_BYTES
    return flaws


def drop_damaged_checkpoints(file: Path) -> None:
    """Keep a file's whole checkpoints. Neo4j would cut off those after a damaged one too."""
    content = file.read_bytes()
    starts = range(_HEADER_BYTES, len(content), _CHECKPOINT_BYTES)
    whole = filter(_is_whole, (content[at : at + _CHECKPOINT_BYTES] for at in starts))
    file.write_bytes(content[:_HEADER_BYTES] + b"".join(whole))


def _last_checkpoint(files: dict[int, Path]) -> tuple[list[Flaw], _Place | None]:
    """Look back from the newest file, as Neo4j does, which neither reads nor mends earlier ones."""
    flaws = []
    for number, file in sorted(files.items(), reverse=True):
        flaw, start = _read_checkpoints(file, number, is_last=number == max(files))
        flaws += [flaw] if flaw else []
        if start:
            return flaws, start
    return flaws, None


def _read_checkpoints(file: Path, number: int, is_last: bool) -> tuple[Flaw | None, _Place | None]:
    """Return the first flaw, and the place that the last checkpoint before it names."""
    content, start = file.read_bytes(), None
    if not _has_header(content, number):
        return Flaw(file, 0, is_last and len(content) <= _HEADER_BYTES), None
    for offset in range(_HEADER_BYTES, len(content), _CHECKPOINT_BYTES):
        entry = content[offset : offset + _CHECKPOINT_BYTES]
        if not _is_whole(entry):
            is_short = len(content[offset:].rstrip(b"\0")) < _CHECKPOINT_BYTES
            return Flaw(file, offset, is_last and is_short), start
        start = struct.unpack_from("<QQ", entry, 2)
    return None, start


def _is_whole(entry: bytes) -> bool:
    return len(entry) == _CHECKPOINT_BYTES and google_crc32c.value(entry[:-4]) == _checksum(entry)


def _end_of_whole_transactions(content: bytes, offset: int) -> int:
    summed, checksum = offset, 0
    for commit in _COMMIT.finditer(content, offset):
        end = commit.start() + _COMMIT_BYTES
        if commit.start() >= offset:
            checksum, summed = google_crc32c.extend(checksum, content[summed : end - 4]), end - 4
            if checksum == _checksum(content[summed:end]):
                offset, summed, checksum = end, end, 0
    return offset


def _has_commit(content: bytes, offset: int) -> bool:
    return any(
        struct.unpack_from("<Q", content, commit.end() + 8)[0] in _LIKELY_MILLISECONDS
        for commit in _COMMIT.finditer(content, offset)
    )


def _has_header(content: bytes, number: int) -> bool:
    return len(content) >= _HEADER_BYTES and content[:8] == (_HEADER_FORMAT + number).to_bytes(8)


def _checksum(entry: bytes) -> int:
    return int.from_bytes(entry[-4:], "little")


def _numbered(logs: Path, stem: str) -> dict[int, Path]:
    named = ((file.suffix[1:], file) for file in logs.glob(f"{stem}.*") if file.stem == stem)
    return {int(number): file for number, file in named if number.isdecimal()}
