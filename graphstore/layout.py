"""The store's indexes and its format version.

Each of our nodes has the label `Textkin`, and every index and query is tied to that label. So a
database can be shared with nodes that are not ours, even ones labelled `Text` or `Job`.
"""

from weakref import WeakSet

from textkin.graphstore.connection import Store, connect
from textkin.schema.errors import TextkinError
from textkin.schema.keys import uid
from textkin.schema.settings import Settings

FORMAT_VERSION = 1

_INDEXES = (
    "CREATE CONSTRAINT textkin_uid IF NOT EXISTS FOR (n:Textkin) REQUIRE n.uid IS UNIQUE",
    "CREATE CONSTRAINT textkin_key IF NOT EXISTS FOR (n:Textkin) REQUIRE n.key IS UNIQUE",
    "CREATE INDEX textkin_position IF NOT EXISTS FOR (n:Textkin) ON (n.project, n.position)",
    "CREATE INDEX textkin_graph IF NOT EXISTS FOR (n:Textkin) ON (n.graph)",
)
_AWAIT_INDEXES = "UNWIND $names AS name CALL db.awaitIndex(name, 300)"
_VERSION = "MATCH (f:Textkin {uid: $uid}) RETURN f.version AS version"
_STAMP = "MERGE (f:Textkin {uid: $uid}) ON CREATE SET f:StoreFormat, f.version = $version"

_checked: WeakSet[Store] = WeakSet()


def open_store(settings: Settings) -> Store:
    """Connect, setting up a new store and refusing one that a later release has written."""
    store = connect(settings)
    if store not in _checked:
        check_format(store)
        _checked.add(store)
    return store


def check_format(store: Store) -> None:
    found = store.read(_VERSION, uid=uid("format"))
    if not found:
        for statement in _INDEXES:
            store.write(statement)
        store.write(_AWAIT_INDEXES, names=[statement.split()[2] for statement in _INDEXES])
        store.write(_STAMP, uid=uid("format"), version=FORMAT_VERSION)
    elif found[0]["version"] > FORMAT_VERSION:
        raise TextkinError(
            f"This store has format {found[0]['version']}, and this textkin reads formats up to "
            f"{FORMAT_VERSION}. Upgrade textkin. Nothing was changed."
        )
