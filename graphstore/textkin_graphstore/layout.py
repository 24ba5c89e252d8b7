"""Creates and checks the store's indexes, and checks and migrates its format.

Each of our nodes has the label `Textkin`, and every query and index of nodes is tied to that label.
So a database can be shared with nodes that are not ours, even ones labelled `Text` or `Job`.
"""

from collections.abc import Callable
from weakref import WeakSet

from neo4j.exceptions import ClientError

from textkin_graphstore import projects
from textkin_graphstore.connection import Store, connect
from textkin_graphstore.corpus import sources
from textkin_graphstore.server.faults import fault_name
from textkin_schema.errors import TextkinError
from textkin_schema.keys import uid
from textkin_schema.settings import Settings

#: A migration takes one project to the next format, and must be safe to repeat. The first starts
#: from format 1. Stores and restored backups use the same list; see docs/store.md.
MIGRATIONS: list[Callable[[Store, str], None]] = [sources.adopt_earlier]

_STATEMENTS = (
    "CREATE CONSTRAINT textkin_uid IF NOT EXISTS FOR (n:Textkin) REQUIRE n.uid IS UNIQUE",
    "CREATE CONSTRAINT textkin_key IF NOT EXISTS FOR (n:Textkin) REQUIRE n.key IS UNIQUE",
    "CREATE INDEX textkin_position IF NOT EXISTS FOR (n:Textkin) ON (n.project, n.position)",
    "CREATE INDEX textkin_alias IF NOT EXISTS FOR (n:Textkin) ON (n.alias)",
    "CREATE INDEX textkin_graph IF NOT EXISTS FOR (n:Textkin) ON (n.graph)",
    "CREATE INDEX textkin_ranking IF NOT EXISTS FOR ()-[r:PREDICTED]-() ON (r.ranking, r.score)",
)
INDEXES = {statement.partition(" IF ")[0].split()[-1]: statement for statement in _STATEMENTS}
_SEARCH = "CREATE FULLTEXT INDEX textkin_body IF NOT EXISTS FOR (n:Textkin) ON EACH [n.body]"
_AWAIT_INDEXES = "UNWIND $names AS name CALL db.awaitIndex(name, 300)"
_VERSION = "MATCH (f:Textkin {uid: $uid}) RETURN f.version AS version"
_STAMP = """
MERGE (f:Textkin {uid: $uid})
ON CREATE SET f:StoreFormat, f.version = $version
WITH f WHERE f.version < $version
SET f.version = $version
"""
_FORMAT_UID = uid("format")

_checked: WeakSet[Store] = WeakSet()
_searchable: WeakSet[Store] = WeakSet()

_SERVER_VERSION = (
    "CALL dbms.components() YIELD name, versions WHERE name = 'Neo4j Kernel' RETURN versions"
)
_ONLINE = "SHOW INDEXES YIELD name, state WHERE state = 'ONLINE' RETURN name"


def open_store(settings: Settings) -> Store:
    """Connect, setting up a new store, migrating an older one and refusing a later one."""
    store = connect(settings)
    if store not in _checked:
        check_format(store)
        _checked.add(store)
    return store


def format_version() -> int:
    return 1 + len(MIGRATIONS)


def check_format(store: Store) -> None:
    found = store.read(_VERSION, uid=_FORMAT_UID)
    stored, ours = found[0]["version"] if found else None, format_version()
    if stored == ours:
        return
    if stored and stored > ours:
        raise TextkinError(
            f"This store has format {stored}, and this textkin reads formats up to "
            f"{ours}. Upgrade textkin. Nothing was changed."
        )
    _create_indexes(store, INDEXES)
    if stored:
        # A half-restored project is migrated when its restore ends.
        for project in projects.project_names(store):
            migrate_project(store, project, stored)
    store.write(_STAMP, uid=_FORMAT_UID, version=ours)


def prepare_search(store: Store) -> None:
    """Index the bodies' words. That makes every ingest dearer, so it waits for the first search."""
    if store not in _searchable:
        _create_indexes(store, {"textkin_body": _SEARCH})
        _searchable.add(store)


def migrate_project(store: Store, project: str, stored_format: int) -> None:
    for migration in MIGRATIONS[stored_format - 1 :]:
        migration(store, project)


def server_version(store: Store) -> str:
    return str(store.read(_SERVER_VERSION)[0][0][0])


def missing_indexes(store: Store) -> dict[str, str]:
    """Map the name of each index that is not online to the statement that creates it."""
    online = {found[0] for found in store.read(_ONLINE)}
    return {name: statement for name, statement in INDEXES.items() if name not in online}


def _create_indexes(store: Store, statements: dict[str, str]) -> None:
    for statement in statements.values():
        try:
            store.write(statement)
        except ClientError as error:
            # IF NOT EXISTS does not cover an index that another process makes at the same moment.
            if fault_name(error) != "EquivalentSchemaRuleAlreadyExists":
                raise
    store.write(_AWAIT_INDEXES, names=list(statements))
