"""Runs an exported model, with neither Neo4j nor torch. docs/fast.md shows it in use."""

import os
from collections.abc import Iterable, Iterator
from itertools import compress, islice
from pathlib import Path
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from textkin.client.arguments import ClassifyArgs, Source, StrPath, abstain_options, read_options
from textkin.client.feeding import identified
from textkin.client.sources import is_file, open_source
from textkin.files import output
from textkin.upkeep.export_folder import read_export
from textkin_models.cleaning.cleaner import Cleaner
from textkin_models.evaluation.answering import Answering, add_tally, tally
from textkin_models.text.tokens import tokenize
from textkin_schema.arrays import Floats
from textkin_schema.errors import InputError
from textkin_schema.examples import Scored, Text
from textkin_schema.options.abstain import AbstainOptions
from textkin_schema.payloads import Question
from textkin_schema.records.reports import ClassifyReport
from textkin_schema.rows import Prediction, Row
from textkin_schema.settings import load_settings

_TEXTS_AT_ONCE = 2000


class FastModel:
    """A model read from a folder that `textkin models export` has written."""

    def __init__(self, folder: StrPath) -> None:
        self._about, self._student, lines, cleaning = read_export(Path(folder))
        #: The labels are in the order of the columns of `scores`.
        self.labels = list(self._about.labels)
        about = self._about
        self._answering = Answering(
            about.labels, about.calibration, about.thresholds, lines, Cleaner(cleaning).read
        )

    def predict(self, texts: Iterable[str]) -> list[list[str]]:
        """Return each text's labels. A text with no letters, digits or emoji gets none."""
        found: list[list[str]] = []
        for _, chosen in self._batches(texts):
            found += (list(compress(self._about.labels, row)) for row in chosen.tolist())
        return found

    def scores(self, texts: Iterable[str]) -> Floats:
        """Return scores of shape [texts, labels]. A text with no content has NaN."""
        batches = (scores for scores, _ in self._batches(texts))
        return np.concatenate([np.empty((0, len(self.labels))), *batches])

    def classify_to(
        self,
        out: StrPath,
        source: Source,
        *,
        force: bool = False,
        **arguments: Unpack[ClassifyArgs],
    ) -> ClassifyReport:
        """Write the source's rows to `out` with predictions, as `Project.classify_to` does."""
        abstain, reading = abstain_options(arguments)
        ledger, inputs = load_settings().ledger, [Path(source)] if is_file(source) else []
        output.check_output(out, force=force, inputs=inputs, ledger=ledger)
        report = self._answering.report(self._about.model, abstain)
        how = read_options(reading).preferring(self._about.text_columns)
        with open_source(source, how) as table:
            answers = self._answers(table.rows(), abstain, report)
            output.write_labelled(out, table, answers, force=force, ledger=ledger, abstain=abstain)
        report.output = os.fspath(out)
        return report

    def _answers(
        self, rows: Iterable[Row], abstain: AbstainOptions, report: ClassifyReport
    ) -> Iterator[Prediction]:
        questions = (Question(name, row.text or "", row.fault) for row, name, _ in identified(rows))
        while asked := list(islice(questions, _TEXTS_AT_ONCE)):
            found = self._answering.predictions(
                asked, self._scored, self._about.at_least_one, abstain
            )
            add_tally(report, tally(report, asked, found))
            yield from found

    def _scored(self, texts: list[Text]) -> Scored:
        return self._student.score([tokenize(text.body) for text in texts])

    def _batches(self, texts: Iterable[str]) -> Iterator[tuple[Floats, NDArray[np.bool_]]]:
        if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
            raise InputError("Pass a list of texts, even for one text.")
        rest = iter(texts)
        while batch := list(islice(rest, _TEXTS_AT_ONCE)):
            if wrong := [text for text in batch if not isinstance(text, str)]:
                raise InputError(f"Every text must be a string, and one is {wrong[0]!r:.60}.")
            tokens = [tokenize(self._answering.read(text)) for text in batch]
            scored, empty = self._student.score(tokens), [not some for some in tokens]
            scores, chosen = self._answering.decided(scored, self._about.at_least_one)
            scores[empty], chosen[empty] = np.nan, False
            yield scores, chosen
