"""Traces a sentence encoder, with its pooling, into one ONNX graph. `conversion.py` runs this."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from textkin_models.encoder.encoder import Encoder, quietly
from textkin_models.encoder.on_onnx import NETWORK, TOKENIZER, USAGE, OnnxEncoder, Usage

# Later versions fuse attention into an operator that older runtimes lack.
_OPSET = 20
# The last text is longer than any window of local attention.
_PROBES = [
    "a",
    "Where is my PARCEL?",
    "I was charged twice",
    " Où est passé mon colis ? 我的包裹 📦 #42",
    "An old red apple fell, and a small wren sang. " * 30,
]
_MOST_DISTANCE = 1e-3


class _Unpadded(nn.Module):
    """The encoder as a function of token ids alone, [texts, tokens], which have no padding."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.model, self._width = encoder.model, encoder.width
        self._shared: dict[str, Any] = {}
        if not _is_static(encoder):
            tokenized = encoder.preprocess(_PROBES).items()
            self._shared = {name: value for name, value in tokenized if not isinstance(value, list)}
        # Pooling would leave a prompt out by a branch on the mask's values, which cannot be traced.
        prompt = int(self._shared.pop("prompt_length", 0))
        pools_prompt = all(getattr(one, "include_prompt", True) for one in self.model.children())
        self._unpooled = 0 if pools_prompt else prompt

    def forward(self, input_ids: Tensor) -> Tensor:
        first, *others = self.model.children()
        if self.model.transformers_model is None:
            # A static encoder takes ragged texts, which would be traced into a slow loop.
            table: Any = first.get_submodule("embedding").weight
            features = {"sentence_embedding": table[input_ids].mean(dim=1)}
        else:
            mask = torch.ones_like(input_ids)
            features = first(self._shared | {"input_ids": input_ids, "attention_mask": mask})
            features["attention_mask"] = mask * (torch.arange(mask.shape[1]) >= self._unpooled)
        for module in others:
            features = module(features)
        vectors: Tensor = features["sentence_embedding"]
        return vectors[:, : self._width]


def trace(source: Path, prefix: str, target: Path) -> None:
    """Write the files that `OnnxEncoder` reads, and check that it gives torch's vectors."""
    encoder = Encoder.load(source, "cpu", "float32", prefix)
    # Encoding also sets the tokenizer's truncation, as sentence-transformers wants it.
    expected = encoder.encode(_PROBES)
    tokenizer = getattr(encoder.model.tokenizer, "backend_tokenizer", encoder.model.tokenizer)
    if not isinstance(tokenizer, Tokenizer):
        raise ValueError("its tokenizer is written in Python")
    tokenizer.no_padding()
    tokenizer.save(str(target / TOKENIZER), pretty=False)
    usage = Usage(
        width=encoder.width,
        max_tokens=encoder.max_tokens,
        prompt=encoder.prompt or "",
        special_tokens=not _is_static(encoder),
    )
    (target / USAGE).write_text(usage.model_dump_json(), "utf-8")

    with quietly(), torch.no_grad():
        program = torch.onnx.export(
            _Unpadded(encoder).eval(),
            (torch.ones(3, 7, dtype=torch.int64),),
            dynamic_shapes=({0: "texts", 1: "tokens"},),
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program
    # Each node records the Python that it came from, with this machine's paths.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    # ONNX Runtime maps weights that lie in a file of their own, so unused tokens take no memory.
    program.save(target / NETWORK, external_data=True)

    found = OnnxEncoder(target).encode(_PROBES)
    distance = np.linalg.norm(found.vectors - expected.vectors, axis=1).max()
    if not distance < _MOST_DISTANCE or (found.cut != expected.cut).any():
        raise ValueError("the converted encoder gives other vectors")


def _is_static(encoder: Encoder) -> bool:
    return encoder.model.transformers_model is None


if __name__ == "__main__":
    try:
        trace(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
    # The exporter wraps an error of any library, whose first line says the most.
    except Exception as error:
        sys.exit(str(error.__cause__ or error).strip().partition("\n")[0] or type(error).__name__)
