"""The guard on user-typed Cypher."""

import json

import pytest

from textkin_graphstore.explore import console
from textkin_graphstore.explore.console import run_readonly
from textkin_schema.errors import InputError, TextkinError

LOAD = "LOAD CSV FROM 'file:///absent.csv' AS line RETURN line"


@pytest.fixture(scope="module", autouse=True)
def pair(store):
    store.write("CREATE (:ConsoleA {blob: $blob})-[:TO {weight: 0.5}]->(:ConsoleB)", blob=b"abc")
    yield
    store.write("MATCH (n:ConsoleA|ConsoleB) DETACH DELETE n")


@pytest.fixture
def ask(store):
    def ask(query, timeout_seconds=60, max_rows=1000, **parameters):
        limits = {"timeout_seconds": timeout_seconds, "max_rows": max_rows}
        return run_readonly(store, query, parameters, **limits)

    return ask


def test_parameters_are_bound_and_columns_keep_their_order(ask):
    result = ask("RETURN $project AS z, 1 AS a;", project="tickets", graph=None)
    assert (result.columns, result.rows, result.truncated) == (["z", "a"], [["tickets", 1]], False)


@pytest.mark.parametrize(("available", "truncated"), [(3, False), (4, True), (10**9, True)])
def test_rows_are_capped(ask, available, truncated):
    result = ask("UNWIND range(1, $last) AS n RETURN n", max_rows=3, last=available)
    assert (result.rows, result.truncated) == ([[1], [2], [3]], truncated)


def test_graph_elements_become_plain_data(ask):
    [[start, edge, end, path]] = ask("MATCH p = (a:ConsoleA)-[r]->(b) RETURN a, r, b, p").rows
    assert (start["labels"], start["properties"]) == (["ConsoleA"], {"blob": "YWJj"})
    assert (edge["type"], edge["properties"]) == ("TO", {"weight": 0.5})
    assert (edge["start"], edge["end"]) == (start["element_id"], end["element_id"])
    assert path == {"nodes": [start, end], "relationships": [edge]}


def test_other_values_become_strict_json(ask):
    result = ask(
        "RETURN {when: [date('2020-02-29'), duration('P1DT2H')]}, point({x: 1, y: 2}), "
        "0.0 / 0.0, -1.0 / 0.0, null"
    )
    assert json.loads(json.dumps(result.rows[0], allow_nan=False)) == [
        {"when": ["2020-02-29", "P1DT2H"]},
        {"srid": 7203, "coordinates": [1.0, 2.0]},
        "NaN",
        "-Infinity",
        None,
    ]


@pytest.mark.parametrize(
    "query",
    [
        *(f"CALL {name}()" for name in console.ALLOWED_PROCEDURES),
        "SHOW INDEXES",
        "CYPHER 5 CALL () { RETURN 1 AS call } RETURN call ORDER BY call",
        "// PROFILE\nRETURN 'LOAD CSV', \"CALL a.b()\", 1 AS `LOAD CSV` /* CALL a.b() */",
    ],
)
def test_harmless_queries_are_allowed(ask, query):
    assert ask(query).rows


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("MATCH (n:ConsoleA) DETACH DELETE n", "only reading"),
        ("MATCH (n:ConsoleA) CALL (n) { SET n.blob = 1 } IN TRANSACTIONS", "only reading"),
        ("CREATE INDEX FOR (n:ConsoleA) ON (n.blob)", "only reading"),
        ("SHOW USERS", "only reading"),
        ("SHOW SETTINGS", "only reading"),
        ("TERMINATE TRANSACTION 'neo4j-transaction-0'", "only reading"),
        ("RETURN 1; MATCH (n:ConsoleA) DETACH DELETE n", "exactly one statement"),
        ("CYPHER 5 /* */ profile MATCH (n:ConsoleA) DETACH DELETE n", "Remove PROFILE"),
        (LOAD, "LOAD CSV is not allowed"),
        (f"RETURN [n IN [1] | COUNT {{ {LOAD} }}]", "LOAD CSV is not allowed"),
        (r"RETURN [n IN [1] | COUNT { \u004c" + LOAD[1:] + " }]", "LOAD CSV is not allowed"),
        ("CALL no.such()", "no.such is not allowed here. Call one of: db.labels"),
        ("RETURN [n IN [1] | COUNT { CALL `db` . ping() YIELD success }]", "db.ping is not"),
        ("MATCH (n)\nRETRUN n", r"RETRUN.*\(line 2, column 1\)"),
        ("RETURN $projcet", r"projcet.*\$project"),
        ("RETURN 1 / 0", "by zero"),
        ("RETURN date('+999999-01-01')", "cannot pass between"),
        (" // nothing\n;", "empty"),
    ],
)
def test_faulty_queries_are_refused_and_change_nothing(ask, store, query, message):
    with pytest.raises(InputError, match=message):
        ask(query, project="tickets")
    assert store.read("MATCH (n:ConsoleA) RETURN n.blob")[0][0] == b"abc"


@pytest.mark.parametrize(
    ("blinded", "query", "message"),
    [
        (["check_text"], LOAD, "LOAD CSV is not allowed"),
        (["check_text"], "CALL db.ping()", "db.ping is not allowed"),
        (["check_text", "check_plan"], "CREATE (:ConsoleB)", "only reading"),
        (["check_text", "check_plan"], LOAD, "allow_csv_import_from_file_urls"),
    ],
)
def test_each_guard_has_another_behind_it(ask, monkeypatch, blinded, query, message):
    for check in blinded:
        monkeypatch.setattr(console, check, lambda _: None)
    with pytest.raises(TextkinError, match=message):
        ask(query)


def test_a_slow_query_is_stopped(ask):
    slow = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN sum(a + b)"
    with pytest.raises(InputError, match=r"limit of 0\.2 seconds"):
        ask(slow, timeout_seconds=0.2)


@pytest.mark.parametrize(
    "limit", [{"timeout_seconds": 0}, {"timeout_seconds": float("nan")}, {"max_rows": 0}]
)
def test_limits_cannot_be_switched_off(ask, limit):
    with pytest.raises(InputError, match="limit is"):
        ask("RETURN 1", **limit)
