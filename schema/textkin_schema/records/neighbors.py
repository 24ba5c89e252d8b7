"""What `textkin neighbors` finds for a text."""

from pydantic import BaseModel


class Simplices(BaseModel):
    """All the simplices of one size that end at one word of the text."""

    simplex: int
    #: Of the end word among the text's tokens, from 0.
    position: int
    #: None for a 1-simplex, which has only the edge to its end.
    start: str | None
    end: str
    #: The words outside the text that lead from start to end, the commonest first.
    neighbors: list[str]
    #: Those that the model draws for this text.
    sampled: list[str]


class NeighborQuery(BaseModel):
    cypher: str
    #: Lists of Token uids.
    parameters: dict[str, list[int]]


class Neighborhood(BaseModel):
    model: int
    graph: str
    #: As the model reads them: a rare or unseen one is `<unknown>`.
    tokens: list[str]
    #: How many more the text has, past the model's `max_length`.
    tokens_cut: int
    patterns: list[Simplices]
    queries: list[NeighborQuery]
