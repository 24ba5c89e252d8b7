"""Fetches Neo4j Browser's jar. The jar is GPL-3, so it is never shipped."""

from pathlib import Path

from textkin_schema.fetch import Artefact, fetch
from textkin_schema.settings import Settings

_VERSION = "5.24.0"
_JAR = Artefact(
    f"org.neo4j.client:neo4j-browser:{_VERSION}",
    14_940_864,
    "064b3291c4236002c9ea04c89592ebebc80fe1f790eda36642599c9a1ee80bb8",
)


def browser_jar(settings: Settings) -> Path:
    name, title = f"neo4j-browser-{_VERSION}", f"Neo4j Browser {_VERSION}"
    return fetch([_JAR], name, settings, title=title, licence="GPL-3.0") / _JAR.filename
