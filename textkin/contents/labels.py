"""Lists and edits a project's labels."""

from collections.abc import Iterable

from textkin.client.arguments import LabelNames
from textkin.client.label_adding import add_labels, checked_labels
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import relabelling
from textkin_schema.errors import InputError
from textkin_schema.keys import label_key
from textkin_schema.names import checked_name, stored_name
from textkin_workers.runner.holding import WRITING_JOBS, holding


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
            relabelling.rename_label(self._store, self._project, old, new)

    def merge(self, *names: str, into: str) -> None:
        """Give the texts of these labels the label `into`, which may be a new one."""
        store, project, into = self._store, self._project, checked_name(into)
        with holding(store, project, "a change of labels", WRITING_JOBS):
            known = self.list()
            merged = _stored(names, known)
            target = next((name for name in known if label_key(name) == label_key(into)), None)
            if not merged.keys() - {target}:
                raise InputError(f"Name at least one label other than {into!r} to merge into it.")
            if target is None:
                target = into
                relabelling.rename_label(store, project, merged.popitem()[0], into)
            for name in merged.keys() - {target}:
                relabelling.merge_label(store, project, name, target)

    def delete(self, *names: str) -> None:
        """Take these labels off their texts, which stay."""
        with holding(self._store, self._project, "a change of labels", WRITING_JOBS):
            for name in _stored(names, self.list()):
                relabelling.delete_label(self._store, self._project, name)


def _stored(names: Iterable[str], known: Iterable[str]) -> dict[str, None]:
    return {stored_name(name, known): None for name in names}
