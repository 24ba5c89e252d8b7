"""Identifies the sentence encoder that made a vector."""

from pydantic import BaseModel, Field


class EncoderRef(BaseModel, frozen=True, extra="forbid"):
    """This reference names one exact version of a sentence encoder."""

    #: The name is a full Hugging Face name, or a folder's absolute path when it was read.
    name: str
    #: The revision is the repository's commit, or the SHA-256 digest of the folder's files.
    revision: str = Field(pattern=r"^[0-9a-f]{40,64}$")
    local: bool
    #: This goes before each text, in place of any default prompt of the encoder's own.
    prefix: str = ""

    @property
    def identity(self) -> str:
        """Return the key under which vectors may be reused. Moving a folder does not change it."""
        files = f"sha256:{self.revision}" if self.local else f"{self.name}@{self.revision}"
        return f"{files} {self.prefix}" if self.prefix else files
