"""The caller's side of a training: reads the files that it names, which workers cannot see."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import safetensors.numpy

from textkin.client.label_adding import LabelNames, add_labels, checked_labels
from textkin.client.sources import Source, StrPath, open_source, read_options
from textkin_graphstore.connection import Store
from textkin_graphstore.model.uploads import write_uploads
from textkin_schema.errors import InputError
from textkin_schema.examples import Text, attributes_in
from textkin_schema.jobs import JobOptions
from textkin_schema.keys import normalise
from textkin_schema.options.hgat import ENTITY_SOURCES, HgatRecipe
from textkin_schema.options.training import NO_ENCODER, TrainOptions
from textkin_schema.payloads import LABELLED
from textkin_workers.encoding import pin_encoder

if TYPE_CHECKING:
    from textkin_models.entities.gazetteer import Gazetteer

#: The arguments of `TrainRequest.of`, other than those for reading a file.
ARGUMENTS = (
    *("method", "encoder", "seed", "options", "evaluate"),
    *("dev", "link", "entities", "entity_vectors", "label_names", "effort"),
)


@dataclass
class TrainRequest:
    options: TrainOptions
    #: Contents by digest.
    uploads: dict[str, bytes] = field(default_factory=dict)
    #: Labels to add by name, with their descriptions.
    label_names: dict[str, str | None] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        reading: Mapping[str, object],
        options: Mapping[str, object] | None = None,
        dev: Source | None = None,
        link: str | Sequence[str] | None = None,
        entities: StrPath | Sequence[StrPath] | None = None,
        entity_vectors: StrPath | None = None,
        label_names: LabelNames | None = None,
        effort: str = "normal",
        **asked: Any,
    ) -> Self:
        shortcuts = {"link": link, "entities": entities, "entity_vectors": entity_vectors}
        settings = dict(options or {}) | {name: given for name, given in shortcuts.items() if given}
        settings |= {} if effort == "normal" else {"effort": effort}
        request = cls(TrainOptions.of(options=settings, **asked))
        request._add_entity_files()
        if label_names is not None:
            request.label_names = checked_labels(label_names)
        if request.label_names and not request.options.encodes_texts:
            raise InputError(
                "--label-names needs --method hgat or fast with an encoder, which reads the names. "
                "For another method, label some texts."
            )
        if dev is not None:
            request._add_dev(dev, reading)
        elif reading:
            read_options(reading)
        return request

    def store(self, store: Store, project: str) -> None:
        """What the job will look for in the project."""
        write_uploads(store, project, self.uploads.items())
        add_labels(store, project, self.label_names)

    def job_options(self, store: Store, project: str) -> JobOptions:
        """An encoder's folder is stored here. Workers fetch other encoders themselves."""
        name = self.options.encoder
        if name and name != NO_ENCODER and os.path.isdir(os.path.expanduser(name)):  # noqa: PTH111, PTH112
            return JobOptions(train=self.options, encoder=pin_encoder(store, project, name))
        return JobOptions(train=self.options)

    def _add_dev(self, source: Source, reading: Mapping[str, object]) -> None:
        columns = self.options.recipe.linked_columns
        with open_source(source, read_options(reading)) as table:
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
        recipe = self.options.recipe
        if not isinstance(recipe, HgatRecipe):
            return
        sources, lists = [], []
        for source in recipe.graph.entities:
            if source not in ENTITY_SOURCES:
                lists.append(_read_list(source))
                source = f"{Path(source).name}#{self._upload(lists[-1].to_bytes())}"
            sources.append(source)
        if path := recipe.graph.entity_vectors:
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
