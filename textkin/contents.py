"""`project.labels`, `project.texts` and `project.models`, as docs/projects.md shows them."""

import logging
import secrets
from collections.abc import Collection, Container, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Unpack

from textkin.client.arguments import LabelNames, ReadArgs, Source, StrPath, read_options
from textkin.client.requests import add_labels, checked_labels
from textkin.client.sources import open_source
from textkin.upkeep import comparison
from textkin.upkeep.deletion import delete_texts
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import history, relabelling, texts, undoing
from textkin_graphstore.corpus.texts import bodies_by_id
from textkin_graphstore.model import staleness, trained
from textkin_graphstore.model.uploads import prune_uploads
from textkin_graphstore.upkeep import erasure
from textkin_graphstore.work import jobs
from textkin_schema.errors import InputError, StaleError, TextkinError
from textkin_schema.keys import label_key
from textkin_schema.limits import MAX_LABELS, MAX_LABELS_PER_TEXT
from textkin_schema.names import checked_name, storable, stored_name
from textkin_schema.records.history import ChangeKind, Expected, LabelChange, Undone
from textkin_schema.records.upkeep import Comparison, KeptModel, TextDetails
from textkin_schema.rows import StoredText
from textkin_workers.pruning import delete_unused
from textkin_workers.runner.holding import ALL_JOBS, WRITING_JOBS, holding
from textkin_workers.runner.ownership import release_abandoned

logger = logging.getLogger(__name__)

_NAMED_AT_MOST = 10
_MOST_LISTED = 2**31 - 1

_JOBS_LOOKED_AT = 1000


class _OfProject:
    def __init__(self, store: Store, project: str) -> None:
        self._store, self._project = store, project


class ProjectLabels(_OfProject):
    """A project's labels. Names match in any case, spacing or Unicode form.

    A model keeps its answers, so one that was trained before a change still gives the old names.
    """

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
            cause = _cause("rename", f"{old!r} to {new!r}")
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
            cause = _cause("merge", f"{_listed(merged)} into {target or into!r}")
            if target is None:
                target = into
                relabelling.rename_label(store, project, cause, merged.popitem()[0], into)
            for name in merged.keys() - {target}:
                relabelling.merge_label(store, project, cause, name, target)

    def delete(self, *names: str) -> None:
        """Take these labels off their texts, which stay."""
        with holding(self._store, self._project, "a change of labels", WRITING_JOBS):
            deleted = _stored(names, self.list())
            cause = _cause("delete", _listed(deleted))
            for name in deleted:
                relabelling.delete_label(self._store, self._project, cause, name)

    def history(self, limit: int = 20) -> Sequence[LabelChange]:
        """List the changes that can be taken back, the latest first."""
        if not 0 <= limit <= _MOST_LISTED:
            raise InputError(f"The limit must be from 0 to {_MOST_LISTED:,}.")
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


def _cause(kind: ChangeKind, subject: str) -> history.Cause:
    return history.Cause(f"c{secrets.token_hex(5)}", kind, subject)


def _listed(names: Collection[str]) -> str:
    more = f" and {len(names) - _NAMED_AT_MOST:,} more" if len(names) > _NAMED_AT_MOST else ""
    return ", ".join(map(repr, islice(names, _NAMED_AT_MOST))) + more


def _stored(names: Iterable[str], known: Iterable[str]) -> dict[str, None]:
    return {stored_name(name, known): None for name in names}


class ProjectTexts(_OfProject):
    """A project's texts, by id. If any id is unknown, nothing is changed."""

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
            known = {label_key(name): name for name in projects.label_counts(store, project)}
            new = {label_key(name): name for name in typed[::-1] if label_key(name) not in known}
            if len(typed) > MAX_LABELS_PER_TEXT or len(known) + len(new) > MAX_LABELS:
                raise InputError(
                    f"A text can have {MAX_LABELS_PER_TEXT:,} labels, and a project {MAX_LABELS:,}."
                )
            given = sorted({known.get(key) or new[key] for key in map(label_key, typed)})
            cause = _cause("relabel", _listed(given) or "no label")
            relabelling.set_labels(store, project, cause, wanted, given, expected)
            for name in new.values():
                logger.info("%r is a new label.", name)

    def delete(self, *ids: str) -> None:
        """Erase texts, with their earlier bodies, from the project and from every graph."""
        store, project, wanted = self._store, self._project, _checked(ids)
        with holding(store, project, "a deletion of texts", ALL_JOBS):
            found = erasure.versions(store, project, wanted)
            self._require(wanted, {text_id for _, text_id, _ in found})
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
        if not (0 <= limit <= _MOST_LISTED and 0 <= offset <= _MOST_LISTED):
            raise InputError(f"The limit and the offset must be from 0 to {_MOST_LISTED:,}.")
        if label is not None and unlabelled:
            raise InputError("No text has a label and is unlabelled. Ask for one or the other.")
        if label is not None:
            label = stored_name(label, projects.label_counts(store, project))
        part = storable(contains) if contains else None
        return texts.find_texts(store, project, label, unlabelled, part, limit, offset)

    def _require(self, ids: Sequence[str], found: Container[str]) -> None:
        if missing := [text_id for text_id in ids if text_id not in found]:
            raise self._unknown(missing)

    def _unknown(self, ids: Sequence[str]) -> InputError:
        return InputError(
            f"Project {self._project!r} has no text with the id {_listed(ids)}. "
            "`textkin texts list --contains WORDS` shows ids."
        )


