"""Runs Cypher that the user typed, so that a slip cannot change the store or run for ever.

READ mode alone is not enough: Neo4j does not guarantee it, and counts LOAD CSV as a read.
"""

import base64
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from neo4j import Record, ResultSummary, Session
from neo4j.exceptions import BrokenRecordError, ClientError, Neo4jError
from neo4j.graph import Node, Path, Relationship
from neo4j.spatial import Point
from neo4j.time import Date, DateTime, Duration, Time
from pydantic import JsonValue
from pydantic_core import to_json

from textkin_graphstore.connection import Store
from textkin_graphstore.server.faults import fault_name, is_out_of_memory
from textkin_schema.errors import InputError
from textkin_schema.records.queries import QueryResult

ALLOWED_PROCEDURES = (
    "db.labels",
    "db.propertyKeys",
    "db.relationshipTypes",
    "db.schema.nodeTypeProperties",
    "db.schema.relTypeProperties",
    "db.schema.visualization",
)
ALLOWED_COMMANDS = ("ShowConstraints", "ShowFunctions", "ShowIndexes", "ShowProcedures")

# The server counts milliseconds, and takes zero to mean no limit.
SHORTEST_TIMEOUT, LONGEST_TIMEOUT = 0.001, 1e9

# This matches the options that may stand before a query's first clause.
PREAMBLE = re.compile(
    r"(?:[\s;]+|\w+\s*=\s*\w+|(?:CYPHER|(?P<mode>EXPLAIN|PROFILE))\b|[\d.]+)*", re.IGNORECASE
)
STRING_COMMENT_OR_QUOTED_NAME = re.compile(
    r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|//[^\n\r]*|/\*.*?\*/|`(?P<name>(?:``|[^`])*)`""",
    re.DOTALL,
)
LOAD_CSV = re.compile(r"\bLOAD\s+CSV\b", re.IGNORECASE)
PROCEDURE_CALL = re.compile(r"\bCALL\s+(\w+(?:\s*\.\s*\w+)+)", re.IGNORECASE)

ONLY_READING = (
    "The query writes to the store or administers the server, and only reading is allowed here. "
    "Use MATCH and RETURN, or connect another Neo4j client."
)
NO_LOAD_CSV = "LOAD CSV is not allowed here. Load files with `textkin ingest`."


def run_readonly(
    store: Store,
    query: str,
    parameters: Mapping[str, object],
    *,
    timeout_seconds: float,
    max_rows: int,
    max_bytes: int | None = None,
) -> QueryResult:
    """Run one reading query. Anything else, and any fault in the query, raises InputError."""
    if not SHORTEST_TIMEOUT <= timeout_seconds <= LONGEST_TIMEOUT:
        raise InputError(f"The time limit is {timeout_seconds}. Give a positive number of seconds.")
    if max_rows < 1:
        raise InputError(f"The row limit is {max_rows}. Give 1 or more.")
    check_text(query)

    def guarded(session: Session) -> QueryResult:
        # The transaction is never committed. The session's end rolls it back.
        transaction = session.begin_transaction(timeout=timeout_seconds)
        try:
            check_plan(transaction.run(f"EXPLAIN\n{query}", dict(parameters)).consume())
            result = transaction.run(query, dict(parameters))
            columns, rows = list(result.keys()), _rows(islice(result, max_rows), max_bytes)
            return QueryResult(columns=columns, rows=rows, truncated=result.peek() is not None)
        except InputError:
            raise
        except Neo4jError as error:
            if refusal := _refusal(error, parameters, timeout_seconds):
                raise refusal from error
            raise
        except (BrokenRecordError, OverflowError, TypeError, ValueError) as error:
            raise InputError(
                f"A parameter or result cannot pass between Python and Neo4j: {error}. "
                "Use strings, 64-bit numbers, lists and maps."
            ) from error

    return store.in_session(guarded, read_only=True, fetch_size=min(max_rows + 1, 10_000))


def _rows(records: Iterable[Record], max_bytes: int | None) -> list[list[JsonValue]]:
    rows, size = [], 0
    for record in records:
        rows.append([_plain(value) for value in record])
        if max_bytes is not None and (size := size + len(to_json(rows[-1]))) > max_bytes:
            raise InputError(
                f"The result is larger than {max_bytes:,} bytes. Return only the properties that "
                "you need, or add a LIMIT before any collect()."
            )
    return rows


