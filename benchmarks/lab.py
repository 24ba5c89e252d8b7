"""Trains many HGATs on one stored graph, without a job, a saved model and a new fetch for each."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from textkin_models.evaluation.calibrating import Calibrated, HeldOut
from textkin_workers.hgat.new_texts import InductiveLinker

from benchmarks.splits import Row
from textkin import Project, Settings
from textkin_graphstore.layout import open_store
from textkin_models.evaluation import calibrating, metrics
from textkin_models.evaluation.multilabel import decide
from textkin_schema.arrays import Floats
from textkin_schema.examples import Examples, Text, attributes_in
from textkin_schema.keys import body_digest, normalise
from textkin_schema.options.hgat import HgatRecipe
from textkin_schema.options.training import PRESETS
from textkin_schema.records.reports import Evaluation
from textkin_workers.hgat.graph import StoredHin
from textkin_workers.hgat.method import HgatLearner, TrainedHgat

Changes = Mapping[str, object]


@dataclass
class Lab:
    settings: Settings
    placer: InductiveLinker
    recipe: HgatRecipe
    names: list[str]
    stored: list[Row]

    @classmethod
    def of(
        cls,
        settings: Settings,
        project_name: str,
        stored: list[Row],
        method: str,
        changes: Changes,
        encoder: str | None = None,
    ) -> "Lab":
        """The product builds the graph. It is given two labels, since it refuses to with none."""
        project = Project(project_name, settings=settings)
        rows = [row | {"label": ""} for row in stored]
        rows[0]["label"], rows[1]["label"] = "one", "other"
        project.ingest([{k: v for k, v in row.items() if k != "split"} for row in rows], sync=True)
        brief = {**changes, "steps": 1, "self_training_rounds": 0, "word_smoothing": 0}
        info = project.train(method=method, encoder=encoder, options=brief, evaluate=False).graph
        store = open_store(settings)
        placer = InductiveLinker(store, project_name, StoredHin(store, project_name, info))
        names = sorted({name for row in stored for name in row["label"].split("|")})
        return cls(settings, placer, PRESETS[method].changed(changes), names, stored)

    def examples(self, rows: Iterable[Row]) -> Examples:
        link = self.recipe.graph.link
        labelled = (
            (Text(normalise(row["text"]), attributes_in(row, link)), row["label"].split("|"))
            for row in rows
        )
        return Examples.of(labelled, self.names)

    def train(self, train: list[Row], dev: list[Row], seed: int, **changes: object) -> TrainedHgat:
        """As `train --dev` does: a method that does not stop early learns from both."""
        recipe = self.recipe.changed(changes)
        learner = HgatLearner(self.settings, self.placer, recipe, seed)
        if recipe.fit.patience:
            return learner.fit(self.examples(train), self.examples(dev), False, "Training")
        return learner.fit(self.examples(train + dev), None, False, "Training")

    def unlabelled_scores(self, model: TrainedHgat, known: Examples) -> Floats:
        """Of the sample that a training calibrates by."""
        labelled = set(known.texts)
        texts = [text for text in self._stored_texts if text not in labelled]
        return model.score(texts[: calibrating.SAMPLE], self.recipe.answer).scores

    def calibrated(
        self, model: TrainedHgat, known: Examples, held: HeldOut | None = None
    ) -> Calibrated:
        names = [str(number) for number in range(known.classes.shape[1])]
        sample = self.unlabelled_scores(model, known)
        return calibrating.calibrate(held, sample, names, known.classes.sum(axis=0))

    @cached_property
    def _stored_texts(self) -> list[Text]:
        texts = set(self.examples(self.stored).texts)
        return sorted(texts, key=lambda text: body_digest(text.body))

    def score(self, model: TrainedHgat, rows: list[Row], **changes: object) -> dict[str, float]:
        asked = self.examples(rows)
        options = self.recipe.changed(changes).answer
        # A joint graph is that of a part of a job.
        size = 1000 if options.joint else len(asked)
        batches = (asked.texts[start : start + size] for start in range(0, len(asked), size))
        scores = np.concatenate([model.score(batch, options).scores for batch in batches])
        return self.figures(asked, scores)

    def figures(self, asked: Examples, scores: Floats) -> dict[str, float]:
        chosen = decide(scores, None, at_least_one=True)
        return figures_of(
            metrics.evaluate(metrics.count_outcomes(asked.classes, chosen, self.names))
        )


def figures_of(found: Evaluation) -> dict[str, float]:
    shares = {"accuracy": found.accuracy.value, "macro-F1": found.macro_f1.value}
    if several := found.multi_label:
        shares |= {
            "micro-P": several.micro_precision,
            "micro-R": several.micro_recall,
            "micro-F1": several.micro_f1.value,
            "macro-P": several.macro_precision,
            "macro-R": several.macro_recall,
        }
    return {name: 100 * share for name, share in shares.items()}
