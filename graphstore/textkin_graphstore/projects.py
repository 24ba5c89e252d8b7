"""Reads and writes Project and Label nodes."""

import shlex
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from textkin_graphstore.connection import Store
from textkin_schema.errors import InputError
from textkin_schema.keys import label_key, uid
from textkin_schema.limits import MAX_TARGETS
from textkin_schema.scope import MAIN, address_of, scope, target_of

#: The name of an estimator's temporary project begins with this prefix.
SCRATCH = "textkin-scratch-"

_CREATE = """
MERGE (p:Textkin {uid: $uid})
ON CREATE SET p:Project, p.name = $name, p.columns = [], p.text_columns = [],
              p.encoders = [], p.last_model = 0, p.texts = 0, p.trainings = []
"""
_STATES = "MATCH (p:Project:Textkin) RETURN p.name AS name, p.unfinished ORDER BY name"
_STATE = "MATCH (p:Textkin {uid: $uid}) RETURN p.unfinished"
_BEGIN_DELETION = """
MATCH (p:Textkin {uid: $uid})
SET p.unfinished = 'deletion'
REMOVE p.backup, p.pages_restored
"""
_CLAIM = "MATCH (p:Textkin {uid: $uid}) SET p.owner = $owner"
_CLAIMED = """
MATCH (p:Project:Textkin) WHERE p.name STARTS WITH $prefix AND p.owner IS NOT NULL
RETURN p.name, p.owner
"""
_COLUMNS = "MATCH (p:Textkin {uid: $uid}) RETURN p.columns, p.text_columns"
_ADD_COLUMNS = """
MATCH (p:Textkin {uid: $uid})
SET p.columns = p.columns + [name IN $names WHERE NOT name IN p.columns],
    p.text_columns = p.text_columns + [name IN $texts WHERE NOT name IN p.text_columns]
"""
_TARGETS = "MATCH (p:Textkin {uid: $uid}) UNWIND p.targets AS target RETURN target"
ADD_TARGETS = """
MATCH (p:Textkin {uid: $uid})
SET p.targets = coalesce(p.targets, []) + [t IN $targets WHERE NOT t IN coalesce(p.targets, [])],
    p.columns = [name IN p.columns WHERE NOT name IN $targets]
"""
_DROP_TARGET = "MATCH (p:Textkin {uid: $uid}) SET p.targets = [t IN p.targets WHERE t <> $target]"
_CREATE_LABELS = """
UNWIND $labels AS label
MERGE (l:Textkin {uid: label.uid})
ON CREATE SET l:Label, l.project = $project, l.target = nullIf($target, ''), l.name = label.name
"""
_DESCRIBE_LABELS = """
UNWIND $labels AS label
MATCH (l:Textkin {uid: label[0]})
SET l.description = coalesce(label[1], l.description, '')
"""
_DESCRIPTIONS = """
MATCH (l:Label:Textkin {project: $project})
WHERE coalesce(l.target, '') = $target AND l.description IS NOT NULL
RETURN l.name AS name, l.description ORDER BY name
"""
_LABELS = """
MATCH (l:Label:Textkin {project: $project}) WHERE coalesce(l.target, '') = $target
RETURN l.name AS name, COUNT { (l)<-[:LABELED]-() } AS texts ORDER BY name
"""


def project_uid(project: str) -> int:
    return uid("project", project)


def label_uid(project: str, name: str) -> int:
    target = target_of(project)
    return uid("label", project, label_key(name), *([target] if target else []))


def scoped(project: str) -> dict[str, Any]:
    """Return the parameters by which a query keeps to one column's labels or models."""
    return {"project": project, "target": target_of(project)}


def create_project(store: Store, project: str) -> None:
    store.write(_CREATE, uid=project_uid(project), name=project)


def claim_project(store: Store, project: str, owner: str) -> None:
    """Record which process a scratch project belongs to."""
    create_project(store, project)
    store.write(_CLAIM, uid=project_uid(project), owner=owner)


def claimed_projects(store: Store) -> dict[str, str]:
    return {record[0]: record[1] for record in store.read(_CLAIMED, prefix=SCRATCH)}


def project_names(store: Store) -> list[str]:
    """List the projects that are neither partly deleted nor partly restored."""
    return [name for name, unfinished in project_states(store).items() if not unfinished]


def own_project_names(store: Store) -> list[str]:
    """List the usable projects that a person made, leaving out those of estimators."""
    return [name for name in project_names(store) if not name.startswith(SCRATCH)]


