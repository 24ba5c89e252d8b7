"""Tunes a sentence encoder, so that texts of one class come to lie together."""

import math
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize

from textkin_models.encoder.encoder import load_model, quietly, without_onednn
from textkin_models.evaluation.calibration import calibrated
from textkin_models.evaluation.multilabel import decide
from textkin_models.evaluation.shares import correct_shares
from textkin_models.normalisation import spread_of
from textkin_schema.arrays import Floats, Ints
from textkin_schema.progress import report_progress
from textkin_schema.records.reports import Calibration

_BATCH = 16
# Batches are cut from this many batches' texts in order of length, so little goes on padding.
_BATCHES_SORTED = 8
_MOST_CHARACTERS = 600
_MULTI_LABEL_SCALE = 10.0
_WARM_UP = 0.1
_HEAD_RATE = 1e-3
#: The weight of staying near a text's untuned vector, which keeps the graph's neighbours apt.
_ANCHORING = 0.3

_TRUSTED_SHARE = 0.5
_FEWEST_PSEUDO_LABELS, _PSEUDO_LABELS_PER_CLASS = 1500, 60
_MOST_REPEATS = 4


def choose_examples(
    known: NDArray[np.bool_], scores: Floats, multi_label: bool, seed: int
) -> tuple[Ints, Floats, Ints]:
    """Return rows of `scores`, the targets of the known texts and those rows, and the draws."""
    random, classes = np.random.default_rng(seed), known.shape[1]
    rows, pseudo_labels = np.empty(0, np.int64), known[:0]
    if len(scores):
        threshold = None
        if multi_label:
            # Above this threshold, these texts get as many labels as the known ones have.
            threshold = np.quantile(scores, 1 - known.mean(), keepdims=True)
        elif (sizes := known.sum(axis=0)).all():
            offsets = correct_shares(scores, sizes).offsets
            scores = calibrated(scores, Calibration(offsets=offsets.tolist()), False)
        surest = np.argsort(-scores.max(axis=1), kind="stable")
        by_class = (surest[scores.argmax(axis=1)[surest] == number] for number in range(classes))
        trusted = [own[: math.ceil(_TRUSTED_SHARE * len(own))] for own in by_class]
        most = max(_FEWEST_PSEUDO_LABELS, _PSEUDO_LABELS_PER_CLASS * classes)
        rows = random.permutation(np.concatenate(trusted))[:most]
        pseudo_labels = decide(scores[rows], threshold, at_least_one=True)
    # The labels are repeated until they are a third of all, or have been seen often enough.
    repeats = min(max(math.ceil(len(rows) / 2 / len(known)), 2), _MOST_REPEATS)
    draws = np.append(np.tile(np.arange(len(known)), repeats), len(known) + np.arange(len(rows)))
    return rows, np.vstack([known, pseudo_labels]).astype(np.float32), draws


class TuningExamples(NamedTuple):
    """The labelled and pseudo-labelled texts that an encoder is tuned on."""

    bodies: Sequence[str]
    #: The targets lie from 0 to 1: [texts, classes].
    targets: Floats
    #: These vectors come from the untuned encoder.
    vectors: Floats
    #: These rows are learnt, in any order. One may come several times.
    draws: Ints
    multi_label: bool
    #: The encoder reads this before each body.
    prefix: str = ""


def tune(
    folder: Path,
    out: Path,
    examples: TuningExamples,
    rate: float,
    seed: int,
    device: str,
    precision: str,
    title: str,
) -> None:
    """Tune the encoder in `folder`, and save it to `out`."""
    model = load_model(folder).to(device).train()
    if model.transformers_model is not None:
        # Few rows of these tables would be learnt, and the optimiser would go through them all.
        for module in model.modules():
            if isinstance(module, nn.Embedding):
                module.requires_grad_(False)
    targets, anchors = (torch.as_tensor(a, device=device).float() for a in examples[1:3])
    # Distances count by how far this encoder's vectors lie apart.
    spread = spread_of(examples.vectors)
    head = _Head(anchors, spread, targets, examples.multi_label)
    tuned = [weights for weights in model.parameters() if weights.requires_grad]
    groups = [{"params": tuned, "lr": rate}, {"params": head.parameters(), "lr": _HEAD_RATE}]
    optimiser = torch.optim.AdamW(groups, fused=True)
    batches = list(_batches(examples, np.random.default_rng(seed)))
    rising = math.ceil(_WARM_UP * len(batches))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / rising, 1 - step / len(batches))
    )
    prompt = examples.prefix or model.prompts.get(model.default_prompt_name or "")
    halved = precision != "float32" and device == "cpu" and _has_bfloat16()
    with (
        # Dropout draws from torch's global state, which is the caller's again afterwards.
        torch.random.fork_rng([device] if device.startswith("cuda") else []),
        nullcontext() if halved else without_onednn(),
    ):
        torch.manual_seed(seed)
        for done, rows in enumerate(batches):
            report_progress(title, done, len(batches))
            bodies = [examples.bodies[row][:_MOST_CHARACTERS] for row in rows]
            features = {
                name: value.to(device) if isinstance(value, Tensor) else value
                for name, value in model.preprocess(bodies, prompt=prompt).items()
            }
            with torch.autocast("cpu", torch.bfloat16, enabled=halved):
                pooled = model(features)["sentence_embedding"]
            vectors = normalize(pooled[:, : anchors.shape[1]].float())
            drift = (1 - (vectors * anchors[rows]).sum(1).mean()) / spread**2
            optimiser.zero_grad()
            torch.autograd.backward(head.loss(vectors, targets[rows]) + _ANCHORING * drift)
            nn.utils.clip_grad_norm_(tuned, 1.0)
            optimiser.step()
            schedule.step()
    with quietly():
        model.cpu().save(str(out), create_model_card=False)


def _has_bfloat16() -> bool:
    """Older releases of torch cannot tell, which means no."""
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(capabilities.get("avx512_bf16"))


class _Head(nn.Module):
    """Scores a vector by its cosine to each class's direction, which starts at the class's mean."""

    def __init__(self, vectors: Tensor, spread: float, targets: Tensor, multi_label: bool) -> None:
        super().__init__()
        self._centre, self._multi_label = vectors.mean(0), multi_label
        self.directions = nn.Parameter(normalize(targets.T @ (vectors - self._centre)))
        self.bias = nn.Parameter(targets.mean(0).logit(1e-3) * multi_label)
        # With few classes a large scale soon saturates, and learns only wrong pseudo-labels.
        scale = _MULTI_LABEL_SCALE if multi_label else 2 * math.log2(targets.shape[1])
        self._scale = scale / spread

    def loss(self, vectors: Tensor, targets: Tensor) -> Tensor:
        logits = self._scale * (vectors - self._centre) @ normalize(self.directions).T + self.bias
        if self._multi_label:
            return binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(1).mean()
        return cross_entropy(logits, targets)


def _batches(examples: TuningExamples, random: np.random.Generator) -> Iterator[list[int]]:
    draws, size = random.permutation(examples.draws).tolist(), _BATCH * _BATCHES_SORTED
    for start in range(0, len(draws), size):
        rows = sorted(draws[start : start + size], key=lambda row: len(examples.bodies[row]))
        for first in random.permutation(np.arange(0, len(rows), _BATCH)):
            yield rows[first : first + _BATCH]
