"""These records serve the Cypher console."""

from pydantic import BaseModel, JsonValue


class QueryResult(BaseModel, frozen=True):
    """A query's result is a table of plain data, with one value for each column in each row."""

    columns: list[str]
    rows: list[list[JsonValue]]
    truncated: bool


class Example(BaseModel, frozen=True):
    """An example is a query that the Explore page offers."""

    title: str
    query: str
