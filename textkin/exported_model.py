"""Runs an exported model, with neither Neo4j nor torch. docs/export.md shows it in use."""

import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack

import numpy as np
from numpy.typing import NDArray

from textkin.client.arguments import (
    AbstainArgs,
    ClassifyArgs,
    Source,
    StrPath,
    abstain_options,
    read_options,
)
from textkin.client.feeding import questions
from textkin.client.sources import is_file, open_source
from textkin.exports.folder import ARRAYS, DESCRIPTION, GRAPH, read_description
from textkin.exports.loading import load_export
from textkin.files import output
from textkin.files.table import Table
from textkin_models.evaluation.answering import add_tally, tally
from textkin_schema.answers import AnswerStream, one_by_one, ranked_names
from textkin_schema.arrays import Floats
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.jobs import TEXTS_PER_PART
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.records.reports import ClassifyReport, FileReport
from textkin_schema.rows import Prediction, ReadOptions
from textkin_schema.scope import MAIN
from textkin_schema.scratch import scratch_folder
from textkin_schema.settings import Settings, load_settings

# Iterating over a data frame, a dataset or an Arrow table would not give its texts.
_OF_TABLES = "columns", "column_names"
# A student spells out each unknown word once a batch, so it gains from large ones.
_TEXTS_FOR_A_STUDENT = 4000
_Asked = TypeVar("_Asked")


class ExportedModel:
    """A model of any method, read from a folder that `textkin models export` has written."""

    def __init__(self, folder: StrPath, *, settings: Settings | None = None) -> None:
        self._about = about = read_description(Path(folder))
        self._folder, self._settings = Path(folder).resolve(), settings or load_settings()
        self._classifier = load_export(Path(folder), about, self._settings)
        #: The info has the model's number, method, settings, calibration and thresholds.
        self.project, self.info = about.project, about.model
        #: The labels are in the order of the columns of `predict_proba`.
        self.labels = list(about.model.labels)

    def predict(self, texts: Iterable[Any], **abstain: Unpack[AbstainArgs]) -> list[list[str]]:
        """Return each text's labels, the likeliest first. It gets none if the model abstains."""
        found: list[list[str]] = []
        for scores, given in self._decisions(texts, AbstainOptions.checked(abstain)):
            found += ranked_names(self.labels, scores, given)
        return found

    def predict_proba(self, texts: Iterable[Any]) -> Floats:
        """Return each label's chance of being right: [texts, labels]. No content gives NaN."""
        batches = (scores for scores, _ in self._decisions(texts, NO_ABSTAINING))
        return np.concatenate([np.empty((0, len(self.labels))), *batches])

    def classify(self, source: Source, **arguments: Unpack[ClassifyArgs]) -> list[Prediction]:
        """Return a prediction for each row, as `Project.classify` does."""
        abstain, reading = abstain_options(arguments)
        report = self._classifier.report(abstain)
        if isinstance(source, list | tuple) and not source:
            return []
        with open_source(source, self._reading(reading)) as table:
            return list(one_by_one(self._answers(table, abstain, report)))

    def classify_to(
        self,
        out: StrPath,
        source: Source,
        *,
        force: bool = False,
        **arguments: Unpack[ClassifyArgs],
    ) -> FileReport:
        """Write the source's rows to `out` with predictions, as `Project.classify_to` does."""
        abstain, reading = abstain_options(arguments)
        ledger, inputs = self._settings.ledger, [Path(source)] if is_file(source) else []
        output.check_output(out, force=force, inputs=inputs, ledger=ledger)
        report = self._classifier.report(abstain)
        with open_source(source, self._reading(reading)) as table:
            answers = self._answers(table, abstain, report)
            how: dict[str, Any] = {"force": force, "ledger": ledger, "abstain": abstain}
            output.write_labelled(out, table, answers, target=self.info.target or MAIN, **how)
        report.output = os.fspath(out)
        return FileReport(**dict(report))

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[dict[str, bytes]]]:
        """Put the folder's files into a pickle, which then works on any machine."""
        names = DESCRIPTION, ARRAYS, *self._about.files
        if read_description(self._folder).checksum != self._about.checksum:
            raise TextkinError(f"{self._folder} now holds another model. Load that, and pickle it.")
        return self._of_files, ({name: (self._folder / name).read_bytes() for name in names},)

    @classmethod
    def written_by(cls, write: Callable[[Path], object]) -> Self:
        """Load the export that `write` puts into a temporary folder, which lasts as it does."""
        with ExitStack() as stack:
            write(folder := stack.enter_context(scratch_folder()) / "model")
            model = cls(folder)
            weakref.finalize(model, _close_in, os.getpid(), stack.pop_all())
        return model

    @classmethod
    def _of_files(cls, files: Mapping[str, bytes]) -> Self:
        def write(folder: Path) -> None:
            for name, content in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)

        return cls.written_by(write)

    def _reading(self, given: Mapping[str, object]) -> ReadOptions:
        return read_options(given).preferring(self.info.text_columns)

    def _answers(
        self, table: Table, abstain: AbstainOptions, report: ClassifyReport
    ) -> AnswerStream:
        for asked in self._in_parts(questions(table.rows(), self.info.recipe.linked_columns)):
            found = self._classifier.answers(asked, abstain=abstain)
            add_tally(report, tally(report, asked, found))
            yield found

    def _decisions(
        self, texts: Iterable[Any], abstain: AbstainOptions
    ) -> Iterator[tuple[Floats, NDArray[np.bool_]]]:
        parts = self._in_parts(self._questions(texts))
        return (self._classifier.decisions(asked, abstain) for asked in parts)

    def _in_parts(self, asked: Iterator[_Asked]) -> Iterator[list[_Asked]]:
        """Cut the questions as a job does, which matters to a model whose texts share a graph."""
        size = TEXTS_PER_PART if GRAPH in self._about.files else _TEXTS_FOR_A_STUDENT
        return iter(lambda: list(islice(asked, size)), [])

    def _questions(self, texts: Iterable[Any]) -> Iterator[Any]:
        """Yield questions or else plain texts, which are spared the slow reader of tables."""
        if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
            raise InputError("Pass a list of texts, even for one text.")
        is_table = isinstance(texts, Mapping) or any(hasattr(texts, name) for name in _OF_TABLES)
        if not is_table:
            rest = iter(texts)
            first = list(islice(rest, 1))
            texts, is_table = chain(first, rest), any(isinstance(one, Mapping) for one in first)
        if is_table:
            with open_source(texts, self._reading({})) as table:
                yield from questions(table.rows(), self.info.recipe.linked_columns)
            return
        for text in texts:
            if not isinstance(text, str):
                raise InputError(f"Every text must be a string, and one is {text!r:.60}.")
            yield text


class FastModel(ExportedModel):
    """An `ExportedModel` whose `predict_proba` is also called `scores`."""

    scores = ExportedModel.predict_proba


def _close_in(owner: int, stack: ExitStack) -> None:
    """A forked process must not delete its parent's folder."""
    if os.getpid() == owner:
        stack.close()
