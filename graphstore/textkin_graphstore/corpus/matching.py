"""Finds the stored text that a row stands for.

An id names a text within its source. A text's own `id` is its handle in the whole project: the
row's id if that was free, and else ID@SOURCE. Where the two differ, `alias` is the key of the
row's id. `sources` lists the sources that have the text, and `says` a hash of the labels that each
of them last gave it. If any of them has another id for it, `called` lists the keys of their ids.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from neo4j import ManagedTransaction

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.likeness import columns_agree, columns_clash, likeness
from textkin_graphstore.corpus.marks import ALL_LABELS, Marks, by_target, read_marks
from textkin_graphstore.corpus.texts import NEXT_PAGE, pages, text_key
from textkin_schema.keys import body_digest, is_derived, label_key, uid
from textkin_schema.payloads import IncomingText, Outline
from textkin_schema.records.sources import Intake

_FIELDS = f"""
[t.key, t.alias, t.id, t.body, t.position, t.extra, t.sources, t.says, t.called, t.unlabelled,
 t.target_says, t.target_unlabelled, {ALL_LABELS}]
"""
# While few texts have an alias, the planner would scan their whole index for each key.
_NAMED = """
UNWIND $keys AS key
CALL (key) {
    MATCH (t:Textkin {key: key}) RETURN t
    UNION ALL
    MATCH (t:Textkin {alias: key}) USING INDEX SEEK t:Textkin(alias) WHERE t:Text RETURN t
}
"""
_READ_NAMED = f"{_NAMED} RETURN collect({_FIELDS})"
# The SET takes each node's lock, so that what is read stays true until the commit.
_LOCK_NAMED = f"{_NAMED} SET t.id = t.id RETURN collect({_FIELDS})"
_WITH_DIGESTS = f"""
MATCH (t:Textkin)
USING INDEX SEEK t:Textkin(project, position)
WHERE t.project = $project AND t.position >= 0 AND t.digest IN $digests AND t:Text
WITH t.digest AS digest, t.sources AS sources, collect(t)[..3] AS copies
UNWIND copies AS t
RETURN collect({_FIELDS})
"""
_OF_SOURCES = f"""{NEXT_PAGE}
RETURN collect([t.position, t.uid, t:Text AND any(n IN t.sources WHERE n IN $of),
                t.id, t.digest, t.extra])
"""
# A text that has a row's id for its handle comes before one that has it for an alias.
_ALIASED = """
UNWIND $keys AS key
MATCH (t:Textkin {alias: key}) USING INDEX SEEK t:Textkin(alias)
WHERE t:Text AND $source IN t.sources AND NOT EXISTS {
    MATCH (own:Textkin {key: key}) WHERE $source IN own.sources AND own.body = t.body
}
RETURN collect([key, t.body, t.id])
"""
_TAKEN = "UNWIND $keys AS key MATCH (:Textkin {key: key}) RETURN collect(key)"


@dataclass(slots=True)
class Held:
    """A held text is a stored one, with the origins of its labels."""

    key: int
    alias: int | None
    id: str
    body: str
    position: int
    extra: dict[str, Any]
    #: This maps each source that has the text to `saying` of the labels that it last gave.
    says: dict[int, int]
    #: This maps sources to the keys of their ids for the text. The default is its own key.
    called: dict[int, int]
    #: A person took its labels off.
    unlabelled: bool
    #: This maps each label to the source that it came from.
    labels: dict[str, int]
    #: These are its marks in the further label columns. A missing one is made when it is asked for.
    targets: dict[str, Marks] = field(default_factory=lambda: defaultdict(Marks))

    @classmethod
    def of(cls, fields: list[Any]) -> "Held":
        key, alias, handle, body, position, extra, sources, says, ids, cleared, *further = fields
        labels, others = by_target(further.pop())
        marks = read_marks(others, *further)
        columns = json.loads(extra) if extra else {}
        said = dict(zip(sources or (), says or (), strict=True))
        called = dict(zip(sources, ids, strict=True)) if ids else {}
        return cls(
            key, alias, handle, body, position, columns, said, called, bool(cleared), labels, marks
        )

    def marks(self, target: str) -> "Held | Marks":
        return self.targets[target] if target else self

    def callers(self, key: int) -> list[int]:
        """List the sources in which the id with this key names the text."""
        return [source for source in self.says if self.called.get(source, self.key) == key]

    def reads(self, body: str) -> bool:
        return self.body == body or body_digest(self.body) == body_digest(body)


class Match(NamedTuple):
    """A match is the text that a row stands for, among those that its id may name."""

    key: int
    text: Held | None
    others: list[Held]


def saying(labels: Iterable[str]) -> int:
    """Hash a row's labels, to 0 if it has none."""
    keys = sorted(map(label_key, labels))
    return uid("labels", *keys) if keys else 0


def named(store: Store, keys: Iterable[int]) -> dict[int, list[Held]]:
    """Map each id's key to the texts that have that id in the project or in their source."""
    return _by_key(store.read(_READ_NAMED, keys=sorted(set(keys)))[0][0])