def check_text(query: str) -> None:
    code = _code_of(query)
    preamble = PREAMBLE.match(code)
    if preamble is None or preamble.end() == len(code):
        raise InputError("The query is empty. Try: MATCH (t:Text) RETURN t.id LIMIT 5")
    # With PROFILE, asking for the plan could run the query.
    if preamble["mode"]:
        raise InputError(f"Plans are not shown here. Remove {preamble['mode'].upper()}.")
    # A plan leaves out some subqueries, such as those inside a list comprehension.
    if LOAD_CSV.search(code):
        raise InputError(NO_LOAD_CSV)
    for name in PROCEDURE_CALL.findall(code):
        _check_procedure("".join(name.split()))


def _code_of(query: str) -> str:
    """Return the query without its strings, comments and quoting."""

    def blank(quoted: re.Match[str]) -> str:
        name = re.sub(r"[^\w.]", "_", quoted["name"] or "")
        return f" {name} "

    # Cypher decodes these escapes everywhere, keywords included, before it parses.
    decoded = re.sub(
        r"\\\\|\\u([0-9a-fA-F]{4})",
        lambda escape: chr(int(escape[1], 16)) if escape[1] else escape[0],
        query,
    )
    return STRING_COMMENT_OR_QUOTED_NAME.sub(blank, decoded)


def check_plan(summary: ResultSummary) -> None:
    if summary.query_type != "r" or summary.database == "system" or summary.plan is None:
        raise InputError(ONLY_READING)
    for operator, details in _operators(summary.plan):
        if operator == "LoadCSV":
            raise InputError(NO_LOAD_CSV)
        if operator == "ProcedureCall":
            _check_procedure(details.partition("(")[0])
        if operator.startswith(("Show", "Terminate")) and operator not in ALLOWED_COMMANDS:
            raise InputError(ONLY_READING)


def _check_procedure(name: str) -> None:
    if name not in ALLOWED_PROCEDURES:
        allowed = ", ".join(ALLOWED_PROCEDURES)
        raise InputError(f"The procedure {name} is not allowed here. Call one of: {allowed}.")


def _operators(plan: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    pending = [plan]
    while pending:
        step = pending.pop()
        yield step["operatorType"].partition("@")[0], step.get("args", {}).get("Details", "")
        pending.extend(step.get("children", ()))


def _refusal(error: Neo4jError, parameters: Mapping[str, object], limit: float) -> Exception | None:
    """Translate an error that the user's query caused. The store explains all other errors."""
    name, message = fault_name(error), (error.message or "").strip()
    if name.startswith("TransactionTimedOut"):
        return InputError(
            f"The query ran past its limit of {limit:g} seconds. Narrow it, or raise the limit."
        )
    if is_out_of_memory(error) or name == "StackOverFlowError":
        return InputError("The query needs more memory than Neo4j has. Narrow it, or add a LIMIT.")
    if name == "ParameterMissing":
        bound = ", ".join(f"${name}" for name in sorted(parameters)) or "none"
        return InputError(f"{message}. The parameters that have values are: {bound}.")
    if name == "AccessMode":
        return InputError(ONLY_READING)
    if isinstance(error, ClientError) or ".Statement." in (error.code or ""):
        return InputError(f"Neo4j refused the query: {_without_explain(message)}")
    return None


def _without_explain(message: str) -> str:
    """Give a syntax error's position in what the user typed, not in what we sent."""
    return re.sub(
        r"\(line (\d+), column (\d+) \(offset: \d+\)\)",
        lambda position: f"(line {max(int(position[1]) - 1, 1)}, column {position[2]})",
        message,
    )


def _plain(value: object) -> JsonValue:
    match value:
        case float() if not math.isfinite(value):
            return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
        case None | bool() | int() | float() | str():
            return value
        case bytes() | bytearray():
            return base64.b64encode(value).decode("ascii")
        case Node() | Relationship() | Path():
            return _plain(_describe(value))
        # Durations and points are tuples, so they come before lists.
        case Date() | DateTime() | Duration() | Time():
            return value.iso_format()
        case Point():
            return {"srid": value.srid, "coordinates": _plain(list(value))}
        case list() | tuple():
            return [_plain(item) for item in value]
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case _:
            return str(value)


def _describe(element: Node | Relationship | Path) -> dict[str, object]:
    if isinstance(element, Path):
        return {"nodes": element.nodes, "relationships": element.relationships}
    if isinstance(element, Node):
        kind: dict[str, object] = {"labels": sorted(element.labels)}
    else:
        # A node with no properties is falsy.
        start, end = (None if node is None else node.element_id for node in element.nodes)
        kind = {"type": element.type, "start": start, "end": end}
    return {"element_id": element.element_id, **kind, "properties": dict(element)}
