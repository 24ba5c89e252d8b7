"""Writes and reads the folder that holds an exported model. docs/fast.md describes it."""

import hashlib
import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from textkin.files.destination import cannot_write
from textkin_models.fast.student import Student
from textkin_schema.cleaning import Cleaning
from textkin_schema.errors import InputError
from textkin_schema.records.reports import Calibration, ModelInfo
from textkin_schema.scratch import scratch_folder

FORMAT = 2

_DESCRIPTION, _ARRAYS = "model.json", "arrays.safetensors"
_LARGEST_DESCRIPTION = 2**24


class Exported(BaseModel):
    """The description of an exported model, which is kept in model.json."""

    format: int
    project: str
    model: int
    labels: list[str]
    thresholds: list[float] | None
    calibration: Calibration | None
    at_least_one: bool
    text_columns: list[list[str]] = []


def write_export(
    folder: Path, project: str, info: ModelInfo, arrays: Mapping[str, NDArray[Any]], force: bool
) -> None:
    """The folder appears only when it is complete."""
    described = Exported(
        format=FORMAT,
        project=project,
        model=info.number,
        labels=list(info.labels),
        thresholds=info.thresholds,
        calibration=info.calibration,
        at_least_one=info.recipe.answer.at_least_one,
        text_columns=info.text_columns,
    ).model_dump(mode="json")
    kept = Student.from_arrays(arrays).to_arrays() | {"lines": arrays["lines"]}
    if cleaning := Cleaning.among(arrays):
        kept |= cleaning.to_arrays()
    content = safetensors.numpy.save(kept)
    described["checksum"] = _checksum(described, content)
    try:
        target = Path(os.path.realpath(folder))
        _require_replaceable(folder, force)
        with scratch_folder(target.parent) as scratch:
            (draft := scratch / "model").mkdir()
            (draft / _ARRAYS).write_bytes(content)
            (draft / _DESCRIPTION).write_text(json.dumps(described, indent=1), "ascii")
            shutil.rmtree(target, ignore_errors=True)
            draft.rename(target)
    except OSError as error:
        raise cannot_write(folder, error) from None


def read_export(folder: Path) -> tuple[Exported, Student, NDArray[Any], Cleaning | None]:
    """Return the description, the student, its precision at each threshold, and its cleaning."""
    if not os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises on a name that is too long.
        raise InputError(f"There is no folder {folder}. `textkin models export` writes one.")

    def damaged(cause: str) -> InputError:
        return InputError(f"The exported model in {folder} is damaged: {cause}. Export it again.")

    try:
        with (folder / _DESCRIPTION).open("rb") as file:
            described = json.loads(file.read(_LARGEST_DESCRIPTION))
        if described["format"] > FORMAT:
            raise InputError(f"A later textkin exported the model in {folder}. Upgrade textkin.")
        checksum, content = described.pop("checksum"), (folder / _ARRAYS).read_bytes()
    except InputError:
        raise
    except OSError as error:
        raise damaged(f"{Path(error.filename).name} cannot be read ({error.strerror})") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise damaged(f"{_DESCRIPTION} is not a model's description") from None
    if checksum != _checksum(described, content):
        raise damaged("its files do not match their checksum, so one was changed or cut short")
    try:
        arrays = safetensors.numpy.load(content)
        about, student = Exported.model_validate(described), Student.from_arrays(arrays)
        return about, student, arrays["lines"], Cleaning.among(arrays)
    except (safetensors.SafetensorError, ValidationError, KeyError, TypeError):
        raise damaged("it lacks a part of a model") from None


def _checksum(described: Mapping[str, object], arrays: bytes) -> str:
    """Hash the description's values, since git or an editor may change its line ends."""
    return hashlib.sha256(json.dumps(described, sort_keys=True).encode() + arrays).hexdigest()


def _require_replaceable(folder: Path, force: bool) -> None:
    if not folder.absolute().parent.is_dir():
        raise InputError(f"The folder {folder.parent} does not exist. Create it first.")
    if not folder.exists():
        return
    held = {path.name for path in folder.iterdir()} if folder.is_dir() else {""}
    if (held and held != {_DESCRIPTION, _ARRAYS}) or folder.samefile(Path()):
        raise InputError(f"{folder} is there already, and is no exported model. Name a new folder.")
    if held and not force:
        raise InputError(f"{folder} holds a model already. Replace it with --force.")
