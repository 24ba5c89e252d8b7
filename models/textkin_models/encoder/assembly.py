"""Converts an encoder to ONNX straight from its files, which takes a moment and needs no torch."""

from pathlib import Path

import safetensors.numpy
from tokenizers import Tokenizer, normalizers, pre_tokenizers

from textkin_models.encoder.architectures import bert, modern_bert
from textkin_models.encoder.blueprint import TOKENS, WEIGHTS, BertShape, Blueprint
from textkin_models.encoder.on_onnx import NETWORK, TOKENIZER, USAGE, OnnxEncoder, Usage
from textkin_models.encoder.onnx_graph import Graph


def assemble(source: Path, blueprint: Blueprint, int8: bool, target: Path) -> None:
    """Write the files that `OnnxEncoder` reads, and check that it can."""
    # numpy can read bfloat16 here, since onnx has imported ml_dtypes.
    weights = safetensors.numpy.load_file(source / WEIGHTS)
    graph, shape = Graph(int8), blueprint.shape
    if isinstance(shape, BertShape):
        tokens = bert(graph, weights, shape)
    else:
        tokens = modern_bert(graph, weights, shape)
    if blueprint.pooling == "cls":
        vectors = graph("Gather", tokens, 0, axis=1)
    else:
        vectors = graph("ReduceMean", tokens, [1], keepdims=0)
    graph.save(vectors, target / NETWORK)
    tokenizer_of(source, blueprint).save(str(target / TOKENIZER), pretty=False)
    usage = Usage(
        width=shape.hidden_size,
        max_tokens=blueprint.max_tokens,
        prompt=blueprint.prompt,
        special_tokens=True,
    )
    (target / USAGE).write_text(usage.model_dump_json(), "utf-8")
    # Weights of the wrong shapes show only when the network runs.
    OnnxEncoder(target).encode(["a"])


def tokenizer_of(source: Path, blueprint: Blueprint) -> Tokenizer:
    """Set the tokenizer up as transformers would."""
    tokenizer, given = Tokenizer.from_file(str(source / TOKENS)), blueprint.tokenizing
    if given.is_word_piece:
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        tokenizer.normalizer = normalizers.BertNormalizer(
            handle_chinese_chars=given.tokenize_chinese_chars,
            strip_accents=given.strip_accents,
            lowercase=given.do_lower_case,
        )
    tokenizer.no_padding()
    tokenizer.enable_truncation(blueprint.max_tokens)
    return tokenizer
