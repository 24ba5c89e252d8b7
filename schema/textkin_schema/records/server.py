"""What the user is told about the Neo4j server."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, SecretStr


class ServerStatus(BaseModel, frozen=True):
    """The managed server's state, or "external" when the user has named a server of their own."""

    state: Literal["running", "starting", "stopped", "external"]
    uri: str | None = None
    pid: int | None = None
    memory_bytes: int | None = None
    idle_minutes: float | None = None
    folder: Path | None = None
    log: Path | None = None


class Credentials(BaseModel, frozen=True):
    """What another tool needs in order to connect."""

    uri: str
    user: str
    password: SecretStr | None
    database: str
