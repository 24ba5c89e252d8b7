"""Turns texts into vectors with an encoder that has been converted for ONNX Runtime."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from threading import Semaphore
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from tokenizers import Tokenizer

from textkin_models.backends.on_numpy import NUMPY
from textkin_models.encoder.batching import BatchingEncoder, Rows, Tokenized
from textkin_models.normalisation import unit_rows

#: A converted encoder's folder has these files, and the network's weights beside them.
NETWORK, TOKENIZER, USAGE = "model.onnx", "tokens.json", "usage.json"
_ONLY_ERRORS = 3
# This graph is `c = MatMulInteger(a, b)`, as bytes because an export has no library to build it.
_PRODUCT_OF_BYTES = bytes.fromhex(
    "08073a5c0a180a01610a0162120163220d4d61744d756c496e74656765721201675a130a0161120e0a0c080212"
    "080a0208040a0208045a130a0162120e0a0c080312080a0208040a02080462130a0163120e0a0c080612080a02"
    "08040a0208044202100d"
)


class Usage(BaseModel):
    """This says how a converted encoder reads a text."""

    width: int
    max_tokens: int
    prompt: str
    special_tokens: bool


class OnnxEncoder(BatchingEncoder):
    """An encoder that runs on the CPU, and needs no torch. Threads may share it."""

    batch_tokens = 160

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._usage = usage = Usage.model_validate_json((folder / USAGE).read_bytes())
        super().__init__(usage.width, usage.max_tokens)
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._session = _session(folder / NETWORK, exact=saturates())

    def _tokenize(self, texts: list[str]) -> tuple[Tokenized, NDArray[np.bool_]]:
        prompted, special = (
            [self._usage.prompt + text for text in texts],
            self._usage.special_tokens,
        )
        found = self._tokenizer.encode_batch_fast(prompted, add_special_tokens=special)
        cut = np.array([bool(one.overflowing) for one in found])
        return {"input_ids": [one.ids for one in found]}, cut

    def _encode_batch(self, tokenized: Tokenized, rows: Rows, length: int) -> NDArray[np.float32]:
        ids = np.array([tokenized["input_ids"][row] for row in rows], np.int64)
        (vectors,) = self._session.run(None, {"input_ids": ids})
        return np.asarray(unit_rows(vectors), np.float32)

    def _run(self, fill: Callable[[Rows], None], batches: list[Rows], side_by_side: bool) -> None:
        # A few texts do not queue for a core behind another thread's thousands.
        if not side_by_side:
            for batch in batches:
                fill(batch)
            return
        cores = _cores(threads := NUMPY.threads)

        def fill_on_a_core(batch: Rows) -> None:
            with cores:
                fill(batch)

        with ThreadPoolExecutor(threads, "textkin-lane") as pool:
            list(pool.map(fill_on_a_core, batches))


@cache
def _cores(threads: int) -> Semaphore:
    """All the encoders and threads of a process share this many cores."""
    return Semaphore(threads)


@cache
def saturates() -> bool:
    """Say whether the CPU's quick products of bytes are wrong, as on x86 with no VNNI."""
    factors = {"a": np.full((4, 4), 255, np.uint8), "b": np.full((4, 4), 127, np.int8)}
    (product,) = _session(_PRODUCT_OF_BYTES, exact=False).run(None, factors)
    return bool((product != 4 * 255 * 127).any())


def _session(network: Path | bytes, exact: bool) -> Any:
    # Unless it reads this as it is imported, ONNX Runtime reports its use to its makers.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Giving each thread batches of its own is faster than sharing out each small operation.
    options.intra_op_num_threads, options.log_severity_level = 1, _ONLY_ERRORS
    # This takes products of bytes that never saturate, and are no quicker than float32.
    options.add_session_config_entry("session.x64quantprecision", str(int(exact)))
    return onnxruntime.InferenceSession(
        network,
        options,
        ["CPUExecutionProvider"],
        # On a CPU, each of these fused operators is slower than the two that it replaces.
        disabled_optimizers=["SkipLayerNormFusion", "BiasGeluFusion"],
    )
