"""Pins an encoder to one revision, finds its folder, and packs a local encoder for the store."""

import hashlib
import json
import re
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from textkin_models.encoder.folder import NEEDED_FILE, needed_files
from textkin_models.encoder.hub import cached_snapshot, download
from textkin_models.encoder.prefix import prefix_for
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.scratch import scratch_folder

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


def resolve(name: str, offline: bool = False) -> EncoderRef:
    """Pin a folder or a Hugging Face name. Only a name that is not cached uses the network."""
    if folder := _as_folder(name):
        digests = {file: _digest_file(path) for file, path in needed_files(folder).items()}
        path = str(folder.resolve())
        prefix = prefix_for(path, Path(path))
        return EncoderRef(name=path, revision=_combine(digests), local=True, prefix=prefix)
    if not _HUB_NAME.fullmatch(name):
        raise InputError(
            f"There is no encoder folder at {name!r}. Give a folder that holds a saved "
            "sentence-transformers model, or a Hugging Face name such as all-MiniLM-L6-v2."
        )
    candidates = [name] if "/" in name else [f"sentence-transformers/{name}", name]
    for find in [cached_snapshot] if offline else [cached_snapshot, download]:
        for repository in candidates:
            if snapshot := find(repository, "main"):
                prefix = prefix_for(repository, snapshot)
                return EncoderRef(
                    name=repository, revision=snapshot.name, local=False, prefix=prefix
                )
    raise InputError(
        f"The encoder {name!r} is neither a folder nor a model that Hugging Face lets you read. "
        "Check the spelling, or set HF_TOKEN if it is private or gated."
    )


def locate(ref: EncoderRef, cache: Path) -> Path | None:
    """Return the folder to load, downloading if need be, or None if it needs `unpack` first."""
    if ref.local:
        folder = _unpacked_folder(ref, cache)
        return folder if folder.is_dir() else None
    snapshot = cached_snapshot(ref.name, ref.revision) or download(ref.name, ref.revision)
    if snapshot is None:
        raise TextkinError(
            f"Hugging Face no longer gives revision {ref.revision} of the encoder {ref.name}. "
            "Set HF_TOKEN if it is private or gated, or train again with another encoder."
        )
    return snapshot


def pack(name: str) -> dict[str, bytes]:
    """Read the files that make up a local encoder, by their relative names."""
    return {file: path.read_bytes() for file, path in needed_files(Path(name).expanduser()).items()}


def unpack(ref: EncoderRef, files: Mapping[str, bytes], cache: Path) -> Path:
    """Write packed files to where `locate` looks, all or none, and return that folder."""
    if unsafe := [file for file in files if not NEEDED_FILE.fullmatch(file)]:
        raise TextkinError(
            f"The stored encoder {ref.name} has a file named {unsafe[0]!r}, which no encoder "
            "should have. Train again from a folder that you trust."
        )
    digests = {file: hashlib.sha256(content).hexdigest() for file, content in files.items()}
    if _combine(digests) != ref.revision:
        raise TextkinError(
            f"The stored files of the encoder {ref.name} do not match their checksum. They are "
            "damaged, or the folder changed while it was read. Train again."
        )
    folder = _unpacked_folder(ref, cache)

    def write(draft: Path) -> None:
        for file, content in files.items():
            (draft / file).parent.mkdir(parents=True, exist_ok=True)
            (draft / file).write_bytes(content)

    return fill_folder(folder, write, "the encoder")


def fill_folder(folder: Path, write: Callable[[Path], None], what: str) -> Path:
    """Have `write` fill a draft, which becomes this folder of the cache once it is whole."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(folder.parent) as scratch:
            (draft := scratch / "encoder").mkdir()
            write(draft)
            draft.rename(folder)
    except OSError as error:
        # If the folder is there, another process has written the same files.
        if not folder.is_dir():
            raise TextkinError(
                f"Cannot write {what} to {folder.parent}: {error.strerror}. "
                "Set TEXTKIN_CACHE to a writable folder with room for it."
            ) from error
    return folder


def forget(ref: EncoderRef, cache: Path) -> None:
    """Delete the folder that `unpack` wrote, and what was converted from it."""
    for folder in (_unpacked_folder(ref, cache), conversions_folder(ref, cache)):
        shutil.rmtree(folder, ignore_errors=True)


def conversions_folder(ref: EncoderRef, cache: Path) -> Path:
    return cache / "onnx" / ref.revision


def _as_folder(name: str) -> Path | None:
    try:
        folder = Path(name).expanduser()
        return folder if name and folder.is_dir() else None
    except (OSError, RuntimeError):
        return None


def _digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _combine(digests: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(sorted(digests.items())).encode()).hexdigest()


def _unpacked_folder(ref: EncoderRef, cache: Path) -> Path:
    return cache / "encoders" / ref.revision
