"""Says what a driver's error means for the user, and whether another try may cure it."""

import shutil

from neo4j.exceptions import (
    AuthError,
    ConfigurationError,
    ConnectionAcquisitionTimeoutError,
    DatabaseError,
    DriverError,
    IncompleteCommit,
    Neo4jError,
    ServiceUnavailable,
    SessionExpired,
    TransientError,
)

from textkin_graphstore.server.folder import ServerFolder
from textkin_graphstore.server.launcher import public_address
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.settings import Settings

UNREACHABLE = (ServiceUnavailable, SessionExpired, ConnectionAcquisitionTimeoutError)
FULL_DISK = ("No space left on device", "not enough space on the disk", "Disk quota exceeded")
#: Neo4j stops when a write fails, so bulk writes to the managed store leave it this much.
RESERVE_BYTES = 64 << 20


def fault_name(error: Exception) -> str:
    """Return the last part of a server's status code, such as "SyntaxError"."""
    return (error.code or "").rpartition(".")[2] if isinstance(error, Neo4jError) else ""


def is_out_of_memory(error: Exception) -> bool:
    return "OutOfMemory" in fault_name(error) or fault_name(error) == "TransactionMemoryLimit"


def overran(error: BaseException | None) -> bool:
    """Return whether the server ended a transaction, and undid it, for taking too long."""
    names = ("TransactionTimedOut", "LockClientStopped")
    return isinstance(error, Neo4jError) and fault_name(error).startswith(names)


def is_passing(error: Neo4jError | DriverError) -> bool:
    """Return whether the work was surely not committed, and may succeed if it is tried again."""
    if isinstance(error, IncompleteCommit) or _is_disk_full(error):
        return False
    return isinstance(error, UNREACHABLE) or error.is_retryable()


def require_room(settings: Settings) -> None:
    if _is_short_of_room(settings, RESERVE_BYTES):
        raise TextkinError(
            f"The managed Neo4j has under {RESERVE_BYTES >> 20} MB of disk space left. What it has "
            f"stored is safe. Make room in {settings.home} and repeat the command."
        )


def explain(error: Neo4jError | DriverError, settings: Settings) -> TextkinError | None:
    """Give the cause and the remedy, or None if the fault is in the query."""
    if settings.neo4j_uri is None:
        folder = ServerFolder.inside(settings.home)
        server = "The managed Neo4j"
        look = f"See {folder.path / 'logs' / 'debug.log'}, then run `textkin db stop` and retry."
        more_memory = "Raise TEXTKIN_NEO4J_HEAP (to 4g, say) and run `textkin db stop`."
        more_space = f"Make room in {folder.path} and run `textkin db stop`."
        sign_in = f"Delete {folder.password} and run `textkin db stop`, to get a new one."
    else:
        server = f"Neo4j at {public_address(settings.neo4j_uri)}"
        look = "Check that it is running, and that TEXTKIN_NEO4J_URI has its Bolt port and scheme."
        more_memory = "Raise its server.memory.heap.max_size and transaction memory limits."
        more_space = "Make room on its disk and restart it."
        sign_in = (
            "Check TEXTKIN_NEO4J_USER and TEXTKIN_NEO4J_PASSWORD. "
            "On Aura, the user may be the instance's id."
        )
        if fault := _explain_setting(error, settings, server):
            return fault

    if isinstance(error, AuthError) or fault_name(error) == "AuthenticationRateLimit":
        return TextkinError(f"{server} refused the user name or password. {sign_in}")
    if is_out_of_memory(error):
        return TextkinError(f"{server} ran out of memory. {more_memory}")
    # After a failed write, the server says only that it must be restarted.
    if _is_disk_full(error) or (
        isinstance(error, DatabaseError | TransientError) and _is_short_of_room(settings, 1 << 20)
    ):
        return TextkinError(f"{server} has no disk space left. {more_space}")
    if isinstance(error, IncompleteCommit):
        return TextkinError(
            f"{server} was lost during a write, which may or may not have been saved. "
            "Run the command again."
        )
    if isinstance(error, UNREACHABLE):
        return TextkinError(f"{server} cannot be reached: {_first_cause(error)}. {look}")
    if overran(error) or fault_name(error) == "LockAcquisitionTimeout":
        return TextkinError(f"{server} took too long over a query. Try again when it is less busy.")
    if isinstance(error, DatabaseError | TransientError):
        return TextkinError(f"{server} failed: {_first_cause(error)}. {look}")
    return None


def _explain_setting(error: Exception, settings: Settings, server: str) -> TextkinError | None:
    """Explain a fault in the settings for a user's own server."""
    name = fault_name(error)
    if isinstance(error, AuthError) and settings.neo4j_password is None:
        return TextkinError(f"{server} needs a password. Set TEXTKIN_NEO4J_PASSWORD.")
    if name == "CredentialsExpired":
        return TextkinError(
            f"{server} wants the password of {settings.neo4j_user!r} changed. "
            "Change it in Neo4j Browser or cypher-shell, then set TEXTKIN_NEO4J_PASSWORD."
        )
    if name == "DatabaseNotFound":
        named = settings.neo4j_database
        lacked = f"database {named!r}" if named else f"home database for {settings.neo4j_user!r}"
        return TextkinError(
            f"{server} has no {lacked}. Set TEXTKIN_NEO4J_DATABASE to one that it has."
        )
    if name == "TransactionHookFailed":
        return TextkinError(
            f"{server} refused a write: {_first_cause(error)}. A hosted plan, such as Aura's free "
            "one, caps the nodes and edges, and a graph has dozens of edges for each text. Delete "
            "projects or models, take a larger plan, or unset TEXTKIN_NEO4J_URI to use the "
            "managed server, which has no cap."
        )
    if name in ("Forbidden", "ForbiddenOnReadOnlyDatabase", "WriteOnReadOnlyAccessDatabase"):
        return TextkinError(
            f"{server} does not let {settings.neo4j_user!r} do this: {_first_cause(error)}. "
            "Set TEXTKIN_NEO4J_USER to a user who may write and create constraints."
        )
    if isinstance(error, ConfigurationError):
        return InputError(
            f"TEXTKIN_NEO4J_URI does not suit {server}. Remove any options after the port, "
            "and check that the server is Neo4j 5.26 or later."
        )
    return None


def _is_short_of_room(settings: Settings, wanted: int) -> bool:
    try:
        return settings.neo4j_uri is None and shutil.disk_usage(settings.home).free < wanted
    except OSError:
        return False


def _is_disk_full(error: Exception) -> bool:
    # Only the server's own faults are searched: a client error may quote the user's text.
    return isinstance(error, DatabaseError | TransientError) and (
        fault_name(error) == "OutOfDiskSpace" or any(sign in str(error) for sign in FULL_DISK)
    )


def _first_cause(error: BaseException) -> str:
    if isinstance(error, Neo4jError):
        text = error.message or str(error)
    elif error.__cause__ is not None:
        return _first_cause(error.__cause__)
    elif isinstance(error, BaseExceptionGroup):
        return _first_cause(error.exceptions[-1])
    else:
        text = (error.strerror if isinstance(error, OSError) else None) or str(error)
    return (text.strip() or type(error).__name__).splitlines()[0][:300].rstrip(".")
