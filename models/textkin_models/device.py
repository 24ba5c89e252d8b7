"""Picks the device, and sets up its arithmetic."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from textkin_schema.errors import InputError


def choose_device(wanted: str) -> torch.device:
    """Turn the `device` setting into a device that is really there."""
    available = {"cuda": torch.cuda.is_available, "mps": _mps_works}
    if wanted == "auto":
        return torch.device(next((name for name, there in available.items() if there()), "cpu"))
    device = torch.device(wanted)
    missing = device.type in available and not available[device.type]()
    if missing or (device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count()):
        raise InputError(
            f"TEXTKIN_DEVICE is {wanted}, but PyTorch finds no such device here. "
            "Unset it to use the best device that is there."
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


def _mps_works() -> bool:
    """Some releases of PyTorch lack, on MPS, the sparse operations that the networks need."""
    if not torch.backends.mps.is_available():
        return False
    index, one = torch.zeros(1, dtype=torch.int64, device="mps"), torch.ones(1, device="mps")
    try:
        torch.nn.functional.embedding_bag(
            index, one[None], index, mode="sum", per_sample_weights=one
        )
        one.scatter_reduce(0, index, one, "amax")
        one.sparse_mask(one.to_sparse())
    except RuntimeError:
        return False
    return True
