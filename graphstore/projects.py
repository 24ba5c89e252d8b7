"""Project and Label nodes."""

from collections.abc import Iterable

from textkin.graphstore.connection import Store
from textkin.schema.keys import label_key, uid

_CREATE = """
MERGE (p:Textkin {uid: $uid})
ON CREATE SET p:Project, p.name = $name, p.columns = [], p.text_columns = [],
              p.encoders = [], p.last_model = 0
"""
_NAMES = "MATCH (p:Project:Textkin) RETURN p.name AS name ORDER BY name"
_COLUMNS = "MATCH (p:Textkin {uid: $uid}) RETURN p.columns, p.text_columns"
_ADD_COLUMNS = """
MATCH (p:Textkin {uid: $uid})
SET p.columns = p.columns + [name IN $names WHERE NOT name IN p.columns],
    p.text_columns = p.text_columns + [name IN $texts WHERE NOT name IN p.text_columns]
"""
_CREATE_LABELS = """
UNWIND $labels AS label
MERGE (l:Textkin {uid: label.uid})
ON CREATE SET l:Label, l.project = $project, l.name = label.name
"""
_LABELS = """
MATCH (l:Label:Textkin {project: $project})
RETURN l.name AS name, COUNT { (l)<-[:LABELED]-() } AS texts ORDER BY name
"""


def project_uid(project: str) -> int:
    return uid("project", project)


def label_uid(project: str, name: str) -> int:
    return uid("label", project, label_key(name))


def create_project(store: Store, project: str) -> None:
    store.write(_CREATE, uid=project_uid(project), name=project)


def project_names(store: Store) -> list[str]:
    return [record["name"] for record in store.read(_NAMES)]


def extra_columns(store: Store, project: str) -> list[str]:
    """The names of the files' other columns, in the order they were first seen."""
    return [name for found in store.read(_COLUMNS, uid=project_uid(project)) for name in found[0]]


def text_columns(store: Store, project: str) -> list[str]:
    """The names of the columns that its texts have come from."""
    return [name for found in store.read(_COLUMNS, uid=project_uid(project)) for name in found[1]]


def add_columns(store: Store, project: str, extra: list[str], text: str | None) -> None:
    store.write(_ADD_COLUMNS, uid=project_uid(project), names=extra, texts=[text] if text else [])


def create_labels(store: Store, project: str, names: Iterable[str]) -> None:
    labels = [{"uid": label_uid(project, name), "name": name} for name in sorted(names)]
    store.write(_CREATE_LABELS, project=project, labels=labels)


def label_counts(store: Store, project: str) -> dict[str, int]:
    """Texts by label, with 0 for a label that no text has any more."""
    return {record["name"]: record["texts"] for record in store.read(_LABELS, project=project)}
