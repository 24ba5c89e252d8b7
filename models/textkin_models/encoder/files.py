"""Find an encoder's files, in a folder or on Hugging Face, and pin them to one revision."""

import hashlib
import json
import logging
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm  # type: ignore[import-untyped]

from textkin_schema.errors import InputError, TextkinError
from textkin_schema.progress import report_progress
from textkin_schema.records.encoder import EncoderRef

logger = logging.getLogger("textkin.models")

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_HUB_TIMEOUT_SECONDS = 10
_REFUSED = (401, 403, 404)
_MODULES = "modules.json"
# Only these are downloaded, digested or stored: no code, no pickles, no copies for other runtimes,
# and no data that lies beside a model. Nor can such a path leave its folder, on any system.
_NEEDED_FILE = re.compile(
    r"""
    (?: (?!onnx/|openvino/|coreml/|checkpoint-) \w[\w.-]* / )*
    (?: model (?:-\d+-of-\d+)? \.safetensors (?:\.index\.json)?
      | [\w.-]* (?:config|token) [\w.-]* \.json
      | [\w.-]+ \.(?:model|spm|codes|tiktoken|jinja)
      | modules\.json | merges\.txt | \w*vocab\.(?:txt|json) )
    """,
    re.ASCII | re.VERBOSE,
)
_TOKENIZER_FILES = ("tokenizer.json", "vocab.*", "*.model", "*.spm", "*.tiktoken")
_PICKLED_WEIGHTS = (".bin", ".pt", ".pth", ".ckpt", ".pkl")
_CONVERT_WEIGHTS = (
    "its weights are only in pickled files, which can run code when they are loaded. If you trust "
    "it, convert it with SentenceTransformer(NAME).save(FOLDER) and use that folder"
)


def resolve(name: str) -> EncoderRef:
    """Pin a folder or a Hugging Face name. Only a name that is not cached uses the network."""
    if folder := _as_folder(name):
        digests = {file: _digest_file(path) for file, path in _needed_files(folder).items()}
        return EncoderRef(name=str(folder.resolve()), revision=_combine(digests), local=True)
    if not _HUB_NAME.fullmatch(name):
        raise InputError(
            f"There is no encoder folder at {name!r}. Give a folder that holds a saved "
            "sentence-transformers model, or a Hugging Face name such as all-MiniLM-L6-v2."
        )
    candidates = [name] if "/" in name else [f"sentence-transformers/{name}", name]
    for find in (cached_snapshot, _download):
        for repository in candidates:
            if snapshot := find(repository, "main"):
                return EncoderRef(name=repository, revision=snapshot.name, local=False)
    raise InputError(
        f"The encoder {name!r} is neither a folder nor a model that Hugging Face lets you read. "
        "Check the spelling, or set HF_TOKEN if it is private or gated."
    )


def locate(ref: EncoderRef, cache: Path) -> Path | None:
    """Give the folder to load, downloading if need be. None means: `unpack` it first."""
    if ref.local:
        folder = _unpacked_folder(ref, cache)
        return folder if folder.is_dir() else None
    snapshot = cached_snapshot(ref.name, ref.revision) or _download(ref.name, ref.revision)
    if snapshot is None:
        raise TextkinError(
            f"Hugging Face no longer gives revision {ref.revision} of the encoder {ref.name}. "
            "Set HF_TOKEN if it is private or gated, or train again with another encoder."
        )
    return snapshot


def pack(name: str) -> dict[str, bytes]:
    """Read the files that make up a local encoder, by their relative names."""
    return {
        file: path.read_bytes() for file, path in _needed_files(Path(name).expanduser()).items()
    }


def unpack(ref: EncoderRef, files: Mapping[str, bytes], cache: Path) -> Path:
    """Write packed files to where `locate` looks, all or none, and give that folder."""
    if unsafe := [file for file in files if not _NEEDED_FILE.fullmatch(file)]:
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
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=folder.parent) as scratch:
            draft = Path(scratch, "encoder")
            for file, content in files.items():
                (draft / file).parent.mkdir(parents=True, exist_ok=True)
                (draft / file).write_bytes(content)
            draft.rename(folder)
    except OSError as error:
        # If it is there, another process has unpacked the same bytes.
        if not folder.is_dir():
            raise TextkinError(
                f"Cannot write the encoder to {folder.parent}: {error.strerror}. "
                "Set TEXTKIN_CACHE to a writable folder with room for it."
            ) from error
    return folder


def forget(ref: EncoderRef, cache: Path) -> None:
    """Undo `unpack`."""
    shutil.rmtree(_unpacked_folder(ref, cache), ignore_errors=True)


def check_folder(folder: Path) -> None:
    """Refuse a folder that is incomplete, or that would unpickle or run its own code."""
    if fault := _fault_in(folder):
        raise InputError(f"The encoder in {folder} cannot be used: {fault}.")


@contextmanager
def silenced(*libraries: str) -> Iterator[None]:
    """Mute libraries that log to standard error unasked. Import them first: that sets a level."""
    levels = {log: log.level for log in map(logging.getLogger, libraries)}
    for log in levels:
        log.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)


def _as_folder(name: str) -> Path | None:
    try:
        folder = Path(name).expanduser()
        return folder if name and folder.is_dir() else None
    except (OSError, RuntimeError):
        return None


def _fault_in(folder: Path) -> str | None:
    if not (folder / _MODULES).is_file():
        return _fault_in_module(folder, "Transformer")
    try:
        for module in json.loads((folder / _MODULES).read_bytes()):
            library, *_, kind = module["type"].split(".")
            if library != "sentence_transformers":
                return f"it needs code of its own ({module['type']}). Choose another encoder"
            if fault := _fault_in_module(folder / module["path"], kind):
                return fault
    except (ValueError, LookupError, TypeError, AttributeError):
        return f"its {_MODULES} is damaged. Save or download the model again"
    return None


