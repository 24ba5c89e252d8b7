"""Turns texts into vectors with an encoder that has been converted for ONNX Runtime."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from pydantic import BaseModel
from tokenizers import Tokenizer

from textkin_models.backends.on_numpy import NUMPY
from textkin_models.encoder.batching import BatchingEncoder, Rows, Tokenized
from textkin_models.encoder.embedder import Embedder
from textkin_models.normalisation import unit_rows

#: A converted encoder's folder has these files, and the network's weights beside them.
NETWORK, TOKENIZER, USAGE = "model.onnx", "tokens.json", "usage.json"
_ONLY_ERRORS = 3


class Usage(BaseModel):
    """This says how a converted encoder reads a text."""

    width: int
    max_tokens: int
    prompt: str
    special_tokens: bool


class OnnxEncoder(BatchingEncoder):
    """An encoder that runs on the CPU in float32, and needs no torch."""

    def __init__(self, folder: Path) -> None:
        self._usage = usage = Usage.model_validate_json((folder / USAGE).read_bytes())
        super().__init__(usage.width, usage.max_tokens)
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        options = onnxruntime.SessionOptions()
        # Giving each thread batches of its own is faster than sharing out each small operation.
        options.intra_op_num_threads, options.log_severity_level = 1, _ONLY_ERRORS
        self._session = onnxruntime.InferenceSession(
            folder / NETWORK,
            options,
            ["CPUExecutionProvider"],
            # On a CPU, the fused operator takes twice as long as the two that it replaces.
            disabled_optimizers=["SkipLayerNormFusion"],
        )

    def _tokenize(self, texts: list[str]) -> tuple[Tokenized, NDArray[np.bool_]]:
        prompted, special = (
            [self._usage.prompt + text for text in texts],
            self._usage.special_tokens,
        )
        found = self._tokenizer.encode_batch_fast(prompted, add_special_tokens=special)
        cut = np.array([bool(one.overflowing) for one in found])
        return {"input_ids": [one.ids for one in found]}, cut

    def _encode_equal(self, tokenized: Tokenized, rows: Rows, length: int) -> NDArray[np.float32]:
        ids = np.array([tokenized["input_ids"][row] for row in rows], np.int64)
        (vectors,) = self._session.run(None, {"input_ids": ids})
        return np.asarray(unit_rows(vectors), np.float32)

    def _run(self, fill: Callable[[Rows], None], batches: list[Rows], side_by_side: bool) -> None:
        if not side_by_side:
            for batch in batches:
                fill(batch)
            return
        with ThreadPoolExecutor(NUMPY.threads, "textkin-lane") as pool:
            list(pool.map(fill, batches))


@dataclass
class OnnxEmbedder(Embedder):
    """An embedder whose folder holds a converted encoder."""

    def load(self) -> None:
        """Read the files now, and not at the first text."""
        self.encode([])

    @cached_property
    def _encoder(self) -> BatchingEncoder:
        return OnnxEncoder(self.locate())
