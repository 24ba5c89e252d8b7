"""Times each page's queries, on a small project and a large one."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from benchmarks import splits
from benchmarks.results import Results
from benchmarks.serving_client import Client, milliseconds, serving
from benchmarks.serving_projects import CHEAP, PROJECT, Size, few_labels, kept_store, new_texts
from benchmarks.splits import Row
from textkin import Project, Settings
from textkin.client.verbs import Verbs
from textkin_graphstore.explore.examples import EXPAND, examples
from textkin_graphstore.layout import open_store
from textkin_graphstore.model.trained import write_predictions


def page_queries(client: Client, labels: list[str], texts: Iterator[str]) -> dict[str, Callable]:
    def listing(**filters: object) -> Callable:
        return partial(client.call, f"texts?{urlencode(filters, doseq=True)}")

    def cypher(query: str, **parameters: object) -> Callable:
        return partial(client.call, "cypher", {"query": query, "parameters": parameters})

    first, ready = listing()(), examples("hgat")
    ids = [text["id"] for text in first["texts"]]
    last_job = urlencode({"project": client.project, "kind": "train", "limit": 1})
    node = cypher(examples(None)[0].query)()["rows"][0][0]["element_id"]
    return {
        "Every page: the projects": partial(client.call, "/api/projects"),
        "Every page: the project and its figures": partial(client.call, ""),
        "Every page: the jobs at work": partial(client.call, f"/activity.json?project={PROJECT}"),
        "Start: the files": partial(client.call, "sources"),
        "Labels: the history": partial(client.call, "labels/history"),
        "Start, Label: the last job of a kind": partial(client.call, f"/api/jobs?{last_job}"),
        "Label: which suggestions are open": listing(id=ids, labelled=False, limit=60),
        "Results: first page": listing(),
        "Results: next page": listing(after=first["next"]),
        "Results: a common word": listing(search="love"),
        "Results: a rare word": listing(search="volcano"),
        "Results: unlabelled": listing(labelled=False),
        "Results: labelled": listing(labelled=True),
        "Results: by label": listing(label=labels[0]),
        "Results: by prediction": listing(predicted=labels[0]),
        "Results: least sure": listing(min_score=0),
        "Results: disagreements": listing(disagrees=True),
        "Why: a new text": lambda: client.call("explain", {"text": next(texts)}),
        "Map": partial(client.call, "map"),
        **{f"Explore: {one.title.lower()}": cypher(one.query) for one in ready},
        "Explore: a click on a node": cypher(EXPAND, node=node),
    }


def prepare_pages(known: list[Row], others: list[Row], settings: Settings) -> None:
    project = Project(PROJECT, settings=settings)
    project.ingest(splits.records(known, others))
    number = project.train(encoder="none", evaluate=False, options=CHEAP).number
    record_peer_answers(settings, PROJECT, number, known, others)
    with Verbs(open_store(settings), PROJECT).draw_map(number) as job:
        job.wait()
    project.suggest(60)


def pages_store(data: Path, stores: Path, count: int) -> AbstractContextManager[Settings]:
    """Each size has its own store, so the smaller project does not pay for the larger one."""

    def prepare(settings: Settings) -> None:
        prepare_pages(*few_labels(splits.read_set(data, "tweet_emoji"), count), settings)

    return kept_store(stores / f"pages-{count}", prepare)


def pages(data: Path, stores: Path, timed: bool, size: Size, results: Results) -> None:
    for count in size.pages:
        if f"pages {count}" in results:
            continue
        with pages_store(data, stores, count) as settings:
            if not timed:
                continue
            with serving(settings) as port:
                client = Client(port, PROJECT)
                project = client.call("")
                queries = page_queries(client, sorted(project["labels"]), new_texts(data, []))
                results[f"pages {count}"] = {"texts": project["texts"]} | {
                    name: settled_median(call, *size.calls) for name, call in queries.items()
                }


def settled_median(call: Callable[[], object], settling: int, timed: int) -> float:
    return median([milliseconds(call) for _ in range(settling + timed)][settling:])


def record_peer_answers(
    settings: Settings, project: str, model: int, known: list[Row], others: list[Row]
) -> None:
    """TF-IDF and logistic regression give scores that vary, which five steps of HGAT do not."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    rows, words = known + others, TfidfVectorizer()
    taught = known[::2]
    features = words.fit_transform(row["text"] for row in taught)
    regression = LogisticRegression(C=30).fit(features, [row["label"] for row in taught])
    scores = regression.predict_proba(words.transform(row["text"] for row in rows))
    found = [
        (row["id"], row["text"], {name: score})
        for row, name, score in zip(
            rows, regression.classes_[scores.argmax(axis=1)], scores.max(axis=1), strict=True
        )
    ]
    for start in range(0, len(found), 5000):
        write_predictions(open_store(settings), project, model, found[start : start + 5000])
