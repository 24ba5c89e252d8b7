"""Named arrays as bytes, in the safetensors format, which loads without unpickling."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray


def pack_arrays(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    return safetensors.numpy.save({k: np.ascontiguousarray(array) for k, array in arrays.items()})


def unpack_arrays(data: bytes) -> dict[str, NDArray[Any]]:
    return safetensors.numpy.load(data)
