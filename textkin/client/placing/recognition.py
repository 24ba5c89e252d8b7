"""Finds out by a table's contents how it stands to a project's sources. A name is only a hint."""

import os
from collections import Counter, defaultdict
from functools import cached_property

from textkin.client.placing.evidence import FEW, Evidence, Sample
from textkin.files.cells import EXPORT_COLUMNS, is_added
from textkin.files.table import Table
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import matching, sources
from textkin_graphstore.corpus.likeness import columns_agree, columns_clash, likeness
from textkin_graphstore.corpus.matching import Held, saying
from textkin_graphstore.corpus.sources import Known
from textkin_graphstore.corpus.texts import text_key
from textkin_schema.keys import body_digest, derived_id, label_key
from textkin_schema.records.sources import Provenance
from textkin_schema.rows import Row
from textkin_schema.scope import MAIN, scope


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
        self.store, self.project, self.file, self.sample = store, project, file, sample
        self.layout = table.layout
        self.answered = any(map(is_added, table.header)) or "abstained" in table.header
        self.ours = self.answered or table.header[:3] == EXPORT_COLUMNS
        self.known = {one.number: one for one in known}
        self.largest = max((one.rows for one in known), default=0)
        self.evidence: dict[int, Evidence] = defaultdict(Evidence)
        #: If true, some row with no id is not the stored copy of its body that has its place.
        self.shuffled = False

    def compare(self, cheap: int | None) -> None:
        """Gather the evidence, by ids, and with `cheap` by bodies too.

        That takes a pass over the project, so it is done for up to `cheap` texts, or for a table
        of a tenth of their number.
        """
        sample = self.sample
        by_body = cheap is not None and max(cheap, 10 * sample.size) >= self.largest
        rows = [*sample.rows, *sample.labelled, *sample.repeated]
        keys = [text_key(self.project, id_of(row)) for row in rows]
        found = matching.named(self.store, keys)
        texts = [found.get(key, []) for key in keys]
        lost = {
            at: body_digest(row.text)
            for at, row in enumerate(rows)
            if row.text and not any(text.reads(row.text) for text in texts[at])
        }
        wanted = set(lost.values()) if by_body else ()
        copies = matching.with_digests(self.store, self.project, wanted) if wanted else {}
        for at, row in enumerate(rows):
            moved = [
                t for t in copies.get(lost.get(at, 0), ()) if columns_agree(t.extra, row.extra)
            ]
            if at < len(sample.rows):
                self._weigh(row, keys[at], texts[at], moved, is_stored=at not in lost)
            elif at < len(sample.rows) + len(sample.labelled):
                same = (t for t in texts[at] if row.text is None or t.reads(row.text))
                self._weigh_labels(row, [*same, *moved])
            # Without ids, the copies of one body are known only by their order and their columns.
            if row.id is None and texts[at]:
                self.shuffled |= not any(columns_agree(t.extra, row.extra) for t in texts[at])
        for number in self.evidence.keys() - self.known.keys():
            del self.evidence[number]
        for number, evidence in self.evidence.items():
            self._discount(number, evidence)

    def is_known(self) -> bool:
        """Say whether the table is one of the project's sources, read again."""
        return any(map(self.is_same, self.kin()))

    def is_related(self) -> bool:
        """Say whether a good part of the table is in the project, or of a source in the table."""
        sampled = len(self.sample.rows)
        return 2 * sum(one.same for one in self.evidence.values()) >= sampled or any(
            self.covers(n) or 5 * self.evidence[n].known >= sampled for n in self.kin()
        )

    def is_copy(self) -> bool:
        """Say whether the table is a version of one of the project's files, or was made from it."""
        files = (n for n in self.kin() if self._is_file(n) and not self.relabels(n))
        mostly = len(self.sample.rows) / 2
        return any(
            self.evidence[n].known >= FEW
            and (self.covers(n) or (self.ours and self.evidence[n].known > mostly))
            for n in files
        )

    @cached_property
    def _labelled(self) -> dict[str, Counter[int]]:
        """Count each source's labelled texts, in each label column that the table has."""
        targets = self.layout.targets
        columns = [MAIN] * bool(self.layout.label_column or not targets) + targets
        return {one: sources.labelled_by(self.store, scope(self.project, one)) for one in columns}

    @cached_property
    def is_foreign(self) -> bool:
        """Say whether the table has classes of its own, and none of the project's."""
        given = {label_key(name) for row in self.sample.labelled for name in row.labels}
        if self.ours or not given:
            return False
        counts = projects.label_counts(self.store, self.project)
        names = {label_key(name) for name, texts in counts.items() if texts}
        return len(given) > 1 and bool(names) and names.isdisjoint(given)

    def _weigh(
        self, row: Row, key: int, texts: list[Held], moved: list[Held], is_stored: bool
    ) -> None:
        verdicts: dict[int, str] = {}
        for text in sorted(texts, key=lambda text: text.reads(row.text or "")):
            if row.text is None or text.reads(row.text):
                if row.id is not None or columns_agree(text.extra, row.extra):
                    verdicts |= dict.fromkeys(text.says, "same")
                elif not columns_clash(text.extra, row.extra):
                    verdicts = dict.fromkeys(text.says, "twins") | verdicts
            # The ids in our own files are handles, which say nothing about a source's ids.
            elif not (is_stored and (self.ours or text.alias not in (None, key))):
                verdicts |= dict.fromkeys(text.says, likeness(text.body, row.text))
        verdicts |= {number: "moved" for text in moved for number in text.says}
        for number, verdict in verdicts.items():
            evidence = self.evidence[number]
            setattr(evidence, verdict, getattr(evidence, verdict) + 1)
            if not is_stored:
                evidence.lookalikes += verdict in ("typo", "edit", "variant")
                evidence.strangers += verdict == "other"

    def _weigh_labels(self, row: Row, texts: list[Held]) -> None:
        for target, given in ((MAIN, row.labels), *row.targets):
            marks, said = [text.marks(target) for text in texts if given], saying(given)
            theirs = {n: own.says.get(n) for own in marks for n in own.labels.values()}
            for number, saying_ in theirs.items():
                self.evidence[number].labels[target].agreed += saying_ == said
                self.evidence[number].labels[target].disagreed += saying_ != said
            for number in {n for own in marks for n, theirs in own.says.items() if not theirs}:
                self.evidence[number].labels[target].added += 1

    def _discount(self, number: int, found: Evidence) -> None:
        """Unrelated files share a few stock phrases, so bodies alone count only in bulk."""
        bodies, sampled = found.same + found.moved + found.twins, len(self.sample.rows)
        in_bulk = bodies >= FEW and (2 * bodies > sampled or self.covers(number, bodies))
        if in_bulk:
            found.same += found.twins
        if not in_bulk or found.moved < max(3, sampled / 20):
            found.moved = 0

    def kin(self) -> list[int]:
        def is_kin(number: int, found: Evidence) -> bool:
            if self.layout.id_column:
                return found.known > found.unknown
            mostly = 2 * found.known > len(self.sample.rows) or self.covers(number)
            return found.known > 0 and mostly

        return sorted(number for number, found in self.evidence.items() if is_kin(number, found))

    def covers(self, number: int, rows: int | None = None) -> bool:
        """Say whether the table has at least half of a source's rows."""
        found = self.evidence[number].known if rows is None else rows
        share = found / max(1, len(self.sample.rows))
        return found > 0 and 2 * share * self.sample.size >= self.known[number].rows

    def repeats(self, number: int) -> bool:
        """Say whether the table has at least a quarter of a source's labels in some column."""
        return any(self._repeats_in(target, number) for target in self._labelled)

    def _repeats_in(self, target: str, number: int) -> bool:
        agreed = self.evidence[number].labels[target].agreed
        return agreed > 0 and 4 * self._in_all(agreed) >= self._labelled[target][number]

    def _keeps_labels(self, number: int) -> bool:
        """Two people's copies of one file each have labels that the other leaves blank."""

        def keeps(target: str) -> bool:
            found, labelled = self.evidence[number].labels[target], self._labelled[target][number]
            diverges = found.added and self._in_all(found.agreed + found.disagreed) < labelled
            return not labelled or (self._repeats_in(target, number) and not diverges)

        return all(map(keeps, self._labelled))

    def _in_all(self, sampled: int) -> float:
        """Scale a count of the sample's labelled rows up to the table's."""
        return sampled * self.sample.labels / max(1, len(self.sample.labelled))

    def is_at_home(self, number: int) -> bool:
        before, now = self.known[number].provenance, self.file
        elsewhere = before.place and now.place and before.place != now.place
        return before.name == now.name and not elsewhere

    def _is_alike(self, number: int) -> bool:
        """Say whether a source is a table that, like this one, has texts or has only ids."""
        before = self.known[number].provenance
        had_texts = bool(before.layout and before.layout.text_column)
        return before.kind == "table" and had_texts == bool(self.layout.text_column)

    def _is_file(self, number: int) -> bool:
        before = self.known[number].provenance
        return before.kind == "table" and bool(before.layout and before.layout.format != "python")

    def is_same(self, number: int) -> bool:
        before = self.known[number].provenance
        if not (self._is_alike(number) and self.covers(number)):
            return False
        has_gone = before.place and self.file.place and not os.path.lexists(before.place)
        was_answered = bool(before.layout and any(map(is_added, before.layout.columns)))
        has_moved = has_gone and was_answered == self.answered and self._keeps_labels(number)
        return self.is_at_home(number) or bool(has_moved)

    def descends(self, number: int) -> bool:
        repeats_it = self.repeats(number) and self._keeps_labels(number)
        was_named = self.is_at_home(number) and self.layout.format != "python"
        return self._is_alike(number) and (repeats_it or was_named)

    def relabels(self, number: int) -> bool:
        """Say whether the table's labels answer another question than the source's did."""
        layout, column = self.known[number].provenance.layout, self.layout.label_column
        if not (layout and layout.label_column and any(row.labels for row in self.sample.labelled)):
            return False
        if layout.label_column != column and layout.label_column in self.layout.columns:
            return sources.labelled_by(self.store, self.project)[number] > 0
        if layout.label_column == column and self.is_same(number):
            return False
        return self.evidence[number].labels[MAIN].disagreed > 1 and self.is_foreign


def id_of(row: Row) -> str:
    return row.id or derived_id(body_digest(row.text or ""), 1)
