"""Times encoding, training and classifying on the CPU and on the GPU, with no Neo4j and no network.

python -m benchmarks.gpu [--texts N] [--encoder NAME]
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from benchmarks.results import markdown
from textkin_models.encoder import files
from textkin_models.encoder.encoder import quietly
from textkin_models.encoder.precision import with_precision
from textkin_models.resources import Resources
from textkin_models.standalone import embedder_in_memory, train
from textkin_schema.options.training import TrainOptions
from textkin_schema.scratch import scratch_folder
from textkin_schema.settings import Settings

_FORMATS = {"cpu": ["float32", "int8"], "cuda": ["float32", "float16"]}
_WORDS = [f"word{number}" for number in range(30_000)]
_CLASSES, _LABELLED, _WARM_UP = 8, 160, 200

T = TypeVar("T")


def made_up_texts(count: int) -> list[str]:
    """A text has 20 words on average, with Zipf's frequencies. Its class shifts a third of them."""
    random, texts = np.random.default_rng(0), []
    for number in range(count):
        words = random.zipf(1.2, 4 + int(random.gamma(2, 8)))
        words[::3] += 1000 * (1 + number % _CLASSES)
        texts.append(" ".join(_WORDS[word % len(_WORDS)] for word in words))
    return texts


def random_encoder(folder: Path) -> str:
    """Save an encoder of the shape of all-MiniLM-L6-v2. Weights do not affect its speed."""
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizer

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *_WORDS]
    tokenizer = BertTokenizer({token: n for n, token in enumerate(tokens)}, model_max_length=256)
    torch.manual_seed(0)
    network = BertModel(BertConfig(hidden_size=384, intermediate_size=1536, num_hidden_layers=6))
    with quietly():
        for part in (network, tokenizer):
            part.save_pretrained(folder / "bare")
        encoder = SentenceTransformer(str(folder / "bare"), device="cpu", local_files_only=True)
        encoder.save(str(folder / "whole"), create_model_card=False)
    return str(folder / "whole")


def measure(encoder: str, texts: list[str], cache: Path) -> Iterator[list[str]]:
    """Give a row for each device and format. Half of the texts are stored, and half are new."""
    stored, new = texts[: len(texts) // 2], texts[len(texts) // 2 :]
    labels = [f"class {n % _CLASSES}" if n < _LABELLED else None for n in range(len(stored))]
    # Entities would need WordNet, which is a download.
    options = TrainOptions.of("hgat", None, 0, {"entities": "none", "clean": False}, evaluate=False)
    first = None
    for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
        for precision in _FORMATS[device]:
            settings = Settings(device=device, precision=precision, cache=cache)
            ref = with_precision(files.resolve(encoder, offline=True), settings)
            embedder = embedder_in_memory(settings, ref)
            embedder.encode(stored[:_WARM_UP])
            (vectors, _), encoding = _timed(partial(embedder.vectors, stored, keep=True))
            first = vectors if first is None else first
            resources = Resources(settings, embedder)
            model, training = _timed(partial(train, stored, labels, options, resources=resources))
            _, answering = _timed(partial(model.classify, new))
            yield [
                f"{device}, {ref.precision}",
                f"{len(stored) / encoding:,.0f}",
                f"{(vectors * first).sum(axis=1).min():.5f}",
                f"{training:.1f} s",
                f"{len(new) / answering:,.0f}",
            ]


def _timed(work: Callable[[], T]) -> tuple[T, float]:
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--texts", type=int, default=20_000)
    parser.add_argument("--encoder", help="one on this machine, in place of a random one")
    arguments = parser.parse_args()
    with scratch_folder() as scratch:
        encoder = arguments.encoder or random_encoder(scratch)
        rows = list(measure(encoder, made_up_texts(arguments.texts), scratch))
    header = ["Encoded a second", "Least cosine to the first", "Training", "Classified a second"]
    print(markdown(["", *header], rows))
    print(torch.cuda.get_device_name() if torch.cuda.is_available() else "torch finds no GPU.")


if __name__ == "__main__":
    main()
