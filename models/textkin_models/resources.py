"""Holds what a graph needs beside its texts: an encoder, files and caches."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from textkin_models.backends.interface import Backend
from textkin_models.backends.on_numpy import NUMPY
from textkin_models.encoder.embedder import Embedder
from textkin_models.encoder.precision import device_for
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.settings import Settings


class AnnotationCache(Protocol):
    """TAGME's answers as JSON, by the digests of the bodies."""

    def get(self, digests: Sequence[int]) -> dict[int, str]: ...

    def put(self, entries: Mapping[int, str]) -> None: ...


class MemoryAnnotations:
    """An `AnnotationCache` that lasts as long as the process."""

    def __init__(self) -> None:
        self._answers: dict[int, str] = {}

    def get(self, digests: Sequence[int]) -> dict[int, str]:
        return {digest: self._answers[digest] for digest in digests if digest in self._answers}

    def put(self, entries: Mapping[int, str]) -> None:
        self._answers.update(entries)


def _no_upload(name: str) -> bytes:
    raise LookupError(f"The options name the file {name!r}, which was not given.")


@dataclass(frozen=True)
class Resources:
    """The encoder, files and caches of one graph. By default they are in memory."""

    settings: Settings
    embedder: Embedder | None = None
    #: This gives the content of an entity list or of entity vectors that the options name.
    upload: Callable[[str], bytes] = _no_upload
    annotations: AnnotationCache = field(default_factory=MemoryAnnotations)
    #: With none given, torch computes on the device that the settings name.
    given_backend: Backend | None = None

    @property
    def backend(self) -> Backend:
        if self.given_backend:
            return self.given_backend
        # An exported model has no torch to import.
        from textkin_models.backends.on_torch import TorchBackend
        from textkin_models.device import choose_device

        return TorchBackend(choose_device(self.settings.device))

    @property
    def inference_backend(self) -> Backend:
        """With no gradients to take, a CPU does as well on numpy, and is spared torch's import."""
        on_cpu = not self.given_backend and device_for(self.settings.device) == "cpu"
        return NUMPY if on_cpu else self.backend

    @property
    def encoder(self) -> EncoderRef | None:
        return self.embedder.ref if self.embedder else None

    def read(self, pinned: str) -> bytes:
        """Return the content of a file that the options name as NAME#DIGEST, or by a bare key."""
        return self.upload(pinned.rpartition("#")[2])
