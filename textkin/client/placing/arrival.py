"""Finds out which project a file belongs to, how to read it, and which source it is there."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, islice
from pathlib import Path

from textkin.client import naming
from textkin.client.arguments import Source, source_choice
from textkin.client.placing.admission import Admission
from textkin.client.placing.evidence import FEW, Sample
from textkin.client.placing.recall import provenance_of, read_as_before, worth_remembering
from textkin.client.placing.recognition import Recognition
from textkin.client.sources import is_file
from textkin.files.raw.input_file import InputFile
from textkin.files.table import Reader, Table
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import sources, texts
from textkin_graphstore.corpus.sources import Known
from textkin_graphstore.work import jobs
from textkin_schema.errors import InputError
from textkin_schema.records.sources import Intake, SourceChoice, SourceUsed
from textkin_schema.rows import ReadOptions
from textkin_schema.scope import MAIN, scope, target_of

_ROWS_COMPARED = 500
_JOBS_LOOKED_AT = 100
#: A pass over so many texts is worth while for any file, but not for each of a program's batches.
_PASS_FOR_FILE, _PASS_FOR_BATCH = 20_000, 0


@dataclass(frozen=True)
class Arrival:
    """An arrival is a table that has been placed in a project, and has yet to be stored."""

    project: str
    table: Table
    #: The table was read with these options.
    reading: ReadOptions
    intake: Intake
    #: If true, the table's texts are stored under other ids.
    renumbered: bool = False
    #: This project has the file's name and other texts.
    passed_over: str | None = None
    #: Python values and folders have no file.
    file: InputFile | None = None

    def used(self, number: int | None) -> SourceUsed:
        source = self.intake.source
        return SourceUsed(
            project=self.project,
            number=number,
            name=source.name,
            is_new=self.intake.number is None,
            copy_of=source.copy_of,
            unrelated_project=self.passed_over,
        )


@dataclass
class Visitor:
    """A visitor is an open input, with what its caller said of it, in search of its place."""

    store: Store
    reader: Reader
    given: ReadOptions
    choice: SourceChoice = None
    #: This is what the caller handed in, unless it was uploaded.
    origin: Source | None = None
    _samples: dict[str, Sample] = field(default_factory=dict)
    _known: dict[str, list[Known]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.choice = source_choice(self.choice)

    def read_in(self, project: str) -> tuple[Table, ReadOptions]:
        """Read the input with the columns and the dialect that a project remembers."""
        given = self.given.model_copy(
            update={"known_targets": projects.targets(self.store, project)}
        )
        if target := target_of(project):
            # A file that is meant for a target must have its column.
            given = given.model_copy(update={"also_predict": [*given.further_columns, target]})
        project = scope(project, MAIN)
        known = [one.provenance for one in self._sources(project)]
        table, reading = read_as_before(self.reader, given, known)
        if not known:
            return table, reading
        if reading.text_column is None and (body := _unjoined(self.store, project, table)):
            reading = reading.model_copy(update={"text_column": body})
            table = self.reader.table(reading)
        return table.knowing(projects.label_counts(self.store, project)), reading

    def into(self, project: str, *, whole: bool = False) -> Arrival:
        """Place the input in a project, which need not exist. A `whole` one is no mere batch."""
        table, reading = self.read_in(project)
        project = scope(project, MAIN)
        if reading.text_column is None:
            _refuse_notes_as_texts(self.store, project, table)
        is_batch = table.layout.format == "python" and not whole
        recognition = self._recognition(project, table, reading, is_batch)
        is_few = is_batch and self.choice is None and self._sample(table, reading).size < FEW
        if self._sources(project) and not is_few:
            recognition.compare(_PASS_FOR_BATCH if is_batch else _PASS_FOR_FILE)
        wrote_it = self._writer[1] if self._writer[0] == project else None
        admission = Admission(recognition)
        intake = admission.intake(self.choice, wrote_it, may_gather=is_batch)
        if not (table.layout.text_column or self.choice):
            admission.require_plain_ids()
        return Arrival(project, table, reading, intake, admission.renumbered, file=self.reader.file)

    def into_own_project(self, *, whole: bool) -> Arrival:
        """Place the input in the project that its contents came from, or else in a new one."""
        stem = naming.name_for(self.origin)
        taken = projects.project_states(self.store)
        numbered = (f"{stem} {n}" if n > 1 else stem for n in count(1))
        free = next(name for name in numbered if name not in taken)
        namesakes = [name for name in taken if naming.is_named_after(name, stem)]
        hinted = [name for name in (self._writer[0], *namesakes) if name and name in taken]
        if hinted and isinstance(self.choice, int):
            hinted.sort(key=lambda name: not self._has_source(name))
            return self.into(hinted[0], whole=whole)
        home = None if self.choice else next(self._homes(hinted), None)
        arrival = self.into(home or free, whole=whole)
        arrival.intake.source.unaddressed = True
        passed_over = stem if home is None and stem in taken else None
        return replace(arrival, passed_over=passed_over)

    def _homes(self, hinted: list[str]) -> Iterator[str]:
        """Yield the projects that the input belongs to, the likeliest first."""
        compared = {}
        for project in hinted:
            projects.require_usable(self.store, project)
            if found := self._tried(project, by_body=True):
                compared[project] = found
        yield from (project for project, found in compared.items() if found.is_known())
        # The same texts with other classes are another task.
        compared = {project: found for project, found in compared.items() if not found.is_foreign}
        yield from (project for project, found in compared.items() if found.is_related())
        for project in self._others(hinted):
            found = self._tried(project, by_body=False)
            if found and found.is_copy() and not found.is_foreign:
                yield project
        for found in compared.values():
            Admission(found).require_clear()
        yield from filter(self._is_vacant, hinted)

    def _others(self, hinted: list[str]) -> list[str]:
        """List the other projects that textkin chose for a file, which may have been renamed."""
        if self._path is None:
            return []
        usable = set(projects.own_project_names(self.store)).difference(hinted)
        given = sources.all_provenances(self.store)
        files = (name for name, one in given if one.unaddressed and one.place)
        return [name for name in dict.fromkeys(files) if name in usable]

    def _tried(self, project: str, by_body: bool) -> Recognition | None:
        if self._sources(project):
            # A file that cannot be read as this project's files were is not one of them.
            with suppress(InputError):
                recognition = self._recognition(project, *self.read_in(project))
                recognition.compare(_PASS_FOR_FILE if by_body else None)
                return recognition
        return None

    def _recognition(
        self, project: str, table: Table, reading: ReadOptions, is_batch: bool = False
    ) -> Recognition:
        file, known = provenance_of(table, self._path), self._sources(project)
        file.told = worth_remembering(reading, table)
        # A first file has nothing to be compared with, and is spared the pass.
        sample = self._sample(table, reading) if known or is_batch else Sample([], [], [], 0, 0)
        return Recognition(self.store, project, table, file, known, sample)

    def _sample(self, table: Table, reading: ReadOptions) -> Sample:
        if (how := reading.model_dump_json()) not in self._samples:
            self._samples[how] = Sample.of(table)
        return self._samples[how]

    def _sources(self, project: str) -> list[Known]:
        if project not in self._known:
            self._known[project] = sources.known_sources(self.store, project)
        return self._known[project]

    def _has_source(self, project: str) -> bool:
        wanted = self.choice, Path(self.reader.name).name
        return any((one.number, one.provenance.name) == wanted for one in self._sources(project))

    def _is_vacant(self, project: str) -> bool:
        """A project with no source is free, unless another file is on its way to it."""
        if self._sources(project):
            return False
        waiting = (
            j.sent for j in jobs.list_jobs(self.store, project, _JOBS_LOOKED_AT) if not j.ended
        )
        place = self._path and os.path.abspath(self._path)  # noqa: PTH100
        return all(sent.intake.source.place == place for sent in waiting if sent and sent.intake)

    @cached_property
    def _path(self) -> str | None:
        path = os.fspath(self.origin) if is_file(self.origin) else "-"
        return None if path == "-" else path

    @cached_property
    def _writer(self) -> tuple[str | None, int | None]:
        return naming.origin_of(self.store.settings, self._path) if self._path else (None, None)


def _unjoined(store: Store, project: str, table: Table) -> str | None:
    """Name the column that a project reads alone, though it has been given the other one too."""
    parts = [table.columns.names[at] for at in table.columns.texts]
    if len(parts) != 2 or table.layout.text_column in (
        read := projects.text_columns(store, project)
    ):
        return None
    stored = projects.extra_columns(store, project)
    return next(
        (one for one, other in (parts, parts[::-1]) if one in read and other in stored), None
    )


def _refuse_notes_as_texts(store: Store, project: str, table: Table) -> None:
    """In a file of ids, labels and comments, the comments would pass for texts."""
    column = table.layout.text_column
    if not (column and table.layout.id_column) or column in projects.text_columns(store, project):
        return
    sample = {
        row.id: row.text for row in islice(table.rows(), _ROWS_COMPARED) if row.id and row.text
    }
    bodies = texts.bodies_by_id(store, project, list(sample))
    if 2 * sum(body != sample[text_id] for text_id, body in bodies.items()) > len(bodies):
        raise InputError(
            f"Project {project!r} has other texts under the ids beside the column {column!r}, so "
            f"nothing was changed. If that column holds texts, pass --text-column {column!r}. "
            "To label the stored texts, leave the column out of the file."
        )