def _checked(ids: Sequence[str]) -> list[str]:
    if wrong := [text_id for text_id in ids if not isinstance(text_id, str)]:
        raise InputError(f"Pass each id as a string of its own, not as {wrong[0]!r:.60}.")
    return list(dict.fromkeys(map(storable, ids)))


class ProjectModels:
    """A project's models, by number. The store keeps the pinned ones and the last three."""

    def __init__(self, store: Store, project: str, classify: comparison.Classify) -> None:
        self._store, self._project, self._classify = store, project, classify

    def list(self) -> list[KeptModel]:
        """List the models, the oldest first."""
        now = staleness.tally_now(self._store, self._project)
        return staleness.kept_models(self._store, self._project, now)

    def compare(
        self, first: int, second: int, source: Source | None = None, **reading: Unpack[ReadArgs]
    ) -> Comparison:
        """Compare two models' settings and answers, on `source` or a sample of stored texts."""
        store, project, kept = self._store, self._project, {m.number: m for m in self.list()}
        for number in (first, second):
            trained.find_model(store, project, number)
        models = kept[first], kept[second]
        if source is None:
            rows = comparison.sample(store, project)
            return comparison.compare(store, project, models, rows, self._classify)
        with open_source(source, read_options(reading)) as table:
            return comparison.compare(store, project, models, table.rows(), self._classify)

    def export(self, folder: StrPath, *, model: int | None = None, force: bool = False) -> int:
        """Write a model of `method="fast"` for `FastModel` to read, and return its number."""
        from textkin.upkeep.export_folder import write_export

        info = trained.find_model(self._store, self._project, model)
        if not info.recipe.exportable:
            raise InputError(
                f"Model {info.number} ({info.method}) needs its graph, so it cannot be exported. "
                "Train one with --method fast, or move the project with `textkin backup`."
            )
        arrays = trained.model_arrays(self._store, self._project, info.number)
        write_export(Path(folder), self._project, info, arrays, force)
        return info.number

    def pin(self, number: int) -> None:
        """Keep a model, and its graph, however many are trained after it."""
        self._pin(number, True)

    def unpin(self, number: int) -> None:
        """Let the next training prune a model, unless it is one of the last three."""
        self._pin(number, False)

    def delete(self, *numbers: int) -> None:
        """Delete models with their PREDICTED edges, and the graphs that only they needed."""
        store, project = self._store, self._project
        with holding(store, project, "a deletion of models"):
            self._require_deletable(set(numbers) - set(trained.half_deleted(store, project)))
            trained.withdraw_models(store, project, numbers)
            prune_uploads(store, project)
            delete_unused(store, project)
            if left := set(numbers) & {m.number for m in trained.list_models(store, project)}:
                raise TextkinError(f"A job has just begun to use model {min(left)}, so it stays.")

    def _pin(self, number: int, pinned: bool) -> None:
        found = trained.find_model(self._store, self._project, number)
        trained.pin_model(self._store, self._project, found.number, pinned)

    def _require_deletable(self, numbers: set[int]) -> None:
        store, project = self._store, self._project
        for number in sorted(numbers):
            trained.find_model(store, project, number)
        for model in self.list():
            if model.pinned and model.number in numbers:
                raise InputError(
                    f"Model {model.number} is pinned, so nothing was deleted. "
                    f"Run `textkin models unpin {model.number}` first."
                )
        release_abandoned(store)
        for job in jobs.list_jobs(store, project, _JOBS_LOOKED_AT):
            if not job.ended and job.model in numbers:
                raise TextkinError(
                    f"Job {job.id} is using model {job.model}, so nothing was deleted. "
                    f"Let it end, or run `textkin jobs cancel {job.id}`."
                )