def project_states(store: Store) -> dict[str, Literal["deletion", "restore"] | None]:
    """Map every project to the operation that is unfinished on it, if there is one."""
    return {record[0]: record[1] for record in store.read(_STATES)}


def require_usable(store: Store, project: str) -> None:
    """Refuse a project that is partly deleted or partly restored. A missing project passes."""
    delete = f"`textkin projects delete {shlex.quote(project)}`"
    for (unfinished,) in store.read(_STATE, uid=project_uid(project)):
        if unfinished == "deletion":
            raise InputError(f"Project {project!r} is partly deleted. {delete} removes the rest.")
        if unfinished == "restore":
            raise InputError(
                f"Project {project!r} is partly restored. Repeat `textkin restore` to go on, "
                f"or remove it with {delete}."
            )


def begin_deletion(store: Store, project: str) -> None:
    store.write(_BEGIN_DELETION, uid=project_uid(project))


def extra_columns(store: Store, project: str) -> list[str]:
    """List the files' other columns, in the order in which they were first seen."""
    return [name for found in store.read(_COLUMNS, uid=project_uid(project)) for name in found[0]]


def text_columns(store: Store, project: str) -> list[str]:
    """List the columns that the project's texts have come from."""
    return [name for found in store.read(_COLUMNS, uid=project_uid(project)) for name in found[1]]


def text_column_sets(store: Store, project: str) -> list[list[str]]:
    """List the sets of columns that were joined into texts, the largest and then newest first."""
    extra, sets = set(extra_columns(store, project)), []
    for shown in reversed(text_columns(store, project)):
        # A column that is stored beside the texts was not joined into them.
        is_one_name = shown not in extra and extra.issuperset(shown.split(" + "))
        sets.append([shown] if is_one_name else shown.split(" + "))
    return sorted(sets, key=len, reverse=True)


def add_columns(store: Store, project: str, extra: list[str], text: str | None) -> None:
    store.write(_ADD_COLUMNS, uid=project_uid(project), names=extra, texts=[text] if text else [])


def targets(store: Store, project: str) -> list[str]:
    """List the further label columns, in the order in which they came."""
    return [found[0] for found in store.read(_TARGETS, uid=project_uid(project))]


def add_targets(store: Store, project: str, names: list[str]) -> None:
    """Add label columns. One that was among the other columns is so no longer."""
    if names:
        known = targets(store, project)
        if len({*names, *known}) > MAX_TARGETS:
            raise InputError(f"A project can have {MAX_TARGETS} further label columns.")
        for address in (address_of(scope(project, name)) for name in names if name not in known):
            if store.read(_STATE, uid=project_uid(address)):
                raise InputError(
                    f"There is a project {address!r}, so a label column cannot have that address. "
                    "Rename the column, or delete that project."
                )
        store.write(ADD_TARGETS, uid=project_uid(project), targets=names)


def drop_target(store: Store, project: str) -> None:
    store.write(_DROP_TARGET, uid=project_uid(project), target=target_of(project))


def resolve(store: Store, name: str) -> str:
    """Return the scope that PROJECT:TARGET stands for. Any other name is a project's own."""
    if ":" in name and target_of(name) == MAIN and not store.read(_STATE, uid=project_uid(name)):
        for at in (at for at, character in enumerate(name) if character == ":"):
            for target in targets(store, name[:at]):
                if label_key(target) == label_key(name[at + 1 :]):
                    return scope(name[:at], target)
    return name


def create_labels(store: Store, project: str, names: Iterable[str]) -> None:
    labels = [{"uid": label_uid(project, name), "name": name} for name in sorted(names)]
    store.write(_CREATE_LABELS, **scoped(project), labels=labels)


def describe_labels(store: Store, project: str, descriptions: Mapping[str, str | None]) -> None:
    """Mark labels as added by name. None leaves an earlier description as it is."""
    labels = sorted((label_uid(project, name), said) for name, said in descriptions.items())
    store.write(_DESCRIBE_LABELS, labels=labels)


def label_descriptions(store: Store, project: str) -> dict[str, str]:
    """Map each label that was added by name to its description, which may be empty."""
    return {record[0]: record[1] for record in store.read(_DESCRIPTIONS, **scoped(project))}


def label_counts(store: Store, project: str) -> dict[str, int]:
    """Count the texts of each label, including labels that no text has."""
    return {record["name"]: record["texts"] for record in store.read(_LABELS, **scoped(project))}
