"""Turns texts into vectors with a sentence-transformers model."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from textkin_models.encoder.batching import MOST_TOKENS, BatchingEncoder, Encoded, Rows, Tokenized
from textkin_models.encoder.folder import check_folder
from textkin_models.encoder.hub import silenced
from textkin_schema.errors import InputError, TextkinError

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

logger = logging.getLogger("textkin.models")

# More lanes than this would only wait for the interpreter's lock.
_MOST_LANES = 4
# Encoding sets torch up for the whole process, and takes all its cores or its GPU.
_RUNNING = Lock()
_UNPADDED = {"text": {"padding": False}, "common": {"return_tensors": None}}

T = TypeVar("T")


class Encoder(BatchingEncoder):
    """An encoder that runs on torch. Threads may share it, and take turns."""

    batch_tokens = 512

    def __init__(
        self, model: "SentenceTransformer", device: str, prefix: str = "", halved: bool = False
    ) -> None:
        self.model, self._device, self._halved = model, torch.device(device), halved
        self.prompt = prefix or model.prompts.get(model.default_prompt_name or "")
        # transformers changes a tokenizer's settings as it uses it.
        self._tokenizing = Lock()
        super().__init__(
            model.get_embedding_dimension() or 0,
            min(model.max_seq_length or MOST_TOKENS, MOST_TOKENS),
        )

    @classmethod
    def load(cls, folder: Path, device: str, precision: str = "float32", prefix: str = "") -> Self:
        """Read the model in the folder, and move it to the device."""
        model = load_model(folder).to(device)
        if not model.get_embedding_dimension():
            raise InputError(
                f"The model in {folder} gives no sentence vector. Choose a sentence encoder."
            )
        return cls(model, device, prefix, halved=precision == "float16")

    def preprocess(self, texts: list[str]) -> Any:
        with self._tokenizing:
            return self.model.preprocess(texts, prompt=self.prompt, processing_kwargs=_UNPADDED)

    def _encode_clipped(self, texts: list[str]) -> Encoded:
        if self.model.transformers_model is not None:
            return self._encode_in_batches(texts)
        # Static embeddings are a table look-up, with no padding to save.
        vectors = self.model.encode(
            texts,
            prompt=self.prompt,
            batch_size=1024,
            normalize_embeddings=True,
            show_progress_bar=False,
        )
        return Encoded(np.asarray(vectors, np.float32), np.zeros(len(texts), bool))

    def _encode_in_batches(self, texts: list[str]) -> Encoded:
        return super()._encode_clipped(texts)

    def _tokenize(self, texts: list[str]) -> tuple[Tokenized, NDArray[np.bool_]]:
        tokenized = self.preprocess(texts)
        if tokenized.encodings:
            return tokenized, np.array([bool(one.overflowing) for one in tokenized.encodings])
        # A tokenizer written in Python does not say what it dropped.
        return tokenized, np.array([len(ids) >= self.max_tokens for ids in tokenized["input_ids"]])

    def _run(self, fill: Callable[[Rows], None], batches: list[Rows], side_by_side: bool) -> None:
        lanes = _MOST_LANES if side_by_side and self._device.type == "cpu" else 1
        with _RUNNING, without_onednn():
            in_lanes(fill, batches, lanes)

    def _encode_batch(self, tokenized: Tokenized, rows: Rows, length: int) -> NDArray[np.float32]:
        """Encode the rows, halving the batch when memory runs out."""
        batches = []
        while len(rows):
            batch = self._batches(rows, length)[0]
            try:
                batches.append(self._forward(tokenized, batch, length, self._halved))
                rows = rows[len(batch) :]
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise TextkinError(
                        f"The encoder ran out of memory on {self._device} with a single text. "
                        "Free some, choose a smaller encoder, or set TEXTKIN_DEVICE=cpu."
                    ) from None
                self.batch_tokens = len(batch) // 2 * length
                logger.info("Out of memory: now encoding %d tokens at a time.", self.batch_tokens)
        return np.concatenate(batches)

    @torch.inference_mode()
    def _forward(
        self, tokenized: Tokenized, rows: Rows, length: int, halved: bool
    ) -> NDArray[np.float32]:
        def padded(name: str, values: list[list[int]]) -> torch.Tensor:
            padding = self.model.tokenizer.pad_token_id if name == "input_ids" else 0
            array = np.full((len(rows), length), padding or 0, np.int64)
            for place, row in enumerate(rows):
                array[place, : len(values[row])] = values[row]
            return torch.from_numpy(array).to(self._device)

        features = {
            name: padded(name, value) if isinstance(value, list) else value
            for name, value in tokenized.items()
        }
        # Only the products are in half precision. Sums and norms would lose too much.
        with torch.autocast(self._device.type, torch.float16, enabled=halved):
            pooled = self.model(features)["sentence_embedding"][:, : self.width]
        vectors = torch.nn.functional.normalize(pooled.float(), dim=1).cpu().numpy()
        if halved and (overflowed := ~np.isfinite(vectors).all(axis=1)).any():
            vectors[overflowed] = self._forward(tokenized, rows[overflowed], length, halved=False)
        return vectors


@contextmanager
def without_onednn() -> Iterator[None]:
    """Disable oneDNN if MKL is there: it caches a kernel for each shape, and is no faster."""
    backend: Any = torch.backends.mkldnn
    before = backend.enabled
    backend.enabled = before and not torch.backends.mkl.is_available()  # type: ignore[no-untyped-call]
    try:
        yield
    finally:
        backend.enabled = before


def load_model(folder: Path) -> "SentenceTransformer":
    check_folder(folder)
    # This import takes seconds, which a job with nothing new to encode should not pay.
    from sentence_transformers import SentenceTransformer

    try:
        with quietly():
            model = SentenceTransformer(
                str(folder),
                device="cpu",
                local_files_only=True,
                trust_remote_code=False,
                # Wholly in half precision, a vector would depend on its batch.
                model_kwargs={"use_safetensors": True, "dtype": torch.float32},
            )
    # Each of the libraries underneath has its own errors for a damaged file.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"The encoder in {folder} cannot be loaded ({cause}). "
            "Save or download it again, or choose another encoder."
        ) from error
    if faults := list(_faults_of(model)):
        raise InputError(
            f"The encoder in {folder} cannot be used: {', and '.join(faults)}. "
            "Choose another encoder."
        )
    return model.float().eval()


def _faults_of(model: "SentenceTransformer") -> Iterator[str]:
    """Find what transformers puts up with, though it makes the vectors meaningless."""
    for module in model:
        if (network := getattr(module, "auto_model", None)) is None:
            continue
        # Many encoders are saved without BERT's pooler, which they do not use.
        is_pooled = "pooler_output" in str(getattr(module, "modality_config", ""))
        missing = [
            name
            for name, weights in network.named_parameters()
            # transformers marks each weight that it has read, and draws the others at random.
            if not getattr(weights, "_is_hf_initialized", False)
            and (is_pooled or "pooler" not in name.split("."))
        ]
        if missing:
            more = f" and {len(missing) - 3:,} more" if len(missing) > 3 else ""
            yield f"its files lack the weights {', '.join(missing[:3])}{more}"
        if getattr(network.config, "auto_map", None):
            yield "it needs code of its own (auto_map in its config.json)"


@contextmanager
def quietly() -> Iterator[None]:
    """Mute the progress bars, logs and warnings of transformers and sentence-transformers."""
    from transformers.utils.logging import set_tqdm_hook

    previous = set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    try:
        with silenced("transformers", "sentence_transformers"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        set_tqdm_hook(previous)


def in_lanes(work: Callable[[T], None], batches: Sequence[T], most_lanes: int) -> None:
    """Do the batches in up to `most_lanes` threads, each with a share of torch's own."""
    # Sharing threads among batches is faster than sharing out each small operation.
    threads = torch.get_num_threads()
    choices = range(2, min(threads, most_lanes, len(batches)) + 1)
    lanes = max(choices, key=lambda lanes: (-(threads % lanes), lanes), default=1)
    if lanes == 1:
        for batch in batches:
            work(batch)
        return
    pool = ThreadPoolExecutor(lanes, "textkin-lane", torch.set_num_threads, (threads // lanes,))
    try:
        list(pool.map(work, batches))
    finally:
        pool.shutdown(cancel_futures=True)
        # Any thread that starts later takes the number that was set last.
        torch.set_num_threads(threads)
