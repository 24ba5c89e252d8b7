"""Loads an encoder into the runtime that suits it, once for all the threads of a process."""

from functools import lru_cache
from pathlib import Path
from threading import Lock

from textkin_models.encoder.batching import BatchingEncoder
from textkin_models.encoder.blueprint import Blueprint
from textkin_models.encoder.conversion import assembled
from textkin_models.encoder.on_onnx import OnnxEncoder
from textkin_models.encoder.precision import device_for
from textkin_schema.errors import TextkinError
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.scratch import scratch_folder
from textkin_schema.settings import Settings

_LOADING = Lock()
# The labels choose among this many encoders.
_MOST_LOADED = 3


def loaded(ref: EncoderRef, folder: Path, settings: Settings) -> BatchingEncoder:
    """A CPU uses ONNX Runtime if it can. Only that has int8, so a GPU leaves int8 to its CPU."""
    with _LOADING:
        device = "cpu" if ref.precision == "int8" else device_for(settings.device)
        return _loaded(ref, folder, settings.cache, device)


@lru_cache(_MOST_LOADED)
def _loaded(ref: EncoderRef, folder: Path, cache: Path, device: str) -> BatchingEncoder:
    if device == "cpu" and (on_onnx := _on_onnx(ref, folder, cache)):
        return on_onnx
    from textkin_models.encoder.encoder import Encoder
    from textkin_models.encoder.on_gpu import GpuEncoder

    if device != "cpu":
        return GpuEncoder.load(folder, device, ref.precision, ref.prefix)
    # torch comes first, since it explains damaged files.
    on_torch = Encoder.load(folder, device, "float32", ref.prefix)
    if ref.precision == "int8" and Blueprint.of(folder, ref.prefix):
        raise TextkinError(
            f"Converting the encoder {ref.short_name} to int8 failed, as when memory runs out. "
            "Try again, or train with TEXTKIN_PRECISION=float32."
        )
    return on_torch


def _on_onnx(ref: EncoderRef, folder: Path, cache: Path) -> OnnxEncoder | None:
    try:
        return assembled(ref, folder, cache)
    except TextkinError:
        # The cache cannot be written to. A loaded encoder outlives its files.
        with scratch_folder() as scratch:
            return assembled(ref, folder, scratch)
