"""Reads the server's version and the state of its indexes, for health checks."""

from textkin_graphstore.connection import Store
from textkin_graphstore.layout import INDEXES

_VERSION = "CALL dbms.components() YIELD name, versions WHERE name = 'Neo4j Kernel' RETURN versions"
_ONLINE = "SHOW INDEXES YIELD name, state WHERE state = 'ONLINE' RETURN name"


def server_version(store: Store) -> str:
    return str(store.read(_VERSION)[0][0][0])


def missing_indexes(store: Store) -> dict[str, str]:
    """Map the name of each index that is not online to the statement that creates it."""
    online = {found[0] for found in store.read(_ONLINE)}
    return {name: statement for name, statement in INDEXES.items() if name not in online}
