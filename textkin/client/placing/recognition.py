"""Decides by a table's contents which of a project's sources it is. Its name is only a hint."""

import os
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import Path

from textkin.client.placing.evidence import FEW, Evidence, Sample
from textkin.files.cells import EXPORT_COLUMNS, is_added
from textkin.files.table import Table
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import matching, sources
from textkin_graphstore.corpus.likeness import columns_agree, likeness
from textkin_graphstore.corpus.matching import Held, saying
from textkin_graphstore.corpus.sources import Known
from textkin_graphstore.corpus.texts import text_key
from textkin_schema.errors import InputError, UnclearError
from textkin_schema.keys import body_digest, derived_id, label_key
from textkin_schema.records.sources import Intake, Provenance, SourceChoice
from textkin_schema.rows import Row


class Recognition:
    """Compares one table with the sources of one project."""

    def __init__(
        self,
        store: Store,
        project: str,
        table: Table,
        file: Provenance,
        known: list[Known],
        sample: Sample,
    ) -> None:
        self._store, self._project, self._file, self._sample = store, project, file, sample
        self._layout = table.layout
        self._answered = any(map(is_added, table.header)) or "abstained" in table.header
        self._ours = self._answered or table.header[:3] == EXPORT_COLUMNS
        self._known = {one.number: one for one in known}
        self._largest = max((one.rows for one in known), default=0)
        self._evidence: dict[int, Evidence] = defaultdict(Evidence)
        #: If true, the table's texts are stored under other ids.
        self.renumbered = False

    def compare(self, *, by_body: bool = True) -> None:
        """Gather the evidence. Looking `by_body` too takes a pass over the project's texts."""
        sample = self._sample
        # A program's small batches must not each cost such a pass.
        by_body = by_body and 10 * sample.size >= self._largest
        rows = [*sample.rows, *sample.labelled]
        keys = [text_key(self._project, _id_of(row)) for row in rows]
        found = matching.named(self._store, keys)
        texts = [found.get(key, []) for key in keys]
        lost = {
            at: body_digest(row.text)
            for at, row in enumerate(rows)
            if row.text and not any(text.reads(row.text) for text in texts[at])
        }
        wanted = set(lost.values()) if by_body and len(lost) >= 3 else ()
        copies = matching.with_digests(self._store, self._project, wanted) if wanted else {}
        for at, row in enumerate(rows):
            moved = [
                t for t in copies.get(lost.get(at, 0), ()) if columns_agree(t.extra, row.extra)
            ]
            if at < len(sample.rows):
                self._weigh(row, keys[at], texts[at], moved, is_stored=at not in lost)
            else:
                same = (t for t in texts[at] if row.text is None or t.reads(row.text))
                self._weigh_labels(row, [*same, *moved])
        for number in self._evidence.keys() - self._known.keys():
            del self._evidence[number]
        for number, evidence in self._evidence.items():
            self._discount(number, evidence)

    def is_known(self) -> bool:
        """Say whether the table is one of the project's sources, read again."""
        return any(map(self._is_same, self._kin()))

    def is_related(self) -> bool:
        """Say whether a good part of the table is in the project, or of a source in the table."""
        return any(
            self._covers(number) or 5 * self._evidence[number].known >= len(self._sample.rows)
            for number in self._kin()
        ) or 2 * sum(one.same for one in self._evidence.values()) >= len(self._sample.rows)

    def is_copy(self) -> bool:
        """Say whether the table is a version of one of the project's files, or was made from it."""
        files = (n for n in self._kin() if self._is_file(n) and not self._relabels(n))
        mostly = len(self._sample.rows) / 2
        return any(
            self._evidence[n].known >= FEW
            and (self._covers(n) or (self._ours and self._evidence[n].known > mostly))
            for n in files
        )

    def intake(self, choice: SourceChoice, wrote_it: int | None, may_gather: bool) -> Intake:
        """Decide, or raise if that is not safe. The output of source `wrote_it` had this path.

        With `may_gather`, a small batch of records joins the source that all such batches share.
        """
        file = self._file.model_copy(update={"echoes": self._ours})
        if isinstance(choice, int):
            return self._chosen(choice, file)
        if choice == "new":
            bare = self._layout.text_column is None
            return Intake(source=file, rewording="handles" if bare else "edits")
        gathered = next((n for n, s in self._known.items() if s.provenance.kind == "records"), None)
        records = file.model_copy(update={"name": "(records)", "kind": "records"})
        if may_gather and self._sample.size < FEW:
            return Intake(number=gathered, source=records, rewording="handles")
        self.require_clear()
        kin = self._kin()
        self.renumbered = any(self._evidence[number].moved for number in kin)
        intake = Intake(source=file, kin=kin, rewording="typos" if self.renumbered else "edits")
        if same := [number for number in kin if self._is_same(number)]:
            intake.number = max(same, key=lambda number: self._known[number].read)
            before = self._known[intake.number].provenance
            file.copy_of, file.echoes = before.copy_of, before.echoes or file.echoes
            file.unaddressed = before.unaddressed
            # A second `suggest` may write over the first one's file.
            intake.whole = not self._answered
        elif may_gather and self._is_slight():
            intake.number, intake.source = gathered, records
        else:
            parents = {n for n in kin if n == wrote_it or self._descends(n)}
            older = (n for parent in parents for n in self._known[parent].provenance.copy_of)
            file.copy_of = sorted(parents.union(older))
            file.echoes = file.echoes or bool(parents)
        if self._layout.text_column is None:
            intake.kin = []
        return intake

    def require_clear(self) -> None:
        name = self._layout.name
        for number, found in sorted(self._evidence.items()):
            source = f"source {number} ({self._known[number].provenance.name}) of {self._project!r}"
            if found.doubt:
                raise UnclearError(
                    f"{name} has the ids of {source}, and {found.doubt}, so nothing was changed. "
                    f"If they are the same texts reworded, pass --as-source {number}, and they "
                    "keep their labels. If they are other texts, pass --as-source new.",
                    {number: "They are the same texts, reworded", "new": "They are other texts"},
                )
            if number in self._kin() and self._relabels(number):
                column = (layout := self._known[number].provenance.layout) and layout.label_column
                raise UnclearError(
                    f"The labels in {self._layout.label_column!r} would replace those that "
                    f"{source} gave in {column!r}, so nothing was changed. To replace them, pass "
                    f"--as-source {number}. To keep both, choose another --project.",
                    {number: f"Replace the labels from {column!r}"},
                )

    def require_plain_ids(self) -> None:
        """Refuse bare ids that name different texts in different sources."""
        keys = [text_key(self._project, _id_of(row)) for row in self._sample.rows]
        found = matching.named(self._store, keys)
        rivals = [t for key in keys if len(t := matching.bearers(found.get(key, ()), key)) > 1]
        numbers = sorted(
            {min(text.says) for texts in rivals for text in texts} & self._known.keys()
        )
        if 2 * len(rivals) > len(keys) and numbers:
            ways: dict[int | str, str] = {
                n: f"The ids are those of {self._known[n].provenance.name}" for n in numbers
            }
            listed = " or ".join(
                f"--as-source {n} for {self._known[n].provenance.name}" for n in numbers
            )
            raise UnclearError(
                f"The ids of {self._layout.name} name different texts in different sources, so "
                f"nothing was changed. Pass {listed}, or --as-source new if they are the ids that "
                "`textkin texts` shows.",
                {**ways, "new": "The ids are those that the project shows"},
            )

    @cached_property
    def _labelled(self) -> Counter[int]:
        return sources.labelled_by(self._store, self._project)

    def _chosen(self, number: int, file: Provenance) -> Intake:
        if number not in self._known:
            listed = ", ".join(f"{n} ({one.provenance.name})" for n, one in self._known.items())
            raise InputError(
                f"Project {self._project!r} has no source {number}. It has: {listed or 'none'}."
            )
        if self._layout.text_column is None:
            return Intake(source=file, kin=[number])
        file.copy_of = self._known[number].provenance.copy_of
        self.renumbered = bool(self._evidence[number].moved)
        intake = Intake(number=number, source=file, whole=self._covers(number))
        if self.renumbered:
            intake.rewording = "typos"
        elif self._evidence[number].doubt or number not in self._kin():
            intake.rewording = "always"
        if self._relabels(number):
            intake.mode = "learn"
        return intake

    def _weigh(
        self, row: Row, key: int, texts: list[Held], moved: list[Held], is_stored: bool
    ) -> None:
        verdicts: dict[int, str] = {}
        for text in sorted(texts, key=lambda text: text.reads(row.text or "")):
            if row.text is None or text.reads(row.text):
                is_twin = row.id is None and not columns_agree(text.extra, row.extra)
                verdicts |= dict.fromkeys(text.says, "twins" if is_twin else "same")
            # The ids in our own files are handles, which say nothing about a source's ids.
            elif not (is_stored and (self._ours or text.alias not in (None, key))):
                verdicts |= dict.fromkeys(text.says, likeness(text.body, row.text))
        verdicts |= {number: "moved" for text in moved for number in text.says}
        for number, verdict in verdicts.items():
            evidence = self._evidence[number]
            setattr(evidence, verdict, getattr(evidence, verdict) + 1)
            if not is_stored:
                evidence.lookalikes += verdict in ("typo", "edit")
                evidence.strangers += verdict == "other"

    def _weigh_labels(self, row: Row, texts: list[Held]) -> None:
        said = saying(row.labels)
        theirs = {n: text.says.get(n) for text in texts for n in text.labels.values()}
        for number, saying_ in theirs.items():
            self._evidence[number].agreed += saying_ == said
            self._evidence[number].disagreed += saying_ != said

    def _discount(self, number: int, found: Evidence) -> None:
        """Unrelated files share a few stock phrases, so bodies alone count only in bulk."""
        bodies, sampled = found.same + found.moved + found.twins, len(self._sample.rows)
        in_bulk = bodies >= FEW and (2 * bodies > sampled or self._covers(number, bodies))
        if in_bulk:
            found.same += found.twins
        if not in_bulk or found.moved < max(3, sampled / 20):
            found.moved = 0

    def _kin(self) -> list[int]:
        def is_kin(number: int, found: Evidence) -> bool:
            if self._layout.id_column:
                return found.known > found.other + found.edit * (found.same < found.edit)
            mostly = 2 * found.known > len(self._sample.rows) or self._covers(number)
            return found.known > 0 and mostly

        return sorted(number for number, found in self._evidence.items() if is_kin(number, found))

    def _covers(self, number: int, rows: int | None = None) -> bool:
        """Say whether the table has at least half of a source's rows."""
        found = self._evidence[number].known if rows is None else rows
        share = found / max(1, len(self._sample.rows))
        return found > 0 and 2 * share * self._sample.size >= self._known[number].rows

    def _keeps_labels(self, number: int) -> bool:
        """Two people's copies of one file each leave the other's labels blank."""
        share = self._evidence[number].agreed / max(1, len(self._sample.labelled))
        return 4 * share * self._sample.labels >= self._labelled[number]

    def _is_at_home(self, number: int) -> bool:
        before, now = self._known[number].provenance, self._file
        elsewhere = before.place and now.place and before.place != now.place
        return before.name == now.name and not elsewhere

    def _is_alike(self, number: int) -> bool:
        """Say whether a source is a table that, like this one, has texts or has only ids."""
        before = self._known[number].provenance
        had_texts = bool(before.layout and before.layout.text_column)
        return before.kind == "table" and had_texts == bool(self._layout.text_column)

    def _is_file(self, number: int) -> bool:
        before = self._known[number].provenance
        return before.kind == "table" and bool(before.layout and before.layout.format != "python")

    def _is_same(self, number: int) -> bool:
        before = self._known[number].provenance
        if not (self._is_alike(number) and self._covers(number)):
            return False
        has_gone = before.place and self._file.place and not os.path.lexists(before.place)
        was_answered = bool(before.layout and any(map(is_added, before.layout.columns)))
        has_moved = has_gone and was_answered == self._answered and self._keeps_labels(number)
        return self._is_at_home(number) or bool(has_moved)

    def _descends(self, number: int) -> bool:
        repeats_it = self._evidence[number].agreed > 0 and self._keeps_labels(number)
        was_named = self._is_at_home(number) and self._layout.format != "python"
        return self._is_alike(number) and (repeats_it or was_named)

    def _is_slight(self) -> bool:
        """Each small batch from a program would otherwise add a source."""
        collides = any(one.strangers > one.known for one in self._evidence.values())
        crowded = len(self._known) >= 2 * FEW
        return not collides and (crowded or 10 * self._sample.size < self._largest)

    def _relabels(self, number: int) -> bool:
        """Say whether the table's labels answer another question than the source's did."""
        source, column = self._known[number].provenance, self._layout.label_column
        earlier = source.layout and source.layout.label_column
        if earlier in (None, column) or not (self._sample.labelled and self._labelled[number]):
            return False
        if earlier in self._layout.columns:
            return True
        found = self._evidence[number]
        names = set(map(label_key, projects.label_counts(self._store, self._project)))
        given = {label_key(name) for row in self._sample.labelled for name in row.labels}
        return found.disagreed >= FEW and names.isdisjoint(given)


def provenance_of(table: Table, path: str | None) -> Provenance:
    """Describe a table. `path` is None unless it came from a file that stays where it is."""
    layout = table.layout.model_copy()
    layout.name = Path(layout.name).name.encode(errors="replace").decode() or layout.name
    place = path and os.path.abspath(path).encode(errors="replace").decode()  # noqa: PTH100
    return Provenance(name=layout.name, place=place, layout=layout)


def _id_of(row: Row) -> str:
    return row.id or derived_id(body_digest(row.text or ""), 1)
