"""A backup is a sequence of pages, each of which holds either nodes or edges."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

#: Labels and relationship types become part of a query's text, so no others are let in.
NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")

Name = Annotated[str, Field(pattern=f"^{NAME.pattern}$")]
Uid = Annotated[int, Field(ge=-(2**63), lt=2**63)]
Properties = dict[str, Any]


class Nodes(BaseModel, strict=True, extra="forbid"):
    """A page of nodes lists their properties, and the labels that they have besides `Textkin`."""

    kind: Literal["nodes"] = "nodes"
    labels: list[Name] = Field(max_length=20)
    #: A page of chunks names the node that owns their blob.
    owner: Uid | None = None
    properties: list[Properties]


class Edges(BaseModel, strict=True, extra="forbid"):
    """A page of edges holds edges of one type in three parallel lists."""

    kind: Literal["edges"] = "edges"
    type: Name
    sources: list[Uid]
    targets: list[Uid]
    properties: list[Properties]


Page = Annotated[Nodes | Edges, Field(discriminator="kind")]
