"""Says which files of a folder make up an encoder, and whether they are whole and safe to load."""

import json
import re
from pathlib import Path

from textkin_schema.errors import InputError

MODULES = "modules.json"
# Only these files are downloaded, digested or stored. That leaves out code, pickles, copies for
# other runtimes, data that lies beside a model, and any path that could leave its folder.
NEEDED_FILE = re.compile(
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
CONVERT_WEIGHTS = (
    "its weights are only in pickled files, which can run code when they are loaded. If you trust "
    "it, convert it with SentenceTransformer(NAME).save(FOLDER) and use that folder"
)


def check_folder(folder: Path) -> None:
    """Refuse a folder that is incomplete, or that would unpickle or run its own code."""
    if fault := fault_in(folder):
        raise InputError(f"The encoder in {folder} cannot be used: {fault}.")


def needed_files(folder: Path) -> dict[str, Path]:
    """Check the folder, and list the encoder's files by their relative names."""
    check_folder(folder)
    paths = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    return {f: path for f, path in paths.items() if NEEDED_FILE.fullmatch(f) and path.is_file()}


def fault_in(folder: Path) -> str | None:
    """Say why the folder cannot be loaded, or return None if it can."""
    if not (folder / MODULES).is_file():
        return _fault_in_module(folder, "Transformer")
    try:
        for module in json.loads((folder / MODULES).read_bytes()):
            library, *_, kind = module["type"].split(".")
            if library != "sentence_transformers":
                return f"it needs code of its own ({module['type']}). Choose another encoder"
            if fault := _fault_in_module(folder / module["path"], kind):
                return fault
    except (ValueError, LookupError, TypeError, AttributeError):
        return f"its {MODULES} is damaged. Save or download the model again"
    return None


def _fault_in_module(folder: Path, kind: str) -> str | None:
    def has(*patterns: str) -> bool:
        return any(path.is_file() for pattern in patterns for path in folder.glob(pattern))

    if kind in ("Router", "Asym"):
        return "it encodes queries and documents differently. Choose an encoder with one route"
    has_weights = has("model.safetensors", "model.safetensors.index.json")
    if not has_weights and has("pytorch_model*.bin"):
        return CONVERT_WEIGHTS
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
        return CONVERT_WEIGHTS
    if not all(shard.is_file() for shard in shards):
        return f"a file that {index} lists is missing. Save or download the model again"
    return None
