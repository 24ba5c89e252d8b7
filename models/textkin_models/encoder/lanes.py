"""Shares torch's threads among batches. That is faster than sharing out each small operation."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

T = TypeVar("T")


def in_lanes(work: Callable[[T], None], batches: Sequence[T], most_lanes: int) -> None:
    """Do the batches in up to `most_lanes` threads, each with a share of torch's own."""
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
