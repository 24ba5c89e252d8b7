"""Holds a list of entities, and finds their names in texts."""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Self

from textkin_models.entities.entity import Entity
from textkin_models.text.tokens import tokenize
from textkin_schema.errors import TextkinError

_FORMAT = 1
_BETWEEN_ALIASES = "\x1f"
_ELIDED_ARTICLES = ("l'", "d'")

#: A row holds an entity's id, name, joined aliases, description and source.
_Row = Sequence[str]


def mention_key(name: str) -> str:
    """Return the form in which names are compared, which is empty if a name has no token."""
    return " ".join(_bare(tokenize(name)))


def _bare(tokens: list[str]) -> list[str]:
    """Let "Acme's" and "l'Europe" mention Acme and Europe."""
    return [_without_clitics(token) if "'" in token else token for token in tokens]


def _without_clitics(token: str) -> str:
    token = token.removesuffix("'s")
    return token[2:] if token.startswith(_ELIDED_ARTICLES) else token


class Gazetteer:
    """A linker that takes the leftmost name in a text, and of those the longest.

    An entity is mentioned by its name and its aliases, and the earliest entity wins a name that
    several have. If `mentions` is given it decides instead: it maps mention keys to entities' ids.
    """

    def __init__(
        self,
        entities: Iterable[Entity] = (),
        mentions: Mapping[str, str] | None = None,
        notice: str = "",
    ) -> None:
        #: The notice is a licence that must stay with every copy of these entities.
        self.notice = notice
        # Few of a large list's entities are ever mentioned, so they wait as plain rows.
        self._rows: list[_Row] = []
        self._made: dict[int, Entity] = {}
        self._row_of_key: dict[str, int] = {}
        row_of_id: dict[str, int] = {}
        for entity in entities:
            row = row_of_id.setdefault(entity.id, len(self._rows))
            if row == len(self._rows):
                self._rows.append(_as_row(entity))
            if mentions is None:
                for key in filter(None, map(mention_key, (entity.name, *entity.aliases))):
                    self._row_of_key.setdefault(key, row)
        if mentions is not None:
            self._row_of_key = {key: row_of_id[id_] for key, id_ in mentions.items()}

    @classmethod
    def merge(cls, gazetteers: Iterable["Gazetteer"]) -> Self:
        """Join gazetteers. The earlier wins a name or an id that two have."""
        merged = cls()
        row_of_id: dict[str, int] = {}
        for gazetteer in gazetteers:
            if gazetteer.notice not in merged.notice:
                merged.notice = f"{merged.notice}\n\n{gazetteer.notice}".strip()
            moved = []
            for row in gazetteer._rows:
                moved.append(row_of_id.setdefault(row[0], len(merged._rows)))
                if moved[-1] == len(merged._rows):
                    merged._rows.append(row)
            for key, at in gazetteer._row_of_key.items():
                merged._row_of_key.setdefault(key, moved[at])
        return merged

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Entity]:
        return map(_as_entity, self._rows)

    def link(self, bodies: Sequence[str]) -> list[list[Entity]]:
        """List each text's distinct entities, in order of mention."""
        linked = []
        for body in bodies:
            rows = dict.fromkeys(row for _, _, row in self._mentions(tokenize(body)))
            linked.append([self._entity(row) for row in rows])
        return linked

    def joined_tokens(self, body: str) -> list[str]:
        """Tokenize a text, and replace each mention by its entity's id."""
        tokens = tokenize(body)
        joined: list[str] = []
        done = 0
        for start, end, row in self._mentions(tokens):
            joined += tokens[done:start]
            joined.append(self._rows[row][0])
            done = end
        return joined + tokens[done:]

    def joined_token_lists(self, bodies: Sequence[str]) -> list[list[str]]:
        return [self.joined_tokens(body) for body in bodies]

    def to_bytes(self) -> bytes:
        """Serialise the gazetteer as compressed JSON."""
        content = {
            "format": _FORMAT,
            "notice": self.notice,
            # Columns compress better and parse faster than rows.
            "columns": list(zip(*self._rows, strict=True)),
            "keys": list(self._row_of_key),
            "rows": list(self._row_of_key.values()),
        }
        return zlib.compress(json.dumps(content, separators=(",", ":")).encode(), level=1)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        gazetteer = cls()
        try:
            content = json.loads(zlib.decompress(data))
            if content["format"] != _FORMAT:
                raise ValueError(f"its format is {content['format']}, not {_FORMAT}")
            gazetteer.notice = content["notice"]
            gazetteer._rows = list(zip(*content["columns"], strict=True))
            gazetteer._row_of_key = dict(zip(content["keys"], content["rows"], strict=True))
        except (zlib.error, ValueError, KeyError, TypeError) as error:
            raise TextkinError(
                f"A stored list of entities cannot be read ({error}). Train the model again."
            ) from error
        return gazetteer

    def _mentions(self, tokens: list[str]) -> Iterator[tuple[int, int, int]]:
        """Yield the start, end and row of each mention.

        In a script without spaces, tokens overlap, so a name is still a run of the text's tokens.
        """
        tokens = _bare(tokens)
        row_of_key, beginnings = self._row_of_key, self._beginnings
        done = 0
        for start, key in enumerate(tokens):
            if start < done:
                continue
            row = row_of_key.get(key)
            end = reached = start + 1
            while key in beginnings and reached < len(tokens):
                key = f"{key} {tokens[reached]}"
                reached += 1
                if key in row_of_key:
                    row, end = row_of_key[key], reached
            if row is not None:
                yield start, end, row
                done = end

    @cached_property
    def _beginnings(self) -> set[str]:
        """Collect the runs of tokens that some longer name starts with."""
        beginnings: set[str] = set()
        longer: Iterable[str] = self._row_of_key
        while longer := {key.rpartition(" ")[0] for key in longer if " " in key} - beginnings:
            beginnings.update(longer)
        return beginnings

    def _entity(self, row: int) -> Entity:
        if row not in self._made:
            self._made[row] = _as_entity(self._rows[row])
        return self._made[row]


def _as_row(entity: Entity) -> _Row:
    aliases = _BETWEEN_ALIASES.join(a.replace(_BETWEEN_ALIASES, " ") for a in entity.aliases)
    return entity.id, entity.name, aliases, entity.description, entity.source


def _as_entity(row: _Row) -> Entity:
    id_, name, joined, description, source = row
    aliases = tuple(joined.split(_BETWEEN_ALIASES)) if joined else ()
    return Entity(id_, name, aliases, description, source)
