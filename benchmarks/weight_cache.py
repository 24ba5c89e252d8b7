"""Keeps trained networks on disk between accuracy runs. Timings never use it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np

from textkin_models.hgat.network import Hgat
from textkin_models.hgat.training import Trainer
from textkin_schema.arrays import Ints, Labelled


@contextmanager
def cached_weights(folder: Path) -> Iterator[None]:
    """Within the block, a training that has been made before is read back."""
    folder.mkdir(parents=True, exist_ok=True)
    fit = Trainer.fit

    def remembered(trainer: Trainer, unlabelled: Ints, stage: str, dev: Labelled | None) -> Hgat:
        network, labelled = trainer.network, trainer._labelled
        if dev or "edges" in vars(trainer._graph):
            # These have other texts, or a graph with hidden edges, which the name would not tell.
            return fit(trainer, unlabelled, stage, dev)
        # The untrained weights stand for the seed.
        arrays = [unlabelled, labelled.nodes, labelled.classes, *network.to_arrays().values()]
        options = trainer._options.model_dump(exclude={"word_smoothing", "student"})
        digest = hashlib.sha256(f"{trainer._graph.info.id} {options}".encode())
        digest.update(f"{network.options}".encode() + b"".join(a.tobytes() for a in arrays))
        path = folder / f"{digest.hexdigest()}.npz"
        if not path.exists():
            np.savez(path, **fit(trainer, unlabelled, stage, dev).to_arrays())
        with np.load(path) as saved:
            network.load_arrays(saved)
        return network

    with patch.object(Trainer, "fit", remembered):
        yield
