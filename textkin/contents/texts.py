"""`project.texts` finds, relabels and deletes texts."""

import logging
from collections.abc import Container, Iterable, Sequence

from textkin.contents.labels import MOST_LISTED, listed, new_cause
from textkin.upkeep.deletion import delete_texts
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import matching, places, relabelling, texts
from textkin_graphstore.corpus.texts import bodies_by_id
from textkin_graphstore.upkeep import erasure
from textkin_schema.errors import InputError
from textkin_schema.keys import label_key
from textkin_schema.limits import MAX_LABELS, MAX_LABELS_PER_TEXT
from textkin_schema.names import checked_name, storable, stored_name
from textkin_schema.records.history import Expected
from textkin_schema.records.upkeep import TextDetails
from textkin_schema.rows import StoredText
from textkin_workers.runner.holding import ALL_JOBS, holding

logger = logging.getLogger(__name__)


class ProjectTexts:
    """A project's texts, by id. If any id is unknown, nothing is changed."""

    def __init__(self, store: Store, project: str) -> None:
        self._store, self._project = store, project

    def get(self, id: str) -> TextDetails:
        """Return a text with its labels, its other columns and the predictions recorded for it."""
        found = texts.text_details(self._store, self._project, *_checked([id]))
        if found is None:
            raise self._unknown([id])
        return found

    def relabel(
        self, *ids: str, labels: str | Iterable[str], expected: Expected | None = None
    ) -> None:
        """Replace these texts' labels. With an empty list they become unlabelled.

        The web app passes what it `expected` to replace, and is refused if that has changed.
        """
        store, project, wanted = self._store, self._project, _checked(ids)
        typed = [checked_name(name) for name in ([labels] if isinstance(labels, str) else labels)]
        with holding(store, project, "a change of labels"):
            if expected is None:
                self._require(wanted, bodies_by_id(store, project, wanted))
                self._warn_of_namesakes(wanted)
            known = {label_key(name): name for name in projects.label_counts(store, project)}
            new = {label_key(name): name for name in typed[::-1] if label_key(name) not in known}
            if len(typed) > MAX_LABELS_PER_TEXT or len(known) + len(new) > MAX_LABELS:
                raise InputError(
                    f"A text can have {MAX_LABELS_PER_TEXT:,} labels, and a project {MAX_LABELS:,}."
                )
            given = sorted({known.get(key) or new[key] for key in map(label_key, typed)})
            cause = new_cause("relabel", listed(given) or "no label")
            relabelling.set_labels(store, project, cause, wanted, given, expected)
            if new and expected:
                # Labels that are typed one after another get their keys in that order.
                places.label_places(store, project)
            for name in new.values():
                logger.info("%r is a new label.", name)

    def delete(self, *ids: str) -> None:
        """Erase texts, with their earlier bodies, from the project and from every graph."""
        store, project, wanted = self._store, self._project, _checked(ids)
        with holding(store, project, "a deletion of texts", ALL_JOBS):
            found = erasure.versions(store, project, wanted)
            self._require(wanted, {text_id for _, text_id, _ in found})
            self._warn_of_namesakes(wanted)
            if found:
                delete_texts(store, project, wanted, {uid: body for uid, _, body in found})

    def list(
        self,
        *,
        label: str | None = None,
        unlabelled: bool = False,
        contains: str | None = None,
        limit: int = 20,
        offset: int = 0,
    ) -> list[StoredText]:
        """List texts in the order they were first ingested. `contains` matches in any case."""
        store, project = self._store, self._project
        if not (0 <= limit <= MOST_LISTED and 0 <= offset <= MOST_LISTED):
            raise InputError(f"The limit and the offset must be from 0 to {MOST_LISTED:,}.")
        if label is not None and unlabelled:
            raise InputError("No text has a label and is unlabelled. Ask for one or the other.")
        if label is not None:
            label = stored_name(label, projects.label_counts(store, project))
        part = storable(contains) if contains else None
        return texts.find_texts(store, project, label, unlabelled, part, limit, offset)

    def _require(self, ids: Sequence[str], found: Container[str]) -> None:
        if missing := [text_id for text_id in ids if text_id not in found]:
            raise self._unknown(missing)

    def _warn_of_namesakes(self, ids: Sequence[str]) -> None:
        """The caller may have taken an id from a file whose text has another one here."""
        keys = {texts.text_key(self._project, text_id) for text_id in ids}
        found = matching.named(self._store, keys)
        if others := {t.id for key in keys for t in found.get(key, ()) if t.key not in keys}:
            logger.warning(
                "A source uses the same id for another text, which is left as it is: %s.",
                listed(sorted(others)),
            )

    def _unknown(self, ids: Sequence[str]) -> InputError:
        return InputError(
            f"Project {self._project!r} has no text with the id {listed(ids)}. "
            "`textkin texts list --contains WORDS` shows ids."
        )


def _checked(ids: Sequence[str]) -> list[str]:
    if wrong := [text_id for text_id in ids if not isinstance(text_id, str)]:
        raise InputError(f"Pass each id as a string of its own, not as {wrong[0]!r:.60}.")
    return list(dict.fromkeys(map(storable, ids)))
