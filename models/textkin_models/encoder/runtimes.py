"""Loads an encoder into the runtime that suits it, once for all the threads of a process."""

from functools import lru_cache
from pathlib import Path
from threading import Lock

from textkin_models.encoder.batching import BatchingEncoder
from textkin_models.encoder.conversion import assembled
from textkin_models.encoder.on_onnx import OnnxEncoder
from textkin_models.encoder.precision import device_for
from textkin_schema.errors import TextkinError
from textkin_schema.records.encoder import EncoderRef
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
    try:
        if device == "cpu" and (converted := assembled(ref, folder, cache)):
            return OnnxEncoder(converted)
    except TextkinError:
        # The cache cannot be written to, which torch does not need.
        if ref.precision == "int8":
            raise
    from textkin_models.encoder.encoder import Encoder
    from textkin_models.encoder.on_gpu import GpuEncoder

    if device == "cpu":
        return Encoder.load(folder, device, "float32", ref.prefix)
    return GpuEncoder.load(folder, device, ref.precision, ref.prefix)
