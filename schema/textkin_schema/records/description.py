"""Holds what describes a project's data, which each training hands on to the next."""

from pydantic import BaseModel

from textkin_schema.records.encoder import EncoderRef

#: These are the settings of a method that describe the data, and not how to learn from it.
DATA_SETTINGS = ("link", "entities", "entity_vectors")


class Description(BaseModel, frozen=True):
    """The linked columns, entities and encoder that stay until they are changed.

    A model keeps them all, even those that its own method has no use for.
    """

    link: tuple[str, ...] = ()
    #: A file stands here as NAME#DIGEST, as it does in `entity_vectors`.
    entities: tuple[str, ...] = ("auto",)
    entity_vectors: str | None = None
    #: If true, only the vectors that serve these lists of entities were stored.
    vectors_cut: bool = False
    #: None means one that suits the texts' language and their labels.
    encoder: str | None = None
    #: The store has this copy of an encoder that was given as a folder.
    stored_encoder: EncoderRef | None = None
