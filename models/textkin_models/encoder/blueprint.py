"""Reads an encoder's configuration, if its network is one that can be assembled without torch.

Whatever these records do not describe is left to sentence-transformers, so they accept little.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict
from safetensors import SafetensorError, safe_open

from textkin_models.encoder.batching import MOST_TOKENS
from textkin_models.encoder.folder import MODULES

WEIGHTS, TOKENS = "model.safetensors", "tokenizer.json"

_PLAIN_TEXT = {"text": {"method": "forward", "method_output_name": "last_hidden_state"}}
_PLAIN_TRANSFORMER = {
    "do_lower_case": False,
    "transformer_task": "feature-extraction",
    "modality_config": _PLAIN_TEXT,
    "module_output_name": "token_embeddings",
}
# Older checkpoints, and those with a head, give their weights other names.
_FIRST_NORMS = {"embeddings.LayerNorm.weight", "embeddings.norm.weight"}
_POOLING_FLAGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}


class Shape(BaseModel):
    """These fields of `config.json` are common to the architectures."""

    model_config = ConfigDict(protected_namespaces=())

    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    max_position_embeddings: int
    is_decoder: Literal[False] = False
    is_causal: Literal[False] = False
    auto_map: None = None
    quantization_config: None = None


class BertShape(Shape):
    """The configuration of BERT, or of MPNet, which adds a bias for the distance between tokens."""

    model_type: Literal["bert", "mpnet"]
    hidden_act: Literal["gelu"]
    layer_norm_eps: float
    position_embedding_type: Literal["absolute"] = "absolute"


class _Rotation(BaseModel, extra="forbid"):
    rope_type: Literal["default"]
    rope_theta: float


class ModernBertShape(Shape):
    """The configuration of ModernBERT, as either release 4 or 5 of transformers saves it."""

    model_type: Literal["modernbert"]
    hidden_activation: Literal["gelu", "silu"]
    norm_eps: float
    local_attention: int
    norm_bias: Literal[False]
    attention_bias: Literal[False]
    mlp_bias: Literal[False]
    global_attn_every_n_layers: int = 3
    global_rope_theta: float = 160_000
    local_rope_theta: float = 10_000
    layer_types: list[Literal["full_attention", "sliding_attention"]] | None = None
    rope_parameters: dict[str, _Rotation] | None = None
    rope_scaling: None = None

    def is_local(self, layer: int) -> bool:
        if self.layer_types:
            return self.layer_types[layer] == "sliding_attention"
        return layer % self.global_attn_every_n_layers > 0

    def rope_theta(self, local: bool) -> float:
        if given := self.rope_parameters:
            return given["sliding_attention" if local else "full_attention"].rope_theta
        return self.local_rope_theta if local else self.global_rope_theta


class Tokenizing(BaseModel):
    """These fields of `tokenizer_config.json` overrule `tokenizer.json`."""

    tokenizer_class: Literal[
        "BertTokenizer",
        "BertTokenizerFast",
        "MPNetTokenizer",
        "PreTrainedTokenizer",
        "PreTrainedTokenizerFast",
        "TokenizersBackend",
    ]
    model_max_length: float = MOST_TOKENS
    do_lower_case: bool = True
    strip_accents: bool | None = None
    tokenize_chinese_chars: bool = True
    truncation_side: Literal["right"] = "right"
    split_special_tokens: Literal[False] = False
    add_prefix_space: Literal[False] | None = None
    chat_template: None = None

    @property
    def is_word_piece(self) -> bool:
        return self.tokenizer_class.startswith(("Bert", "MPNet"))


class _Prompting(BaseModel):
    prompts: dict[str, str] = {}
    default_prompt_name: str | None = None
    truncate_dim: None = None


@dataclass(frozen=True)
class Blueprint:
    """A transformer whose tokens are pooled, with no further layer."""

    shape: BertShape | ModernBertShape
    tokenizing: Tokenizing
    pooling: str
    max_tokens: int
    prompt: str

    @classmethod
    def of(cls, folder: Path, prefix: str) -> Self | None:
        """Return None for any other encoder, and for a damaged one."""
        try:
            return cls._read(folder, prefix)
        except (OSError, ValueError, LookupError, TypeError, AttributeError, SafetensorError):
            return None

    @classmethod
    def _read(cls, folder: Path, prefix: str) -> Self | None:
        modules, config = _json(folder / MODULES), _json(folder / "config.json")
        kinds = [module["type"].rpartition(".")[2] for module in modules]
        if kinds not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
            return None
        shape = (ModernBertShape if config["model_type"] == "modernbert" else BertShape)(**config)
        tokenizing = Tokenizing(**_json(folder / "tokenizer_config.json"))
        saved = folder / "config_sentence_transformers.json"
        prompting = _Prompting(**_json(saved) if saved.exists() else {})
        prompt = prefix or prompting.prompts.get(prompting.default_prompt_name or "", "")
        transformer = _json(folder / "sentence_bert_config.json")
        longest = min(tokenizing.model_max_length, shape.max_position_embeddings)
        longest = min(transformer.pop("max_seq_length", None) or longest, MOST_TOKENS)
        pooling = _json(folder / modules[1]["path"] / "config.json")
        flags = [name for name, on in pooling.items() if name.startswith("pooling_mode_") and on]
        [mode] = [_POOLING_FLAGS[flag] for flag in flags] or [pooling["pooling_mode"]]
        plain = (
            not modules[0]["path"]
            and all(_PLAIN_TRANSFORMER[name] == value for name, value in transformer.items())
            and mode in _POOLING_FLAGS.values()
            and (pooling.get("include_prompt", True) or not prompt)
            and (folder / TOKENS).is_file()
            and not _FIRST_NORMS.isdisjoint(opened_weights(folder).keys())
        )
        return cls(shape, tokenizing, mode, int(longest), prompt) if plain else None


def opened_weights(folder: Path) -> Any:
    """Open the weights' file, and read none of them yet."""
    return safe_open(folder / WEIGHTS, "numpy")


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())
