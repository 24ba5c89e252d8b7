"""Counts the rows that leave Neo4j when `hgat-paper` classifies new texts, sampled or not."""

from pathlib import Path

from neo4j import Record

from benchmarks import splits
from benchmarks.paper import AS_PRINTED
from benchmarks.results import Results, markdown
from benchmarks.stopwatch import empty_bench
from textkin import Project, Settings
from textkin_graphstore.connection import Store
from textkin_schema.keys import normalise
from textkin_schema.payloads import Question
from textkin_workers.classifier import read_classifier

STORED_TEXTS, NEW_TEXTS = 32_000, [1, 10, 100]
WAYS: dict[str, dict[str, object]] = {
    "No sampling": {},
    "`top-k` by attention": {"sampling": "top-k", "relevance": "attention"},
    **{f"`{how}`": {"sampling": how} for how in ("random", "top-k", "weighted")},
}
# The rows that Cypher's samplers fetch do not depend on how well the network is trained.
_BRIEFLY = {"hidden": 16, "steps": 2, "patience": 0}


class CountingStore(Store):
    """A store that counts the rows which it reads, even where they come as parallel lists."""

    rows = 0

    def read(self, query: str, /, **params: object) -> list[Record]:
        found = super().read(query, **params)
        for record in found:
            self.rows += max(len(value) if isinstance(value, list) else 1 for value in record)
        return found


def measure(data: Path, results: Results) -> None:
    if any(f"rows {way}" not in results for way in WAYS):
        with empty_bench() as bench:
            project = Project("sampled", settings=bench.settings)
            stored, asked = divided(data)
            project.ingest(stored)
            options = {**AS_PRINTED, **_BRIEFLY}
            project.train(method="hgat-paper", encoder="none", options=options, evaluate=False)
            for way, settings in WAYS.items():
                results[f"rows {way}"] = count_rows(bench.settings, project.name, asked, settings)


def divided(data: Path) -> tuple[list[splits.Row], list[Question]]:
    """Return the records to store and the new texts. A copy of a stored text is not a new one."""
    split = splits.few(splits.read_set(data, "tagmynews"), seed=0)
    records = splits.records(split.known, split.pool + split.new)
    stored, others = records[:STORED_TEXTS], records[STORED_TEXTS:]
    bodies = {normalise(row["text"]) for row in stored}
    new = (row for row in others if normalise(row["text"]) not in bodies)
    return stored, [Question(row["id"], row["text"]) for row in new]


def count_rows(
    settings: Settings, project: str, asked: list[Question], changes: dict[str, object]
) -> dict[str, float]:
    """Load a model afresh, and note the rows read so far each time that it has answered more."""
    store, counts = CountingStore(settings), dict[str, float]()
    model = read_classifier(store, project, 1)
    store.rows = 0
    for start, end in zip([0, *NEW_TEXTS], NEW_TEXTS, strict=False):
        model.answer(asked[start:end], changes)
        counts[str(end)] = store.rows
    store.close()
    return counts


def tables(results: Results) -> str:
    rows = [
        [way, *(f"{rows:,}" for rows in results[f"rows {way}"].values())]
        for way in WAYS
        if f"rows {way}" in results
    ]
    return markdown(["New texts", *map(str, NEW_TEXTS)], rows) if rows else ""
