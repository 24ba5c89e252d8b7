"""Identifies the sentence encoder that made a vector, and says how it was chosen."""

import hashlib
from collections.abc import Sequence
from pathlib import PurePath
from typing import Literal, Self, get_args

from pydantic import BaseModel, Field

Precision = Literal["int8", "float16", "float32"]
PRECISIONS: tuple[Precision, ...] = get_args(Precision)


class EncoderRef(BaseModel, frozen=True, extra="forbid"):
    """This reference names one exact version of a sentence encoder, or a joined view of several."""

    #: The name is a full Hugging Face name, or a folder's absolute path when it was read.
    name: str
    #: The revision is the repository's commit, or the SHA-256 digest of the folder's files.
    revision: str = Field(pattern=r"^[0-9a-f]{40,64}$")
    local: bool
    #: This goes before each text, in place of any default prompt of the encoder's own.
    prefix: str = ""
    #: The number format of the encoder's matrix products. A joined view's parts have their own.
    precision: Precision = "float32"
    #: A joined view has no files. Its vector is its parts' side by side, each times its weight.
    parts: tuple["EncoderRef", ...] = ()
    weights: tuple[float, ...] = ()

    @classmethod
    def joining(cls, parts: Sequence["EncoderRef"], weights: Sequence[float]) -> Self:
        """Name a joined view. The squares of the weights must sum to 1."""
        contents = repr([(p.identity, float(w)) for p, w in zip(parts, weights, strict=True)])
        return cls(
            name=" + ".join(part.short_name for part in parts),
            revision=hashlib.sha256(contents.encode()).hexdigest(),
            local=False,
            parts=tuple(parts),
            weights=tuple(weights),
        )

    @property
    def identity(self) -> str:
        """Return the key under which vectors may be reused. Moving a folder does not change it."""
        files = f"sha256:{self.revision}" if self.local else f"{self.name}@{self.revision}"
        if self.precision != "float32":
            files += f"+{self.precision}"
        return f"{files} {self.prefix}" if self.prefix else files

    @property
    def members(self) -> tuple["EncoderRef", ...]:
        """Return the encoders that have files: a joined view's parts, or else this one."""
        return self.parts or (self,)

    @property
    def short_name(self) -> str:
        return PurePath(self.name).name

    def in_precision(self, precision: Precision) -> "EncoderRef":
        return self.model_copy(update={"precision": precision})

    def without_paths(self) -> "EncoderRef":
        """Return a copy in which an encoder from a folder has only the folder's own name."""
        parts = tuple(part.without_paths() for part in self.parts)
        name = self.short_name if self.local else self.name
        return self.model_copy(update={"name": name, "parts": parts})


class Candidate(BaseModel):
    """An encoder that the labels could choose."""

    encoder: EncoderRef
    #: The leave-one-out squared error of ridge regression on its vectors, as a share of that of
    #: a regression that sees no text. It is None if the candidates were not compared.
    error: float | None = None


class EncoderChoice(BaseModel):
    """The encoder that the labels chose, and the candidates that they chose it from."""

    encoder: EncoderRef
    #: These are in the order in which they were offered, and joined views come last.
    candidates: list[Candidate]
    #: The number of labelled texts on which the candidates were compared.
    texts: int = 0
    #: The project's encoder before this choice, which only a clearly better one replaces.
    incumbent: EncoderRef | None = None
    #: The fingerprint is equal for two choices that were offered the same encoders.
    fingerprint: str

    @property
    def note(self) -> str:
        """Return a sentence or two on what was chosen, and against what."""
        name = self.encoder.short_name
        if not self.texts or len(self.candidates) == 1:
            return f"The encoder is {name}."
        ranked = sorted(self.candidates, key=lambda one: one.error or 0)
        # Of the joined views, which are many, only the chosen one is worth naming.
        named = (one for one in ranked if not one.encoder.parts or one.encoder == self.encoder)
        errors = ", ".join(f"{one.encoder.short_name} {one.error:.3f}" for one in named)
        verdict = f"The labels chose the encoder {name}"
        if self.encoder == self.incumbent:
            verdict = f"The encoder stays {name}, since no other is clearly better"
        elif ranked[0].encoder != self.encoder:
            verdict = f"The encoder is {name}, since no other is clearly better"
        return f"{verdict}. Leave-one-out errors on {self.texts:,} texts: {errors}."
