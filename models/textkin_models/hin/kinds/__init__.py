"""The kinds of node that a HIN can have."""

from collections.abc import Iterator

from textkin_models.hin.kinds.attributes import Attributes
from textkin_models.hin.kinds.entities import Entities
from textkin_models.hin.kinds.kind import GraphContext, NodeKind
from textkin_models.hin.kinds.texts import Texts
from textkin_models.hin.kinds.topics import Topics
from textkin_models.hin.kinds.words import Words
from textkin_schema.arrays import label_of

#: Nodes are numbered in this order, so a new kind goes last.
KINDS: list[type[NodeKind]] = [Texts, Topics, Words, Entities, Attributes]


def kinds_of(context: GraphContext) -> Iterator[NodeKind]:
    """Yield the node types that the options of a graph that is being built ask for."""
    return (kind(context, name) for kind in KINDS for name in kind.type_names(context.options))


def kind_named(context: GraphContext, name: str) -> NodeKind:
    """Return a node type of a graph that has been built."""
    return next(kind for kind in KINDS if kind.label == label_of(name))(context, name)
