"""Settles the number format that a new model's encoder computes in. The model then keeps it."""

import ctypes
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from textkin_models.encoder import files
from textkin_models.encoder.blueprint import Blueprint
from textkin_models.encoder.on_onnx import saturates
from textkin_models.text.language import LANGUAGES_OF
from textkin_schema.records.encoder import PRECISIONS, EncoderRef, Precision
from textkin_schema.settings import Settings

#: Rounding can ruin an encoder whose activations have outliers. It is known to spare these.
_ROUND_WELL = {
    *LANGUAGES_OF,
    "intfloat/e5-small-v2",
    "intfloat/e5-base-v2",
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "ibm-granite/granite-embedding-small-english-r2",
}


def with_precision(ref: EncoderRef, settings: Settings, held: Iterable[str] = ()) -> EncoderRef:
    """Give the encoder the format that the settings name, or else the best for this machine.

    `held` has the identities of a project's vectors, which are worth more than a quicker format.
    The first that is this encoder's decides.
    """
    if settings.precision != "auto":
        possible = settings.precision != "int8" or _can_be_assembled(ref, settings)
        return ref.in_precision(settings.precision if possible else "float32")
    formats = {one.identity: one for one in map(ref.in_precision, PRECISIONS)}
    kept = (formats[identity] for identity in held if identity in formats)
    return next(kept, None) or ref.in_precision(_quickest(ref, settings.device))


def device_for(wanted: str) -> str:
    """Resolve the `device` setting, and import torch only if there may be a GPU."""
    if wanted == "cpu" or (wanted == "auto" and not _has_gpu_driver()):
        return "cpu"
    from textkin_models.device import choose_device

    return str(choose_device(wanted))


def _quickest(ref: EncoderRef, wanted_device: str) -> Precision:
    if ref.name not in _ROUND_WELL:
        return "float32"
    if (device := device_for(wanted_device)) != "cpu":
        return "float16" if device.startswith("cuda") else "float32"
    return "float32" if saturates() else "int8"


def _can_be_assembled(ref: EncoderRef, settings: Settings) -> bool:
    return bool(Blueprint.of(files.locate(ref, settings.cache) or Path(ref.name), ref.prefix))


def _has_gpu_driver() -> bool:
    for library in ("libcuda.so.1", "nvcuda.dll"):
        with suppress(OSError):
            return bool(ctypes.CDLL(library))
    # torch reaches an AMD GPU through this file, and calls it CUDA too.
    return Path("/dev/kfd").exists()
