"""`project.labels` lists and changes labels, and takes changes back."""

import logging
import secrets
from collections.abc import Collection, Iterable, Sequence
from itertools import islice

from textkin.client.arguments import LabelNames
from textkin.client.requests import add_labels, checked_labels
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import history, relabelling, undoing
from textkin_schema.errors import InputError, StaleError
from textkin_schema.keys import label_key
from textkin_schema.names import checked_name, stored_name
from textkin_schema.records.history import ChangeKind, LabelChange, Undone
from textkin_workers.runner.holding import WRITING_JOBS, holding

logger = logging.getLogger(__name__)

MOST_LISTED = 2**31 - 1
_NAMED_AT_MOST = 10


class ProjectLabels:
    """A project's labels. Names match in any case, spacing or Unicode form.

    A model keeps its answers, so one that was trained before a change still gives the old names.
    """

    def __init__(self, store: Store, project: str) -> None:
        self._store, self._project = store, project

    def list(self) -> dict[str, int]:
        """Count the texts that have each label."""
        return projects.label_counts(self._store, self._project)

    def add(self, names: LabelNames) -> None:
        """Add labels by name, or as a dictionary with descriptions, which the encoder reads.

        While such a label has few texts or none, the default model learns it from its name too.
        """
        checked = checked_labels(names)
        with holding(self._store, self._project, "a change of labels"):
            add_labels(self._store, self._project, checked)

    def descriptions(self) -> dict[str, str]:
        """Return the descriptions of the labels that were added by name."""
        return projects.label_descriptions(self._store, self._project)

    def count(self, *names: str) -> int:
        """Count how many times texts have been given one of these labels."""
        counts = self.list()
        return sum(counts[name] for name in {stored_name(name, counts) for name in names})

    def rename(self, old: str, new: str) -> None:
        new = checked_name(new)
        with holding(self._store, self._project, "a change of labels", WRITING_JOBS):
            names = self.list()
            old = stored_name(old, names)
            for taken in names.keys() - {old}:
                if label_key(taken) == label_key(new):
                    raise InputError(
                        f"There is a label {taken!r} already. To make the two one, use "
                        "`textkin labels merge`."
                    )
            cause = new_cause("rename", f"{old!r} to {new!r}")
            relabelling.rename_label(self._store, self._project, cause, old, new)

    def merge(self, *names: str, into: str) -> None:
        """Give the texts of these labels the label `into`, which may be a new one."""
        store, project, into = self._store, self._project, checked_name(into)
        with holding(store, project, "a change of labels", WRITING_JOBS):
            known = self.list()
            merged = _stored(names, known)
            target = next((name for name in known if label_key(name) == label_key(into)), None)
            if not merged.keys() - {target}:
                raise InputError(f"Name at least one label other than {into!r} to merge into it.")
            cause = new_cause("merge", f"{listed(merged)} into {target or into!r}")
            if target is None:
                target = into
                relabelling.rename_label(store, project, cause, merged.popitem()[0], into)
            for name in merged.keys() - {target}:
                relabelling.merge_label(store, project, cause, name, target)

    def delete(self, *names: str) -> None:
        """Take these labels off their texts, which stay."""
        with holding(self._store, self._project, "a change of labels", WRITING_JOBS):
            deleted = _stored(names, self.list())
            cause = new_cause("delete", listed(deleted))
            for name in deleted:
                relabelling.delete_label(self._store, self._project, cause, name)

    def history(self, limit: int = 20) -> Sequence[LabelChange]:
        """List the changes that can be taken back, the latest first."""
        if not 0 <= limit <= MOST_LISTED:
            raise InputError(f"The limit must be from 0 to {MOST_LISTED:,}.")
        return [one for one, _ in islice(history.changes(self._store, self._project), limit)]

    def undo(self, change: str | None = None) -> Undone:
        """Take back the last change. With the id of a `change`, refuse if that is not the last."""
        store, project = self._store, self._project
        with holding(store, project, "a change of labels", WRITING_JOBS):
            last, nodes = next(history.changes(store, project), (None, []))
            if change is not None and (last is None or last.id != change):
                raise StaleError(
                    f"The last change is not {change!r}, so nothing was taken back. "
                    "`textkin labels history` lists the changes."
                )
            if last is None:
                raise InputError(f"Project {project!r} has no change of labels left to take back.")
            undone = Undone(change=last, **undoing.take_back(store, project, nodes))
        if undone.pruned:
            logger.warning(
                "%d text(s) could not come back: a training has pruned them, as it keeps only what "
                "the last %d changes removed or reworded. Ingest their file again.",
                undone.pruned,
                history.REMOVALS_KEPT,
            )
        if undone.displaced:
            logger.warning(
                "%d text(s) could not come back, because other texts now have their ids. "
                "Ingest their file again, into another project.",
                undone.displaced,
            )
        return undone


def new_cause(kind: ChangeKind, subject: str) -> history.Cause:
    return history.Cause(f"c{secrets.token_hex(5)}", kind, subject)


def listed(names: Collection[str]) -> str:
    more = f" and {len(names) - _NAMED_AT_MOST:,} more" if len(names) > _NAMED_AT_MOST else ""
    return ", ".join(map(repr, islice(names, _NAMED_AT_MOST))) + more


def _stored(names: Iterable[str], known: Iterable[str]) -> dict[str, None]:
    return {stored_name(name, known): None for name in names}
