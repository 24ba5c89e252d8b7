"""These records hold what the Cypher console and `textkin neighbors` find in the graph."""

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


class Simplices(BaseModel):
    """This record lists the simplices of one size that end at one word of the text."""

    simplex: int
    #: The position is the index of the end word among the text's tokens, from 0.
    position: int
    #: A 1-simplex has no start, since it is only the edge to its end.
    start: str | None
    end: str
    #: Neighbours are the words outside the text that lead from start to end, commonest first.
    neighbors: list[str]
    #: The model draws these neighbours for this text.
    sampled: list[str]


class NeighborQuery(BaseModel):
    """This query fetches simplex neighbours. Its parameters are lists of Token uids."""

    cypher: str
    parameters: dict[str, list[int]]


class Neighborhood(BaseModel):
    """A neighbourhood has all the simplices of one text, and the queries that found them."""

    model: int
    graph: str
    #: A rare or unseen token is shown as `<unknown>`, as the model reads it.
    tokens: list[str]
    #: The text has this many more tokens, past the model's `max_length`.
    tokens_cut: int
    patterns: list[Simplices]
    queries: list[NeighborQuery]