def _fault_in_module(folder: Path, kind: str) -> str | None:
    def has(*patterns: str) -> bool:
        return any(path.is_file() for pattern in patterns for path in folder.glob(pattern))

    if kind in ("Router", "Asym"):
        return "it encodes queries and documents differently. Choose an encoder with one route"
    has_weights = has("model.safetensors", "model.safetensors.index.json")
    if not has_weights and has("pytorch_model*.bin"):
        return _CONVERT_WEIGHTS
    present = {
        "config.json": kind in ("Normalize", "StaticEmbedding") or has("*config.json"),
        "model.safetensors": has_weights or kind not in ("Transformer", "StaticEmbedding", "Dense"),
        "tokenizer.json": kind not in ("Transformer", "StaticEmbedding") or has(*_TOKENIZER_FILES),
    }
    for file, is_present in present.items():
        if not is_present:
            return f"{folder / file} is missing. Give a folder made by SentenceTransformer.save"
    return _fault_in_shards(folder / "model.safetensors.index.json")


def _fault_in_shards(index: Path) -> str | None:
    if not index.is_file():
        return None
    try:
        shards = {index.parent / s for s in json.loads(index.read_bytes())["weight_map"].values()}
    except (ValueError, LookupError, TypeError, AttributeError):
        return f"{index} is damaged. Save or download the model again"
    if any(shard.suffix != ".safetensors" for shard in shards):
        return _CONVERT_WEIGHTS
    if not all(shard.is_file() for shard in shards):
        return f"a file that {index} lists is missing. Save or download the model again"
    return None


def _needed_files(folder: Path) -> dict[str, Path]:
    check_folder(folder)
    paths = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    return {f: path for f, path in paths.items() if _NEEDED_FILE.fullmatch(f) and path.is_file()}


def _digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _combine(digests: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(sorted(digests.items())).encode()).hexdigest()


def _unpacked_folder(ref: EncoderRef, cache: Path) -> Path:
    return cache / "encoders" / ref.revision


def cached_snapshot(repository: str, revision: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        modules = try_to_load_from_cache(repository, _MODULES, revision=revision)
    except HFValidationError:
        return None
    # Another program may have fetched the transformer without its pooling. So the list of modules
    # must be cached, or else recorded as absent from the repository.
    if modules is None:
        return None
    if not isinstance(modules, str):
        modules = try_to_load_from_cache(repository, "config.json", revision=revision)
    if not isinstance(modules, str) or _fault_in(Path(modules).parent):
        return None
    return Path(modules).parent


def _download(repository: str, revision: str) -> Path | None:
    """Fetch into Hugging Face's cache. None means that there is no such model for this user."""
    from huggingface_hub import errors, hf_hub_download, model_info

    try:
        with silenced("huggingface_hub"):
            # This fails at once with no network, where a download would try again and again.
            model = model_info(repository, revision=revision, timeout=_HUB_TIMEOUT_SECONDS)
            files = _files_to_download(repository, [s.rfilename for s in model.siblings or []])
            logger.info(
                "Downloading the encoder %s from Hugging Face. This is done once.", repository
            )
            for file in files:
                path = hf_hub_download(repository, file, revision=model.sha, tqdm_class=_Progress)
            # Last, and by the revision's name: this marks the snapshot as whole and as "main".
            with suppress(errors.RemoteEntryNotFoundError):
                hf_hub_download(repository, _MODULES, revision=revision, tqdm_class=_Progress)
    except InputError:
        raise
    except errors.HFValidationError:
        return None
    # The HTTP library under huggingface_hub, and so its errors, differ between releases.
    except Exception as error:
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code in _REFUSED:
            return None
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise TextkinError(
            f"The encoder {repository} is not on this machine, and downloading it from Hugging "
            f"Face failed ({cause}). Connect to the network for this first use, set HF_ENDPOINT "
            "to a mirror, or give a folder that holds the model with --encoder."
        ) from error
    snapshot = Path(path).parents[files[-1].count("/")]
    check_folder(snapshot)
    return snapshot


def _files_to_download(repository: str, listed: list[str]) -> list[str]:
    needed = [file for file in listed if _NEEDED_FILE.fullmatch(file) and file != _MODULES]
    if not any(file.endswith(".safetensors") for file in needed):
        pickled = any(file.endswith(_PICKLED_WEIGHTS) for file in listed)
        fault = _CONVERT_WEIGHTS if pickled else "it has no model.safetensors. Choose another"
        raise InputError(f"The encoder {repository} cannot be used: {fault}.")
    return sorted(needed)


class _Progress(tqdm):  # type: ignore[misc]
    """Turn the download bar of a large file into progress reports."""

    def __init__(self, *, total: int | None = None, initial: int = 0, **_: Any) -> None:
        super().__init__(total=total, initial=initial, disable=True)

    def update(self, n: float | None = 1) -> None:
        self.n += int(n or 0)
        if (self.total or 0) > 2**20:
            report_progress("Downloading the encoder (MB)", self.n >> 20, self.total >> 20)

    # Without these two, a download through Xet opens a second bar and the reports alternate.
    def update_transfer(self, n: float | None = 1) -> None:
        """Ignore compressed bytes on the wire: `update` counts the file's own."""

    def set_transfer_postfix_str(self, postfix: str, refresh: bool = False) -> None:
        """Ignore the transfer rate."""
