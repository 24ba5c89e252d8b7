"""Decides as which source a table is stored, and refuses one where that is unclear."""

from textkin.client.placing.evidence import FEW
from textkin.client.placing.recognition import Recognition, id_of
from textkin_graphstore.corpus import matching
from textkin_graphstore.corpus.texts import text_key
from textkin_schema.errors import InputError, UnclearError
from textkin_schema.records.sources import Intake, Provenance, SourceChoice


class Admission:
    """An admission turns what was recognised of a table into the intake of its job."""

    def __init__(self, seen: Recognition) -> None:
        self._seen = seen
        #: If true, the table's texts are stored under other ids.
        self.renumbered = False

    def intake(self, choice: SourceChoice, wrote_it: int | None, may_gather: bool) -> Intake:
        """Decide, or raise if that is not safe. The output of source `wrote_it` had this path.

        With `may_gather`, a small batch of records joins the source that all such batches share.
        """
        seen = self._seen
        file = seen.file.model_copy(update={"echoes": seen.ours})
        if isinstance(choice, int):
            return self._chosen(choice, file, may_gather)
        bare = seen.layout.text_column is None
        if choice == "new":
            return Intake(source=file, by_handle=bare)
        if may_gather and seen.sample.size < FEW:
            # So few records cannot show that their ids are a source's, so only a typo passes.
            kin = [] if bare else sorted(seen.known)
            return self._gathered(Intake(source=file, kin=kin, rewording="typos"))
        self.require_clear()
        kin = seen.kin()
        moved = any(seen.evidence[number].moved for number in kin)
        self.renumbered = moved or (bool(kin) and seen.shuffled)
        intake = Intake(
            source=file, kin=[] if bare else kin, rewording="typos" if moved else "edits"
        )
        if same := [number for number in kin if seen.is_same(number)]:
            intake.number = max(same, key=lambda number: seen.known[number].read)
            before = seen.known[intake.number].provenance
            file.copy_of, file.echoes = before.copy_of, before.echoes or file.echoes
            file.unaddressed = before.unaddressed
            # A second `suggest` may write over the first one's file.
            intake.whole = not seen.answered
        elif may_gather and self._is_slight():
            return self._gathered(intake)
        else:
            parents = {n for n in kin if n == wrote_it or seen.descends(n)}
            older = (n for parent in parents for n in seen.known[parent].provenance.copy_of)
            file.copy_of = sorted(parents.union(older))
            file.echoes = file.echoes or bool(parents) or any(map(seen.repeats, kin))
        return intake

    def require_clear(self) -> None:
        seen, name = self._seen, self._seen.layout.name
        for number, found in sorted(seen.evidence.items()):
            source = f"source {number} ({seen.known[number].provenance.name}) of {seen.project!r}"
            if found.doubt:
                raise UnclearError(
                    f"{name} has the ids of {source}, and {found.doubt}, so nothing was changed. "
                    f"If they are the same texts reworded, pass --as-source {number}, and they "
                    "keep their labels. If they are other texts, pass --as-source new.",
                    {number: "They are the same texts, reworded", "new": "They are other texts"},
                )
            if number in seen.kin() and seen.relabels(number):
                column = (layout := seen.known[number].provenance.layout) and layout.label_column
                raise UnclearError(
                    f"The labels in {seen.layout.label_column!r} would replace those that "
                    f"{source} gave in {column!r}, so nothing was changed. To replace them, pass "
                    f"--as-source {number}. To keep both, name the new column with "
                    "--also-predict, or choose another --project.",
                    {number: f"Replace the labels from {column!r}"},
                )

    def require_plain_ids(self) -> None:
        """Refuse bare ids that name different texts in different sources."""
        seen = self._seen
        keys = [text_key(seen.project, id_of(row)) for row in seen.sample.rows]
        found = matching.named(seen.store, keys)
        rivals = [key for key in keys if len(found.get(key, ())) > 1]
        firsts = {min(text.callers(key), default=0) for key in rivals for text in found[key]}
        if 2 * len(rivals) > len(keys) and (numbers := sorted(firsts & seen.known.keys())):
            names = {number: seen.known[number].provenance.name for number in numbers}
            ways: dict[int | str, str] = {
                n: f"The ids are those of {name}" for n, name in names.items()
            }
            listed = " or ".join(f"--as-source {n} for {name}" for n, name in names.items())
            raise UnclearError(
                f"The ids of {seen.layout.name} each name several texts, so "
                f"nothing was changed. Pass {listed}, or --as-source new if they are the ids that "
                "`textkin texts` shows.",
                {**ways, "new": "The ids are those that the project shows"},
            )

    def _gathered(self, intake: Intake) -> Intake:
        shared = (n for n, one in self._seen.known.items() if one.provenance.kind == "records")
        records = intake.source.model_copy(update={"name": "(records)", "kind": "records"})
        return intake.model_copy(update={"number": next(shared, None), "source": records})

    def _chosen(self, number: int, file: Provenance, is_batch: bool) -> Intake:
        seen = self._seen
        if number not in seen.known:
            listed = ", ".join(f"{n} ({one.provenance.name})" for n, one in seen.known.items())
            raise InputError(
                f"Project {seen.project!r} has no source {number}. It has: {listed or 'none'}."
            )
        if seen.layout.text_column is None:
            return Intake(source=file, kin=[number])
        source, found = seen.known[number], seen.evidence[number]
        file.copy_of, file.unaddressed = source.provenance.copy_of, source.provenance.unaddressed
        self.renumbered = bool(found.moved) or seen.shuffled
        intake = Intake(number=number, source=file, whole=seen.covers(number), rewording="always")
        if seen.relabels(number):
            intake.mode = "learn"
            # The choice was about the labels, unless the ids were in doubt too.
            intake.rewording = "always" if found.doubt else "edits"
        elif source.provenance.kind == "records" or (
            2 * seen.sample.size < source.rows and (is_batch or not seen.is_at_home(number))
        ):
            # A few corrections must not take the place of the file that they correct.
            file.copy_of = sorted({number, *file.copy_of})
            intake.number, intake.kin, intake.whole = None, [number], False
            intake = self._gathered(intake) if is_batch else intake
        if found.moved:
            intake.rewording = "typos"
        return intake

    def _is_slight(self) -> bool:
        """Each small batch from a program would otherwise add a source."""
        seen = self._seen
        collides = any(one.strangers > one.known for one in seen.evidence.values())
        crowded = len(seen.known) >= 2 * FEW
        return not collides and (crowded or 10 * seen.sample.size < seen.largest)