def lock_named(tx: ManagedTransaction, keys: Iterable[int]) -> dict[int, list[Held]]:
    # Writers that lock nodes in the same order cannot deadlock.
    return _by_key(tx.run(_LOCK_NAMED, keys=sorted(set(keys))).value()[0])


def with_digests(store: Store, project: str, digests: Iterable[int]) -> dict[int, list[Held]]:
    """Find a few copies of each body in each source, by one pass over the project's texts."""
    found = defaultdict(list)
    for fields in store.read(_WITH_DIGESTS, project=project, digests=list(digests))[0][0]:
        text = Held.of(fields)
        found[body_digest(text.body)].append(text)
    return found


def outlines(store: Store, project: str, sources: list[int]) -> Iterator[Outline]:
    """Yield the outline of each text of these sources, in order."""
    for page in pages(store, _OF_SOURCES, project, of=sources):
        for _, _, wanted, handle, digest, extra in page:
            if wanted:
                yield Outline(handle, digest, json.loads(extra or "{}"))


def handles(store: Store, project: str, source: int, rows: Sequence[tuple[str, str]]) -> list[str]:
    """Return the handle of the text that each id and body of a source was stored as."""
    keys = [text_key(project, text_id) for text_id, _ in rows]
    aliased = store.read(_ALIASED, keys=keys, source=source)[0][0]
    found = {(key, body): handle for key, body, handle in aliased}
    return [found.get((key, body), name) for key, (name, body) in zip(keys, rows, strict=True)]


def match_rows(
    project: str,
    intake: Intake,
    rows: Sequence[IncomingText],
    look_up: Callable[[list[int]], dict[int, list[Held]]],
) -> list[Match]:
    """Match rows of distinct ids. No two of them get the same text."""
    keys = [text_key(project, row.id) for row in rows]
    hints = {row.handle: text_key(project, row.handle) for row in rows if row.handle}
    found, taken, matches = look_up([*keys, *hints.values()]), set(hints.values()), []
    for row, key in zip(rows, keys, strict=True):
        texts, text = found.get(key, []), None
        if row.handle:
            hinted = (t for t in found.get(hints[row.handle], ()) if t.id == row.handle)
            text = next((t for t in hinted if _is_copy(intake, row, t, by_id=t in texts)), None)
        if text is None and texts:
            text = _choose(intake, row, key, [t for t in texts if t.key not in taken])
        if text:
            taken.add(text.key)
        matches.append(Match(key, text, [other for other in texts if other is not text]))
    return matches


def free_handles(
    tx: ManagedTransaction, project: str, source: int, ids: Iterable[str], reserved: set[int]
) -> dict[str, str]:
    """Find an unused handle for each of these ids: ID@SOURCE, or else ID@SOURCE.2 and so on."""
    found: dict[str, str] = {}
    wanted, attempt = list(ids), 1
    while wanted:
        ending = f"@{source}" + f".{attempt}" * (attempt > 1)
        keys = {text_id: text_key(project, text_id + ending) for text_id in wanted}
        taken = reserved.union(tx.run(_TAKEN, keys=list(keys.values())).value()[0])
        found |= {text_id: text_id + ending for text_id, key in keys.items() if key not in taken}
        wanted, attempt = [text_id for text_id in wanted if text_id not in found], attempt + 1
    return found


def _choose(intake: Intake, row: IncomingText, key: int, texts: list[Held]) -> Held | None:
    # The batches of records have nothing to do with each other, though they share a source.
    own = [t for t in texts if intake.number in t.says and intake.source.kind != "records"]
    ours = own + [t for t in texts if t not in own and not t.says.keys().isdisjoint(intake.kin)]
    if row.refused:
        return next(iter(ours + texts), None)
    if row.body is None:
        if intake.by_handle:
            texts = [text for text in texts if text.key == key]
        elif intake.kin:
            texts = [text for text in ours if set(text.callers(key)) & set(intake.kin)]
        return texts[0] if len(texts) == 1 else None
    if same := [text for text in ours if _is_copy(intake, row, text, by_id=True)]:
        return max(same, key=lambda text: columns_agree(text.extra, row.extra))
    for text in texts:
        if text.reads(row.body) and columns_agree(text.extra, row.extra):
            return text
    earlier = [text for text in ours if not text.reads(row.body)]
    if intake.rewording == "always" and len(earlier) == 1:
        return earlier[0]
    allowed = ("typo", "edit") if intake.rewording == "edits" else ("typo",)
    return next((text for text in earlier if likeness(text.body, row.body) in allowed), None)


def _is_copy(intake: Intake, row: IncomingText, text: Held, by_id: bool) -> bool:
    """Where no id says so, a row with a text's body is that text only if its columns fit too."""
    if row.body is None or not text.reads(row.body):
        return False
    if columns_agree(text.extra, row.extra) or (by_id and not is_derived(row.id, row.body)):
        return True
    return intake.source.kind != "records" and not columns_clash(text.extra, row.extra)


def _by_key(found: list[list[Any]]) -> dict[int, list[Held]]:
    texts = defaultdict(list)
    # A text comes twice if both its handle and its alias were asked for.
    for fields in {fields[0]: fields for fields in found}.values():
        text = Held.of(fields)
        texts[text.key].append(text)
        if text.alias is not None:
            texts[text.alias].append(text)
    return texts
