"""Finds a project's last discovery, and turns its proposals into labels."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal

from textkin.client.requests import add_labels, checked_labels
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.work import jobs
from textkin_schema.errors import InputError, StaleError
from textkin_schema.jobs import Job
from textkin_schema.keys import label_key
from textkin_schema.limits import MAX_DESCRIPTION_CHARS
from textkin_schema.names import checked_name
from textkin_schema.records.groups import MOST_CLASSES, Discovery
from textkin_schema.scope import target_of
from textkin_workers.runner.holding import holding

#: Classes are asked for by their number, or by comparison with the last discovery.
Count = int | Literal["more", "fewer"] | None
#: Proposals are chosen by their numbers, perhaps with new names. None chooses them all.
Choice = Iterable[int] | Mapping[int, str | None] | None

_STEP, _JOBS_LOOKED_AT = 1.5, 100


def last_discovery(store: Store, project: str) -> tuple[Job, Discovery] | None:
    for job in jobs.list_jobs(store, project, _JOBS_LOOKED_AT, ["discover"], target_of(project)):
        if job.result and job.result.discovery:
            return job, job.result.discovery
    return None


def required_discovery(store: Store, project: str) -> tuple[Job, Discovery]:
    if (found := last_discovery(store, project)) is None:
        raise InputError(f"Project {project!r} has no proposed classes. Run `textkin discover`.")
    return found


def next_count(found: Discovery, more: bool) -> int:
    count = len(found.classes)
    return min(max(math.ceil(count * _STEP) if more else int(count / _STEP), 1), MOST_CLASSES)


def accept(store: Store, project: str, choice: Choice, job: str | None) -> dict[str, str]:
    """Add the chosen proposals as labels, and return their descriptions: their phrases."""
    with holding(store, project, "a change of labels"):
        _, found = required_discovery(store, project)
        if job not in (None, found.job):
            raise StaleError("Other classes have been proposed since, so none was accepted.")
        proposals = {one.number: one for one in found.classes}
        if not isinstance(choice, Mapping):
            choice = dict.fromkeys(proposals if choice is None else choice)
        if unknown := [number for number in choice if number not in proposals]:
            raise InputError(
                f"There is no proposal {unknown[0]!r:.60}, so none was accepted. "
                f"The last discovery has {len(proposals)}, numbered from 1."
            )
        names = {label_key(name): name for name in projects.label_counts(store, project)}
        before, added = projects.label_descriptions(store, project), dict[str, str]()
        for number, typed in choice.items():
            name = checked_name(proposals[number].name if typed is None else typed)
            # Proposals that get one name, or that of a label, add up their descriptions.
            name = names.setdefault(label_key(name), name)
            said = [*added.get(name, before.get(name, "")).split(", "), *proposals[number].phrases]
            added[name] = ", ".join(filter(None, dict.fromkeys(said)))[:MAX_DESCRIPTION_CHARS]
        add_labels(store, project, checked_labels(added))
    return added
