"""A piece of a project, of any node kind or relationship type, as a backup holds it."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

#: Labels and relationship types become part of a query's text, so no others are let in.
NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")

Name = Annotated[str, Field(pattern=f"^{NAME.pattern}$")]
Uid = Annotated[int, Field(ge=-(2**63), lt=2**63)]
Properties = dict[str, Any]


class Nodes(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    kind: Literal["nodes"] = "nodes"
    #: Besides `Textkin`.
    labels: list[Name] = Field(max_length=20)
    #: For chunks: the node whose blob they are.
    owner: Uid | None = None
    properties: list[Properties]


class Edges(BaseModel):
    """Parallel lists."""

    model_config = ConfigDict(strict=True, extra="forbid")

    kind: Literal["edges"] = "edges"
    type: Name
    sources: list[Uid]
    targets: list[Uid]
    properties: list[Properties]


Page = Annotated[Nodes | Edges, Field(discriminator="kind")]
