"""Picks the device."""

import torch

from textkin.schema.errors import InputError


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


def _mps_works() -> bool:
    """Some releases of PyTorch lack, on MPS, the sums over edges that the networks need."""
    if not torch.backends.mps.is_available():
        return False
    index, one = torch.zeros(1, dtype=torch.int64, device="mps"), torch.ones(1, device="mps")
    try:
        torch.nn.functional.embedding_bag(
            index, one[None], index, mode="sum", per_sample_weights=one
        )
        one.scatter_reduce(0, index, one, "amax")
    except RuntimeError:
        return False
    return True
