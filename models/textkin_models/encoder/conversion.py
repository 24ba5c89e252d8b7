"""Has an encoder converted to ONNX, and keeps the result in the cache."""

import logging
import shutil
import subprocess
import sys
from pathlib import Path

from textkin_models.encoder import files
from textkin_models.encoder.blueprint import Blueprint
from textkin_models.encoder.on_onnx import OnnxEncoder
from textkin_schema.errors import TextkinError
from textkin_schema.keys import uid
from textkin_schema.progress import report_progress
from textkin_schema.records.encoder import EncoderRef

logger = logging.getLogger("textkin.models")

#: Raise this when a conversion changes what it writes, so that cached encoders are made again.
#: A change to what int8 computes would change models' answers, and needs a format of its own.
_VERSION = 2
_WHAT = "the converted encoder"


def converted(ref: EncoderRef, source: Path, cache: Path) -> Path:
    """Return the folder of an encoder for `OnnxEncoder`, even if it takes a minute to make."""
    encoder = assembled(ref, source, cache)
    return encoder.folder if encoder else _traced(ref, source, cache)


def assembled(ref: EncoderRef, source: Path, cache: Path) -> OnnxEncoder | None:
    """Load the converted encoder, or return None if converting it would need torch."""
    int8 = ref.precision == "int8"
    if encoder := _kept(folder := _folder(ref, cache, "int8" if int8 else "float32")):
        return encoder
    if not (blueprint := Blueprint.of(source, ref.prefix)):
        return None
    from textkin_models.encoder.assembly import assemble

    try:
        files.fill_folder(folder, lambda to: assemble(source, blueprint, int8, to), _WHAT)
    except TextkinError:
        raise
    # Each library has its own errors for a damaged file. Loading it into torch will explain them.
    except Exception:
        logger.debug("The encoder %s cannot be assembled.", ref.short_name, exc_info=True)
        return None
    return _kept(folder)


def _kept(folder: Path) -> OnnxEncoder | None:
    """Load a conversion from the cache. A damaged one is deleted, so that it is made again."""
    if not folder.is_dir():
        return None
    try:
        return OnnxEncoder(folder)
    # ONNX Runtime and tokenizers have no common base for their errors.
    except Exception as error:
        shutil.rmtree(folder, ignore_errors=True)
        if folder.is_dir():
            raise TextkinError(
                f"Cannot read {_WHAT} in {folder}. Delete it, or set TEXTKIN_CACHE elsewhere."
            ) from error
        return None


def _traced(ref: EncoderRef, source: Path, cache: Path) -> Path:
    if _kept(folder := _folder(ref, cache, "traced")):
        return folder
    report_progress(f"Converting {ref.short_name}")

    def write(draft: Path) -> None:
        if cause := _trace(source, ref.prefix, draft):
            raise TextkinError(
                f"The encoder {ref.short_name} cannot be converted to ONNX ({cause}). "
                "Train with another encoder, or with --method fast, which exports none."
            )

    return files.fill_folder(folder, write, _WHAT)


def _folder(ref: EncoderRef, cache: Path, kind: str) -> Path:
    return files.conversions_folder(ref, cache) / f"{kind}-{uid(_VERSION, ref.prefix) % 2**64:016x}"


def _trace(source: Path, prefix: str, target: Path) -> str | None:
    """Return the cause of any failure.

    Tracing patches torch for the whole process, whose other threads may be answering requests.
    """
    # -P keeps the working folder off the path.
    command = [sys.executable, "-P", "-m", "textkin_models.encoder.tracing"]
    ended = subprocess.run(
        [*command, source, prefix, target], stdin=subprocess.DEVNULL, capture_output=True
    )
    if not ended.returncode:
        return None
    said = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return said if ended.returncode == 1 else f"its process ended with status {ended.returncode}"
