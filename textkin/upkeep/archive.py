"""The backup file: a zip of numbered pages, sealed with a checksum. docs/backup.md describes it."""

import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Self

from pydantic import TypeAdapter, ValidationError

from textkin_graphstore import layout
from textkin_graphstore.upkeep import property_values
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.records.backup import Page
from textkin_schema.records.upkeep import BackupInfo

FORMAT_VERSION = 1

_MANIFEST = "manifest.json"
_SEAL = b"textkin backup sha256:"
_DIGEST_CHARS = 64
#: This is well above what a page of 8 MB takes, even if all of its text needs escapes.
_LARGEST_MEMBER = 128 << 20
_PAGE: TypeAdapter[Page] = TypeAdapter(Page)
_MALFORMED = (
    *(ValueError, KeyError, TypeError, RecursionError, EOFError, NotImplementedError),
    *(zipfile.BadZipFile, zlib.error),
)


class ArchiveWriter:
    """Adds pages, and then the manifest, to a backup that is being written."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._zip = archive
        self.pages = 0

    def add(self, page: Page) -> None:
        attachment = bytearray()
        spelt = [
            {name: property_values.spell(value, attachment) for name, value in one.items()}
            for one in page.properties
        ]
        text = page.model_copy(update={"properties": spelt}).model_dump_json()
        self._zip.writestr(_member(self.pages, "json"), text)
        if attachment:
            # An attachment holds vectors and weights, which would hardly shrink.
            self._zip.writestr(_member(self.pages, "bin"), attachment, zipfile.ZIP_STORED)
        self.pages += 1

    def describe(self, info: BackupInfo) -> None:
        self._zip.writestr(_MANIFEST, info.model_dump_json(indent=2))


@contextmanager
def writing(file: IO[bytes]) -> Iterator[ArchiveWriter]:
    """Write a backup into a new, empty file that has a name, and seal it at the end."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        # A zip's comment is the last thing in the file.
        archive.comment = _SEAL + bytes(_DIGEST_CHARS)
        yield ArchiveWriter(archive)
    file.flush()
    with Path(file.name).open("rb") as written:
        digest = _digest(written)
    file.seek(-_DIGEST_CHARS, os.SEEK_END)
    file.write(digest)


@dataclass(frozen=True)
class Archive:
    """A backup whose checksum is right. Members are asked for by number, and never unpacked."""

    path: Path
    checksum: str
    info: BackupInfo
    _zip: zipfile.ZipFile

    @classmethod
    def read(cls, path: Path, file: IO[bytes]) -> Self:
        """Check the file's seal and format, and read its manifest."""
        checksum = _checked_seal(path, file)
        with _checking(path):
            packed = zipfile.ZipFile(file)
            manifest = json.loads(_read(packed, _MANIFEST))
            if (
                manifest["format"] > FORMAT_VERSION
                or manifest["store_format"] > layout.format_version()
            ):
                raise TextkinError(
                    f"{path} was written by textkin {manifest['release']}, in a format that this "
                    "release cannot read. Upgrade textkin. Nothing was changed."
                )
            return cls(path, checksum, BackupInfo.model_validate(manifest), packed)

    def page(self, number: int) -> Page:
        with self.checking():
            page = _PAGE.validate_json(_read(self._zip, _member(number, "json")))
            attached = _member(number, "bin")
            attachment = _read(self._zip, attached) if attached in self._members else b""
            for one in page.properties:
                for name, spelt in one.items():
                    one[_checked_key(name)] = property_values.read(spelt, attachment)
            return page

    def checking(self) -> AbstractContextManager[None]:
        """Report a ValueError in the block as a fault of the file."""
        return _checking(self.path)

    @cached_property
    def _members(self) -> set[str]:
        return set(self._zip.namelist())


@contextmanager
def reading(path: Path) -> Iterator[Archive]:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Name one that `textkin backup` wrote.")
    with _opened(path) as file:
        try:
            archive = Archive.read(path, file)
        except OSError as error:
            raise _unreadable(path, error) from None
        yield archive


@contextmanager
def _checking(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unreadable(path, error) from None
    except InputError:
        raise
    except _MALFORMED as error:
        raise InputError(
            f"{path} is not a backup as textkin writes them: {_cause(error)}. "
            "Nothing was changed. Use another backup."
        ) from None


def _checked_seal(path: Path, file: IO[bytes]) -> str:
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - len(_SEAL) - _DIGEST_CHARS, 0))
    seal = file.read()
    if not seal.startswith(_SEAL):
        fault = "is not a textkin backup, or has been cut short"
    elif seal != _SEAL + _digest(file):
        fault = "is damaged: it does not match its checksum"
    else:
        return seal.removeprefix(_SEAL).decode()
    raise InputError(f"{path} {fault}. Nothing was changed. Use another copy.")


def _read(packed: zipfile.ZipFile, name: str) -> bytes:
    try:
        member = packed.getinfo(name)
    except KeyError:
        raise ValueError(f"it has no {name}") from None
    if member.file_size > _LARGEST_MEMBER:
        raise ValueError(f"{name} is too large")
    if member.flag_bits & 1 or member.compress_type > zipfile.ZIP_DEFLATED:
        raise ValueError(f"{name} is packed in another way")
    with packed.open(member) as content:
        return content.read(member.file_size)


def _opened(path: Path) -> IO[bytes]:
    try:
        return path.open("rb")
    except OSError as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot read {path}: {error.strerror or error}.")


def _member(number: int, ending: str) -> str:
    return f"pages/{number:06d}.{ending}"


def _checked_key(name: str) -> str:
    if not name or "\0" in name or len(name) > 1000:
        raise ValueError(f"{name!r:.60} is no name for a property")
    return name


def _digest(file: IO[bytes]) -> bytes:
    """Hash the whole file, apart from the digest's own place at its end."""
    left, digest = file.seek(0, os.SEEK_END) - _DIGEST_CHARS, hashlib.sha256()
    file.seek(0)
    while left > 0 and (piece := file.read(min(left, 1 << 20))):
        digest.update(piece)
        left -= len(piece)
    return digest.hexdigest().encode()


def _cause(error: Any) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"[:200]
    return str(error)[:200]
