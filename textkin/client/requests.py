"""Checks a training's arguments, and stores the files and labels that they name for the workers."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import safetensors.numpy

from textkin.client.arguments import LabelNames, Source, TrainArgs, flags_of, read_options, split
from textkin.client.remembering import for_labels, last_description, notice_of_kept
from textkin.client.sources import open_labelled
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.model.uploads import write_uploads
from textkin_schema.errors import InputError
from textkin_schema.examples import Text, attributes_in
from textkin_schema.jobs import JobOptions
from textkin_schema.keys import label_key
from textkin_schema.limits import MAX_DESCRIPTION_CHARS, MAX_LABELS
from textkin_schema.names import checked_name, storable
from textkin_schema.options.hgat import ENTITY_SOURCES
from textkin_schema.options.training import NO_ENCODER, TrainOptions
from textkin_schema.payloads import LABELLED
from textkin_schema.records.description import DATA_SETTINGS, Description
from textkin_schema.rows import ReadOptions, Row
from textkin_workers.encoding import in_named_precision, pin_encoder

if TYPE_CHECKING:
    from textkin_models.entities.gazetteer import Gazetteer

#: These arguments are fields of `TrainOptions`, and not settings of a method.
_OWN = {"method", "seed", "evaluate"}
#: A file of vectors up to this size is stored whole, so that it can serve other entities later.
_WHOLE_VECTORS_BYTES = 20 << 20


@dataclass
class TrainRequest:
    """A training's checked options, with the contents of the files that they name."""

    #: These say how to learn. What describes the data is added by `job_options`.
    options: TrainOptions
    #: The caller has changed these fields of the project's `Description`.
    changes: dict[str, Any] = field(default_factory=dict)
    reading: ReadOptions = field(default_factory=ReadOptions)
    #: The files' contents, by digest.
    uploads: dict[str, bytes] = field(default_factory=dict)
    #: The labels to add by name, with their descriptions.
    label_names: dict[str, str | None] = field(default_factory=dict)
    dev: Source | None = None

    @classmethod
    def of(cls, arguments: Mapping[str, object], before: TrainOptions | None = None) -> Self:
        """Check the arguments of `TrainArgs` and `ReadArgs`, and read the files that they name.

        Settings that they leave out are as `before`, or else the method's defaults.
        """
        asked, reading = split(arguments, TrainArgs)
        dev, label_names = asked.pop("dev", None), asked.pop("label_names", None)
        request = cls(*_checked(asked, before), read_options(reading), dev=dev)
        request._add_entity_files()
        if label_names is not None:
            request.label_names = checked_labels(label_names)
        return request

    @property
    def has_encoder_folder(self) -> bool:
        name = self.changes.get("encoder")
        return bool(name and name != NO_ENCODER and os.path.isdir(os.path.expanduser(name)))  # noqa: PTH111, PTH112

    def store(self, store: Store, project: str) -> None:
        """Store the files and the labels that the job will look for in the project."""
        write_uploads(store, project, self.uploads.items())
        add_labels(store, project, self.label_names)

    def job_options(self, store: Store, project: str) -> JobOptions:
        """Fill in what the last training was told about the data, unless that has been changed."""
        described, recipe = self._description(store, project), self.options.recipe
        used = {name: getattr(described, name) for name in DATA_SETTINGS}
        used = {name: value for name, value in used.items() if name in recipe.settings()}
        encoder = described.encoder if recipe.uses_encoder else self.changes.get("encoder")
        own = self.options.model_dump(include=_OWN)
        options = TrainOptions.of(**own, encoder=encoder, options=recipe.settings() | used)
        if self.label_names and not options.encodes_texts:
            raise InputError(
                "--label-names needs --method hgat or fast with an encoder, which reads the names. "
                "For another method, label some texts."
            )
        dev = self.options.dev
        if self.dev is not None:
            reading = self.reading.preferring(projects.text_column_sets(store, project) or None)
            reading = for_labels(store, project, reading)
            with open_labelled(self.dev, reading, projects.label_counts(store, project)) as table:
                dev = self._add_dev(table.rows(), options.recipe.linked_columns)
        kept = {*used, *(["encoder"] if recipe.uses_encoder else [])} - self.changes.keys()
        return JobOptions(
            train=options.model_copy(update={"dev": dev}),
            encoder=described.stored_encoder if encoder else None,
            description=described,
            kept=notice_of_kept(described, kept),
        )

    def _description(self, store: Store, project: str) -> Description:
        """Store an encoder that is named by its folder. Workers fetch other encoders themselves."""
        last, changes = last_description(store, project), dict(self.changes)
        if "encoder" in changes:
            name, local = changes["encoder"], self.has_encoder_folder
            changes["stored_encoder"] = pin_encoder(store, project, name) if local else None
        elif last.stored_encoder:
            changes["stored_encoder"] = in_named_precision(store, project, last.stored_encoder)
        now = last.model_copy(update=changes)
        unserved = set(now.entities) - {*last.entities, "none"}
        if now.entity_vectors and now.vectors_cut and unserved and "entity_vectors" not in changes:
            raise InputError(
                f"Of {now.entity_vectors.rpartition('#')[0]}, the store has only the vectors that "
                "the last entities needed. Give --entity-vectors again, or --entity-vectors none."
            )
        return now

    def _add_dev(self, rows: Iterable[Row], columns: tuple[str, ...]) -> str:
        labelled = [
            (Text(row.text, attributes_in(row.extra, columns)), list(row.labels))
            for row in rows
            if row.labels and not (row.fault or row.repeats) and row.text and row.text.strip()
        ]
        if not labelled:
            raise InputError(
                "No row of the dev file has a text and a label. "
                "Name the column with --label-column."
            )
        return self._upload(LABELLED.dump(sorted(labelled)))

    def _add_entity_files(self) -> None:
        sources, lists = [], []
        for source in self.changes.get("entities", ()):
            if source not in ENTITY_SOURCES:
                lists.append(_read_list(source))
                source = f"{Path(source).name}#{self._upload(lists[-1].to_bytes())}"
            sources.append(source)
        if sources:
            self.changes["entities"] = tuple(sources)
        if name := self.changes.get("entity_vectors"):
            from textkin_models.entities.gazetteer import Gazetteer
            from textkin_models.entities.vectors import read_word2vec

            path = Path(name).expanduser()
            large = path.is_file() and path.stat().st_size > _WHOLE_VECTORS_BYTES
            # Which entities the other sources will give is not known yet.
            cut = large and 0 < len(lists) == len(sources)
            vectors = read_word2vec(path, Gazetteer.merge(lists) if cut else None)
            digest = self._upload(safetensors.numpy.save(vectors.to_arrays()))
            self.changes |= {"entity_vectors": f"{path.name}#{digest}", "vectors_cut": cut}

    def _upload(self, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        self.uploads[digest] = content
        return digest


def _checked(
    asked: Mapping[str, Any], before: TrainOptions | None
) -> tuple[TrainOptions, dict[str, Any]]:
    """Return the options that are asked for, and the changes to the description of the data."""
    kept, given = before.recipe.settings() if before else {}, dict(asked.get("options") or {})
    for name, flag in flags_of(TrainArgs).items():
        value = asked.get(name)
        # A default is left out, since a method that lacks the setting would refuse even that.
        changes = value not in (None, "") and (value != flag.default or name in kept)
        if changes and name not in (*_OWN, "encoder", "options"):
            given[name] = value
    # Any method can clear a part of the description, but only one that uses it can set it.
    cleared = {name: getattr(Description(), name) for name in given if _clears(name, given[name])}
    given = {name: value for name, value in given.items() if name not in cleared}
    own = before.model_dump(include=_OWN) if before else {}
    own |= {name: asked[name] for name in _OWN & asked.keys()}
    checked = TrainOptions.of(**own, encoder=asked.get("encoder"), options=kept | given)
    described = {name: getattr(checked.recipe.graph, name) for name in given.keys() & DATA_SETTINGS}
    if asked.get("encoder") is not None:
        described["encoder"] = checked.encoder
    return checked.model_copy(update={"dev": before.dev if before else None}), cleared | described


def _clears(name: str, value: object) -> bool:
    if name == "entities":
        return value in ("auto", ["auto"], ("auto",))
    return name in DATA_SETTINGS and value in (None, [], (), "none", ["none"], ("none",))


def _read_list(name: str) -> "Gazetteer":
    from textkin.client.entity_list import read_entity_list

    if not os.path.exists(path := os.path.expanduser(name)):  # noqa: PTH110, PTH111
        raise InputError(
            f"The source of entities {name!r} is no file, nor one of {', '.join(ENTITY_SOURCES)}."
        )
    return read_entity_list(path)


def checked_labels(given: LabelNames) -> dict[str, str | None]:
    if isinstance(given, bytes | os.PathLike) or not isinstance(given, Iterable):
        raise InputError("Give label names as a list, or as a dictionary with their descriptions.")
    names = [given] if isinstance(given, str) else list(given)
    found: dict[str, tuple[str, str | None]] = {}
    for typed in names:
        name, said = checked_name(typed), given[typed] if isinstance(given, Mapping) else None
        if said is not None and not (isinstance(said, str) and len(said) <= MAX_DESCRIPTION_CHARS):
            raise InputError(
                f"The description of {name!r} must be a text of at most "
                f"{MAX_DESCRIPTION_CHARS:,} characters."
            )
        if label_key(name) in found:
            raise InputError(f"The label {name!r} is named twice.")
        found[label_key(name)] = name, said and storable(said).strip()
    return dict(found.values())


def add_labels(store: Store, project: str, checked: Mapping[str, str | None]) -> None:
    if not checked:
        return
    if (
        len({label_key(name) for name in (*projects.label_counts(store, project), *checked)})
        > MAX_LABELS
    ):
        raise InputError(f"A project can have {MAX_LABELS:,} labels.")
    projects.create_labels(store, project, checked)
    projects.describe_labels(store, project, checked)
