"""Lays out the folder of an exported model, and checks it. docs/export.md describes it."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from textkin.files.destination import cannot_write
from textkin_schema.errors import InputError
from textkin_schema.options.training import PRESETS
from textkin_schema.records.reports import GraphInfo, ModelInfo
from textkin_schema.scratch import scratch_folder

FORMAT = 2
DESCRIPTION, ARRAYS = "model.json", "arrays.safetensors"
GRAPH, CARD = "graph.safetensors", "README.md"

_FURTHER_FILE = r"graph\.safetensors|encoder-\d+/\w[\w.]*"
_CARD_TITLE = re.compile(rb"^# Model \d+ of ", re.MULTILINE)
_LARGEST_DESCRIPTION = 2**24


class Exported(BaseModel):
    """The description of an exported model, which is kept in model.json."""

    format: int = FORMAT
    project: str
    model: ModelInfo
    #: This has the SHA-256 digests of the graph's and the encoders' files.
    files: dict[Annotated[str, Field(pattern=rf"^({_FURTHER_FILE})$")], str] = {}
    #: The checksum covers the rest of the description, and the arrays.
    checksum: str = ""


def encoder_folder(folder: Path, place: int) -> Path:
    """Return where an encoder's files are. Only a joined view has more than the first."""
    return folder / f"encoder-{place + 1}"


@contextmanager
def new_folder(folder: Path, force: bool) -> Iterator[Path]:
    """Give an empty folder to fill, which takes its place only when it is complete."""
    try:
        target = Path(os.path.realpath(folder))
        _require_replaceable(folder, force)
        with scratch_folder(target.parent) as scratch:
            (draft := scratch / "model").mkdir()
            yield draft
            # Filling it can take a minute.
            _require_replaceable(folder, force)
            if target.exists():
                target.rename(scratch / "earlier")
            draft.rename(target)
    except OSError as error:
        raise cannot_write(folder, error) from None


def describe(folder: Path, project: str, model: Mapping[str, Any]) -> None:
    """Write the description, once all other files are there."""
    further = (name for name in _names_in(folder) if re.fullmatch(_FURTHER_FILE, name))
    files = {name: _digest(folder / name) for name in sorted(further)}
    described = {"format": FORMAT, "project": project, "model": model, "files": files}
    described["checksum"] = _checksum(described, folder)
    (folder / DESCRIPTION).write_text(json.dumps(described, indent=1), "ascii")


def read_description(folder: Path) -> Exported:
    """Return the description, once every file has been seen to be as it was written."""
    if not os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises on a name that is too long.
        remedy = (
            "Unzip it first" if folder.suffix == ".zip" else "`textkin models export` writes one"
        )
        raise InputError(f"There is no folder {folder}. {remedy}.")
    changed = damaged(
        folder, "its files do not match their checksum, so one was changed or cut short"
    )
    try:
        with (folder / DESCRIPTION).open("rb") as file:
            described = json.loads(file.read(_LARGEST_DESCRIPTION))
        if described["format"] > FORMAT:
            raise InputError(f"A later textkin exported the model in {folder}. Upgrade textkin.")
        if (checksum := described.pop("checksum")) != _checksum(described, folder):
            raise changed
        if described["format"] == 1:
            described["model"] = _student_of_format_1(described)
        about = Exported.model_validate(described | {"checksum": checksum})
        if any(_digest(folder / name) != digest for name, digest in about.files.items()):
            raise changed
    except InputError:
        raise
    except OSError as error:
        name = Path(error.filename or "a file").name
        raise damaged(folder, f"{name} cannot be read ({error.strerror})") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise damaged(folder, f"{DESCRIPTION} is not a model's description") from None
    return about


def damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"The exported model in {folder} is damaged: {cause}. Export it again.")


def _student_of_format_1(described: Mapping[str, Any]) -> ModelInfo:
    """Format 1 held only students, and said nothing of how they were trained."""
    recipe = PRESETS["fast"].changed({"at_least_one": described["at_least_one"]})
    graph = GraphInfo(
        id="", options=recipe.graph, encoder=None, nodes={}, edges={}, widths={}, cut_short=0
    )
    return ModelInfo(
        number=described["model"],
        method="fast",
        created=datetime.fromtimestamp(0, UTC),
        seed=0,
        recipe=recipe,
        device="cpu",
        graph=graph,
        labelled=0,
        labels=dict.fromkeys(described["labels"], 0),
        thresholds=described["thresholds"],
        calibration=described["calibration"],
        fingerprint="",
    )


def _checksum(described: Mapping[str, object], folder: Path) -> str:
    """Hash the description's values, since git or an editor may change its line ends."""
    return _digest(folder / ARRAYS, json.dumps(described, sort_keys=True).encode())


def _digest(path: Path, start: bytes = b"") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(start)).hexdigest()


def _names_in(folder: Path) -> Iterator[str]:
    return (path.relative_to(folder).as_posix() for path in folder.rglob("*"))


def _require_replaceable(folder: Path, force: bool) -> None:
    if not folder.absolute().parent.is_dir():
        raise InputError(f"The folder {folder.parent} does not exist. Create it first.")
    if not folder.exists():
        return
    taken = InputError(f"{folder} is there already, and is no exported model. Name a new folder.")
    if not folder.is_dir() or folder.samefile(Path()):
        raise taken
    if not any(folder.iterdir()):
        return
    ours = rf"{DESCRIPTION}|{ARRAYS}|{CARD}|encoder-\d+|{_FURTHER_FILE}"
    is_whole = (folder / DESCRIPTION).is_file() and (folder / ARRAYS).is_file()
    if not (is_whole and all(re.fullmatch(ours, name) for name in _names_in(folder))):
        raise taken
    # Format 1 had no card, so a README beside it is the user's own.
    if (folder / CARD).exists() and not _CARD_TITLE.search((folder / CARD).read_bytes()):
        raise taken
    if not force:
        raise InputError(f"{folder} holds a model already. Replace it with --force.")
