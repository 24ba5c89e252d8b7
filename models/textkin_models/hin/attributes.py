"""The values of linked columns, such as authors or hashtags, that a graph has nodes for."""

from collections.abc import Iterable, Sequence

import numpy as np
import regex
from scipy.sparse import csr_array

from textkin_models.text.tokens import MAX_TOKEN_LENGTH
from textkin_schema.arrays import Ints, places_in
from textkin_schema.examples import Text
from textkin_schema.keys import label_key, uid
from textkin_schema.options.hgat import HASHTAGS

# Not an order number (#123), a character reference (&#39;) or the fragment of an address.
_HASHTAG = regex.compile(r"(?<![\w&/])[#＃](\d*[^\W\d]\w*)")


def node_type(column: str) -> str:
    """Each column is a node type of its own, so that attention can weigh it apart."""
    return f"Attribute:{column}"


def values_of(text: Text, column: str) -> dict[int, str]:
    """By key. Values that differ only in case are one."""
    values = [value for name, value in text.attributes if name == column]
    if column == HASHTAGS:
        values = [tag for value in values for tag in value.replace(",", " ").split()]
        values += _HASHTAG.findall(text.body)
        values = [value.lstrip("#").casefold()[:MAX_TOKEN_LENGTH] for value in values]
    return {uid(label_key(value)): value for value in values}


def known_values(texts: Iterable[Text], column: str) -> dict[int, str]:
    """By rising key, which is the order of the nodes."""
    return dict(sorted({pair for text in texts for pair in values_of(text, column).items()}))


def links(texts: Sequence[Text], column: str, keys: Ints) -> csr_array:
    """[texts, known values]. A value that is not known makes no edge."""
    found = [list(values_of(text, column)) for text in texts]
    rows = np.repeat(np.arange(len(texts)), [len(values) for values in found])
    places = places_in(keys, np.array([key for values in found for key in values], np.int64))
    known = places >= 0
    ones = np.ones(known.sum(), np.float32)
    return csr_array((ones, (rows[known], places[known])), (len(texts), len(keys)))
