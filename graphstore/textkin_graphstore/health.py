"""What `doctor` asks the server."""

from textkin_graphstore.connection import Store
from textkin_graphstore.layout import INDEXES

_VERSION = "CALL dbms.components() YIELD name, versions WHERE name = 'Neo4j Kernel' RETURN versions"
_ONLINE = "SHOW INDEXES YIELD name, state WHERE state = 'ONLINE' RETURN name"


def server_version(store: Store) -> str:
    return str(store.read(_VERSION)[0][0][0])


def missing_indexes(store: Store) -> dict[str, str]:
    """The statement that makes each of ours that is not online, by the index's name."""
    online = {found[0] for found in store.read(_ONLINE)}
    return {name: statement for name, statement in INDEXES.items() if name not in online}
