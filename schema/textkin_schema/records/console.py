"""The answer to a query that the user typed."""

from pydantic import BaseModel, JsonValue


class QueryResult(BaseModel, frozen=True):
    """A table of plain data. Each row has one value for each column, in order."""

    columns: list[str]
    rows: list[list[JsonValue]]
    truncated: bool


class Example(BaseModel, frozen=True):
    title: str
    query: str
