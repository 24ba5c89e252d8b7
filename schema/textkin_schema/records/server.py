"""These records describe the Neo4j server to the user."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, SecretStr


class ServerStatus(BaseModel, frozen=True):
    """A status gives the managed server's state, or "external" for the user's own server."""

    state: Literal["running", "starting", "stopped", "external"]
    uri: str | None = None
    pid: int | None = None
    memory_bytes: int | None = None
    idle_minutes: float | None = None
    folder: Path | None = None
    log: Path | None = None


class Credentials(BaseModel, frozen=True):
    """Credentials are what a client needs in order to connect."""

    uri: str
    user: str
    password: SecretStr | None
    #: None means the user's home database.
    database: str | None
