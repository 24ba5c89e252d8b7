"""Fetches the jars of the managed Neo4j server. They are GPL-3, so they are never shipped."""

import hashlib
from importlib.resources import files
from pathlib import Path

from textkin_schema.errors import InputError
from textkin_schema.fetch import Artefact, fetch, missing_from
from textkin_schema.settings import Settings


def locked_jars() -> list[Artefact]:
    """Read the lines of `coordinates size sha256` that scripts/lock_neo4j.py wrote."""
    lines = files(__package__).joinpath("neo4j.lock").read_text("utf-8").splitlines()
    rows = (line.split() for line in lines if line and not line.startswith("#"))
    return [Artefact(coordinates, int(size), sha256) for coordinates, size, sha256 in rows]


def neo4j_jars(settings: Settings) -> Path:
    """Return the folder of the server's jars, downloading them at first use."""
    jars = locked_jars()
    version = _version(jars)
    if settings.neo4j_jars is not None:
        _check_offline_folder(settings.neo4j_jars, jars, version)
        return settings.neo4j_jars
    return fetch(
        jars,
        _folder_name(jars),
        settings,
        title=f"Neo4j Community {version}",
        licence="GPL-3.0",
        offline_remedy=(
            "With no network, set TEXTKIN_NEO4J_JARS to a copy of the jars, "
            "or TEXTKIN_NEO4J_URI to a server of your own."
        ),
    )


def jars_are_here(settings: Settings) -> bool:
    """Say whether the jars have been downloaded, or the user has named a folder of them."""
    jars = locked_jars()
    return bool(settings.neo4j_jars) or not missing_from(settings.cache / _folder_name(jars), jars)


def _version(jars: list[Artefact]) -> str:
    server = next(jar for jar in jars if jar.coordinates.startswith("org.neo4j:neo4j:"))
    return server.coordinates.split(":")[2]


def _folder_name(jars: list[Artefact]) -> str:
    # The whole folder is the class path, so another list of jars needs another folder.
    fingerprint = hashlib.sha256("".join(jar.sha256 for jar in jars).encode()).hexdigest()[:8]
    return f"neo4j-{_version(jars)}-{fingerprint}"


def _digest(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else None


def _check_offline_folder(folder: Path, jars: list[Artefact], version: str) -> None:
    remedy = f"Copy the neo4j-{version}-* folder from textkin's cache on a machine with a network."
    if not folder.is_dir():
        raise InputError(f"TEXTKIN_NEO4J_JARS names {folder}, which is not a folder. {remedy}")
    try:
        wrong = [jar.filename for jar in jars if _digest(folder / jar.filename) != jar.sha256]
    except OSError as error:
        raise InputError(f"TEXTKIN_NEO4J_JARS cannot be read: {error}. {remedy}") from error
    if wrong:
        raise InputError(
            f"TEXTKIN_NEO4J_JARS names {folder}, where {len(wrong)} of the {len(jars)} jars are "
            f"missing or altered, such as {wrong[0]}. {remedy}"
        )
