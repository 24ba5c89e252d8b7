"""Checks a training's arguments, and stores the files and labels that they name for the workers."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import safetensors.numpy

from textkin.client.arguments import LabelNames, Source, TrainArgs, flags_of, read_options, split
from textkin.client.sources import open_source
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.model.uploads import write_uploads
from textkin_schema.errors import InputError
from textkin_schema.examples import Text, attributes_in
from textkin_schema.jobs import JobOptions
from textkin_schema.keys import label_key, normalise
from textkin_schema.limits import MAX_DESCRIPTION_CHARS, MAX_LABELS
from textkin_schema.names import checked_name, storable
from textkin_schema.options.hgat import ENTITY_SOURCES
from textkin_schema.options.training import NO_ENCODER, TrainOptions
from textkin_schema.payloads import LABELLED
from textkin_schema.rows import ReadOptions
from textkin_workers.encoding import pin_encoder

if TYPE_CHECKING:
    from textkin_models.entities.gazetteer import Gazetteer

#: These arguments are fields of `TrainOptions`, and not settings of a method.
_OWN = {"method", "encoder", "seed", "evaluate"}


def train_options(asked: Mapping[str, Any], before: TrainOptions | None = None) -> TrainOptions:
    """Check the training arguments. Whatever they leave out is as `before`, or is the default."""
    kept = before.recipe.settings() if before else {}
    settings = kept | dict(asked.get("options") or {})
    for name, flag in flags_of(TrainArgs).items():
        value = asked.get(name)
        # A default is left out, since a method that lacks the setting would refuse even that.
        changes = value not in (None, "", [], ()) and (value != flag.default or name in kept)
        if changes and name not in (*_OWN, "options"):
            settings[name] = value
    own = before.model_dump(include=_OWN) if before else {}
    own |= {name: asked[name] for name in _OWN & asked.keys()}
    checked = TrainOptions.of(**own, options=settings)
    return checked.model_copy(update={"dev": before.dev if before else None})


@dataclass
class TrainRequest:
    """A training's checked options, with the contents of the files that they name."""

    options: TrainOptions
    reading: ReadOptions = field(default_factory=ReadOptions)
    #: The files' contents, by digest.
    uploads: dict[str, bytes] = field(default_factory=dict)
    #: The labels to add by name, with their descriptions.
    label_names: dict[str, str | None] = field(default_factory=dict)

    @classmethod
    def of(cls, arguments: Mapping[str, object]) -> Self:
        """Check the arguments of `TrainArgs` and `ReadArgs`, and read the files that they name."""
        asked, reading = split(arguments, TrainArgs)
        dev, label_names = asked.pop("dev", None), asked.pop("label_names", None)
        request = cls(train_options(asked), read_options(reading))
        request._add_entity_files()
        if label_names is not None:
            request.label_names = checked_labels(label_names)
        if request.label_names and not request.options.encodes_texts:
            raise InputError(
                "--label-names needs --method hgat or fast with an encoder, which reads the names. "
                "For another method, label some texts."
            )
        if dev is not None:
            request._add_dev(dev)
        return request

    def store(self, store: Store, project: str) -> None:
        """Store the files and the labels that the job will look for in the project."""
        write_uploads(store, project, self.uploads.items())
        add_labels(store, project, self.label_names)

    def job_options(self, store: Store, project: str) -> JobOptions:
        """Store an encoder that is named by its folder. Workers fetch other encoders themselves."""
        name = self.options.encoder
        if name and name != NO_ENCODER and os.path.isdir(os.path.expanduser(name)):  # noqa: PTH111, PTH112
            return JobOptions(train=self.options, encoder=pin_encoder(store, project, name))
        return JobOptions(train=self.options)

    def _add_dev(self, source: Source) -> None:
        columns = self.options.recipe.linked_columns
        with open_source(source, self.reading) as table:
            labelled = [
                (Text(normalise(row.text), attributes_in(row.extra, columns)), list(row.labels))
                for row in table.rows()
                if row.labels and not row.fault and row.text and row.text.strip()
            ]
        if not labelled:
            raise InputError(
                "No row of the dev file has a text and a label. "
                "Name the column with --label-column."
            )
        digest = self._upload(LABELLED.dump(sorted(labelled)))
        self.options = self.options.model_copy(update={"dev": digest})

    def _add_entity_files(self) -> None:
        recipe, settings = self.options.recipe, self.options.recipe.settings()
        if "entities" not in settings:
            return
        sources, lists = [], []
        for source in settings["entities"]:
            if source not in ENTITY_SOURCES:
                lists.append(_read_list(source))
                source = f"{Path(source).name}#{self._upload(lists[-1].to_bytes())}"
            sources.append(source)
        if path := settings["entity_vectors"]:
            from textkin_models.entities.gazetteer import Gazetteer
            from textkin_models.entities.vectors import read_word2vec

            # Which entities the other sources will give is not known yet.
            known = Gazetteer.merge(lists) if len(lists) == len(sources) else None
            vectors = read_word2vec(Path(path).expanduser(), known)
            path = f"{Path(path).name}#{self._upload(safetensors.numpy.save(vectors.to_arrays()))}"
        recipe = recipe.changed({"entities": sources, "entity_vectors": path})
        self.options = self.options.model_copy(update={"recipe": recipe})

    def _upload(self, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        self.uploads[digest] = content
        return digest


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
