"""Which sentence encoder made a vector."""

from pydantic import BaseModel, ConfigDict, Field


class EncoderRef(BaseModel):
    """One exact version of a sentence encoder."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    #: A full Hugging Face name, or the absolute path that a folder had when it was read.
    name: str
    #: The repository's commit, or the SHA-256 digest of the folder's files.
    revision: str = Field(pattern=r"^[0-9a-f]{40,64}$")
    local: bool

    @property
    def identity(self) -> str:
        """The key under which vectors may be reused. Moving a folder does not change it."""
        return f"sha256:{self.revision}" if self.local else f"{self.name}@{self.revision}"
