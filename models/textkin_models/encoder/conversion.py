"""Has an encoder converted to ONNX, and keeps the result in the cache."""

import subprocess
import sys
from pathlib import Path

from textkin_models.encoder import files
from textkin_models.encoder.embedder import Embedder
from textkin_schema.errors import TextkinError
from textkin_schema.keys import uid
from textkin_schema.progress import report_progress

#: Raise this when `tracing.py` changes what it writes, so that cached encoders are made again.
_VERSION = 1


def converted(embedder: Embedder) -> Path:
    """Return the folder of an encoder for `OnnxEncoder`. It must not be a joined view."""
    ref, source = embedder.ref, embedder.locate()
    # Forgetting a tuned encoder deletes this folder too.
    parent = files.cache_folder(ref, embedder.settings.cache) / "onnx"
    folder = parent / f"{uid(_VERSION, ref.prefix) % 2**64:016x}"
    if folder.is_dir():
        return folder
    report_progress(f"Converting {ref.short_name}")

    def write(draft: Path) -> None:
        if cause := _trace(source, ref.prefix, draft):
            raise TextkinError(
                f"The encoder {ref.short_name} cannot be converted to ONNX ({cause}). "
                "Train with another encoder, or with --method fast, which exports none."
            )

    return files.fill_folder(folder, write, "the converted encoder")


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
