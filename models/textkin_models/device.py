"""Picks the device, and sets up its arithmetic."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from textkin_schema.errors import InputError

logger = logging.getLogger("textkin.models")


@cache
def choose_device(wanted: str) -> torch.device:
    """Turn the `device` setting into a device that has just been seen to compute.

    `auto` never takes MPS, where a batch that is too large cannot be told from any other fault.
    """
    if wanted == "auto":
        if torch.cuda.is_available():
            if not (fault := _fault_on(torch.device("cuda"))):
                return torch.device("cuda")
            logger.warning("PyTorch cannot compute on the GPU (%s), so the CPU is used.", fault)
        return torch.device("cpu")
    device = torch.device(wanted)
    if device.type == "cpu":
        return device
    is_cuda = device.type == "cuda"
    count = torch.cuda.device_count() if is_cuda else torch.backends.mps.is_available()
    if fault := "there is no such device" if (device.index or 0) >= count else _fault_on(device):
        raise InputError(
            f"TEXTKIN_DEVICE is {wanted}, but PyTorch cannot compute on that ({fault}). "
            "Unset it to use the best device that works."
        )
    return device


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """Treat tiny floats as zero, since arithmetic on decayed weights is many times slower.

    The setting holds for all of a thread's arithmetic, so the caller gets its own back.
    """
    before = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(before)


@contextmanager
def without_cudnn() -> Iterator[None]:
    """Keep an LSTM from cuDNN, whose TF32 would let an answer vary with the size of its batch.

    `cudnn.flags` would do, but it raises once the host program has set `fp32_precision`.
    """
    before, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
    try:
        yield
    finally:
        torch.backends.cudnn.enabled = before


def _fault_on(device: torch.device) -> str | None:
    """Try what the networks need. A build of PyTorch can list a GPU that it has no kernels for."""
    try:
        one, index = torch.ones(1, device=device), torch.zeros(1, dtype=torch.int64, device=device)
        torch.nn.functional.embedding_bag(
            index, one[None], index, mode="sum", per_sample_weights=one
        )
        one.scatter_reduce(0, index, one, "amax")
        one.sparse_mask(one.to_sparse())
        # A GPU reports a fault only when a result is fetched.
        (one[None] @ one[None]).cpu()
    # A build with no CUDA raises AssertionError.
    except (RuntimeError, AssertionError) as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None
