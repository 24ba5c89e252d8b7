"""Checks that a large project is backed up and deleted within a 512 MB heap. It times nothing.

Run it as `python -m benchmarks.deletion`. It starts a store of its own.
"""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from logging import Handler, LogRecord
from pathlib import Path

from benchmarks.claims import report_and_exit
from textkin import InputError, Project, Projects, Settings
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import listing_pages
from textkin_graphstore.graph import graphs
from textkin_graphstore.layout import open_store
from textkin_schema import progress
from textkin_schema.keys import uid

_HUBS = 3
_MAKE_HUBS = """
MATCH (g:Textkin {uid: $uid})
SET g.published = true
WITH g UNWIND $hubs AS hub
CREATE (:Textkin:Topic {uid: hub, graph: g.id})
"""
_LINK = """
UNWIND $hubs AS hub
MATCH (topic:Textkin {uid: hub})
UNWIND $texts AS text
MATCH (t:Textkin {uid: text})
CREATE (t)-[:ABOUT {graph: topic.graph, weight: 0.5}]->(topic)
"""
_SIZE = "RETURN COUNT { MATCH (n) } AS nodes, COUNT { MATCH ()-[r]->() } AS edges"


class _Interrupter(Handler):
    """This handler acts as Ctrl-C, half way through the texts."""

    def emit(self, record: LogRecord) -> None:
        at = progress.progress_of(record)
        if at and at.stage.startswith("Deleting texts") and 2 * at.done > (at.total or 0):
            raise KeyboardInterrupt


def records(count: int) -> Iterator[dict[str, str]]:
    for number in range(count):
        yield {"id": str(number), "text": f"made-up text {number}", "label": f"l{number % 2}"}


def link_to_hubs(store: Store, project: str) -> None:
    """Each hub has an edge from every text, which is worse than any topic."""
    graph = graphs.begin_graph(store, project, "none")
    hubs = [uid(graph, number) for number in range(_HUBS)]
    store.write(_MAKE_HUBS, uid=graphs.graph_uid(graph), hubs=hubs)
    for page in listing_pages(store, project):
        store.write(_LINK, hubs=hubs, texts=page.uids.tolist())


def checks(settings: Settings, folder: Path, texts: int) -> Iterator[tuple[str, bool]]:
    store, projects = open_store(settings), Projects(settings=settings)
    small, large = Project("small", settings=settings), Project("large", settings=settings)

    def size() -> dict[str, int]:
        return store.read(_SIZE)[0].data()

    report = small.ingest([*records(100), {"id": "long", "text": "x" * 40_000, "label": ""}])
    yield "A token of 40,000 characters is stored with the rest of its batch", report.new == 101
    link_to_hubs(store, "small")
    before, kept = size(), small.texts.list(limit=1000)
    large.ingest(records(texts))
    link_to_hubs(store, "large")
    full = size()

    info = large.backup(folder / "large.textkin")
    whole = projects.restore(folder / "large.textkin", dry_run=True) == info
    yield f"A backup of {texts:,} texts passes its check", whole and info.texts == texts

    progress.logger.addHandler(interrupter := _Interrupter())
    with suppress(KeyboardInterrupt):
        projects.delete("large")
    progress.logger.removeHandler(interrupter)
    half, refused = projects.get("large"), False
    try:
        large.status()
    except InputError:
        refused = True
    yield "An interrupted deletion shows as such", refused and 0 < half.texts < texts

    projects.delete("large")
    gone = f"{full['nodes'] - before['nodes']:,} nodes, {full['edges'] - before['edges']:,} edges"
    yield f"Its repeat leaves nothing of {gone}", size() == before
    yield "The other project is as it was", small.texts.list(limit=1000) == kept


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.deletion", description=__doc__)
    parser.add_argument("--texts", type=int, default=200_000)
    texts = parser.parse_args().texts
    with tempfile.TemporaryDirectory(prefix="textkin-benchmark-") as folder:
        home = Path(folder, "home")
        settings = Settings(home=home, neo4j_heap="512m", neo4j_uri=None, broker_url=None)
        report_and_exit(settings, checks(settings, Path(folder), texts))


if __name__ == "__main__":
    main()
