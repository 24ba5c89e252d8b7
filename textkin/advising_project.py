"""The part of `Project` that helps a person to act: reasons, suggestions and audits."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from textkin.client import delivery, verbs
from textkin.client.feeding import questions
from textkin.client.sources import StrPath
from textkin.files.destination import require_writable
from textkin.stored_project import StoredProject
from textkin_graphstore.corpus.relabelling import current_names
from textkin_graphstore.model import maps, trained
from textkin_schema.errors import InputError
from textkin_schema.examples import attributes_in
from textkin_schema.names import checked_text, learnt_name
from textkin_schema.payloads import Question
from textkin_schema.records.explanation import Explanation
from textkin_schema.records.findings import Audit, Suggestions
from textkin_schema.rows import Row
from textkin_workers.submission import required

if TYPE_CHECKING:
    from textkin_graphstore.explore.notebook import Subgraph


class AdvisingProject(StoredProject):
    def explain(
        self,
        text: str | None = None,
        *,
        id: str | None = None,
        columns: Mapping[str, object] | None = None,
        label: str | None = None,
        model: int | None = None,
    ) -> Explanation:
        """Why a text, or the stored one with this `id`, gets its label; or why not `label`.

        `columns` holds a new text's values in the columns that the model links.
        """
        from textkin_workers.classifier import load_classifier

        if (text is None) == (id is None):
            raise InputError("Give either a text to explain, or the id of a stored one.")
        stored = None if id is None else self.texts.get(id)
        classifier = load_classifier(self._store, self.name, model)
        linked = classifier.info.recipe.linked_columns
        if stored:
            cells = {**stored.extra, **(columns or {})}
            question = Question(stored.id, stored.text, None, attributes_in(cells, linked))
        else:
            (question,) = questions([Row(1, checked_text(text), extra=dict(columns or {}))], linked)
        if label is not None:
            renamed = current_names(self._store, self.name, classifier.info.number)
            label = learnt_name(label, classifier.info.labels, renamed)
        return classifier.explain(question, label)

    def suggest(
        self,
        count: int = 20,
        *,
        out: StrPath | None = None,
        force: bool = False,
        model: int | None = None,
        encoder: str | None = None,
    ) -> Suggestions:
        """The texts to label next. `out` gets them with an empty label column, for `ingest`.

        It needs no labels and no model. `encoder` is for a project that has no model yet.
        """
        if out is not None:
            delivery.check(self._settings, out, None, force)
        with verbs.survey(self._store, self.name, "suggest", count, model, encoder) as job:
            found = required(job.wait().suggestions)
        if out is not None and found.texts:
            delivery.write_suggestions(self._settings, self.name, found, out, force)
        return found

    def audit(
        self, count: int = 20, *, model: int | None = None, encoder: str | None = None
    ) -> Audit:
        """Up to `count` each of doubtful labels, near-duplicates, and groups that fit no label."""
        with verbs.survey(self._store, self.name, "audit", count, model, encoder) as job:
            return required(job.wait().audit)

    def report(
        self, out: StrPath | None = None, *, model: int | None = None, force: bool = False
    ) -> Path:
        """Write a model's figures and map as one HTML file, and return its path."""
        from textkin.report import write_report

        store, name, ledger = self._store, self.name, self._settings.ledger
        path = Path(re.sub(r"[^\w-]+", "_", name)[:60] + ".report.html" if out is None else out)
        if path.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"A report is an HTML file, so end {path} in .html.")
        require_writable(path, force=force, inputs=(), ledger=ledger)
        info = trained.find_model(store, name, model)
        if maps.read_map(store, name, info) is None:
            with verbs.draw_map(store, name, info.number) as job:
                job.wait()
        write_report(store, name, info, path, force, ledger)
        return path

    def subgraph(
        self, of: str | Explanation, *, hops: int = 1, model: int | None = None
    ) -> "Subgraph":
        """A py2neo Subgraph: what lies within `hops` of the text with this id, or some evidence."""
        from textkin_graphstore.explore import notebook

        if not isinstance(of, Explanation):
            graph = trained.find_model(self._store, self.name, model).graph
            text_id = self.texts.get(of).id
            if (
                found := notebook.around(self._store, self.name, text_id, graph.id, hops)
            ) is not None:
                return found
            # The text is newer than the graph, or is a path through the word digraph.
            of = self.explain(id=of, model=model)
        graph = trained.find_model(self._store, self.name, of.model).graph
        return notebook.of_evidence(self._store, of, graph.id)
