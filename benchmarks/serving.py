"""The HTTP server: one warm answer beside encoder + LR, 32 clients at once, and the pages' queries.

python -m benchmarks.serving DATA_FOLDER [latency] [load] [pages] [--prepare] [--tiny]

Each project is made once, in a store of its own under the results folder. `--prepare` does only
that, and so needs no quiet machine. Delete a store to have it made anew.
"""

import argparse
import http.client
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from typing import Any
from urllib.parse import urlencode

from benchmarks import splits
from benchmarks.results import Results, markdown
from benchmarks.splits import Row
from textkin import Project, Settings
from textkin.analysis.language import ENGLISH_ENCODER
from textkin.graphstore import server
from textkin.graphstore.examples import EXPAND, examples
from textkin.graphstore.layout import open_store
from textkin.graphstore.trained import write_predictions
from textkin.schema.rows import Prediction
from textkin.workers import verbs

PARTS = ("latency", "load", "pages")
PROJECT = "serving"
CLIENTS = 32
LABELS_PER_CLASS = 20
#: The cheapest real training: no encoder, no entities, and a few steps.
CHEAP = {
    "steps": 5,
    "self_training_rounds": 0,
    "class_shares": False,
    "entities": "none",
    "batch_size": 256,
}


@dataclass(frozen=True)
class Size:
    stored: int = 3000
    answers: int = 200
    seconds: float = 60
    pages: tuple[int, int] = (10_000, 100_000)
    #: Of each page query: calls to let Neo4j's compiler settle, and calls that are timed.
    calls: tuple[int, int] = (30, 21)


TINY = Size(200, 6, 2, (450, 600), (1, 3))


class Client:
    """One kept connection. A heavier client would take the cores from the server."""

    def __init__(self, port: int, project: str) -> None:
        self.port, self.project = port, project
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)

    def call(self, route: str, body: object = None) -> Any:
        path = route if route.startswith("/") else f"/api/projects/{self.project}/{route}"
        sent = None if body is None else json.dumps(body).encode()
        try:
            headers = {"Content-Type": "application/json"}
            self._connection.request("POST" if sent else "GET", path.rstrip("/"), sent, headers)
            response = self._connection.getresponse()
            content = response.read()
        except OSError:
            self._connection.close()
            raise
        if response.status >= 300:
            raise OSError(f"{path}: {response.status} {content[:300]!r}")
        return content.decode() if path == "/metrics" else json.loads(content)

    def fresh(self) -> "Client":
        """The server closes a connection that has been idle for a few seconds."""
        return Client(self.port, self.project)

    def classify(self, text: str) -> None:
        self.call("classify", {"texts": [text]})

    def metric(self, name: str) -> float:
        found = re.search(rf"^textkin_{name} (\S+)", self.fresh().call("/metrics"), re.M)
        assert found
        return float(found[1])


@contextmanager
def serving(settings: Settings) -> Iterator[int]:
    command = [sys.executable, "-m", "textkin", "serve", "--port", "0"]
    environment = os.environ | {"TEXTKIN_HOME": str(settings.home)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as web:
        try:
            port = web.stdout and re.search(r":(\d+)/", web.stdout.readline())
            assert port, "The server did not start."
            yield int(port[1])
        finally:
            web.terminate()


@contextmanager
def kept_store(home: Path, prepare: Callable[[Settings], None]) -> Iterator[Settings]:
    """An interrupted preparation is repeated, and goes on from what it had stored."""
    settings, ready = Settings(home=home.absolute()), home.with_suffix(".ready")
    try:
        if not (home.exists() and ready.exists()):
            ready.unlink(missing_ok=True)
            prepare(settings)
            ready.touch()
        yield settings
    finally:
        server.stop(settings)


def milliseconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - began)


def few_labels(rows: list[Row], count: int) -> tuple[list[Row], list[Row]]:
    """The labelled and the other texts of a project of this size. The first do not depend on it."""
    split = splits.few(rows, seed=0, shots=LABELS_PER_CLASS)
    return split.train, (split.dev + split.pool + split.new)[: max(count - len(split.train), 0)]


def new_texts(data: Path, stored: list[Row]) -> Iterator[str]:
    """Each comes once, since a model remembers its last input and the store its own texts."""
    rows = splits.read_set(data, "tagmynews") + splits.read_set(data, "agnews")
    held = {row["text"] for row in stored}
    return iter([text for text in dict.fromkeys(row["text"] for row in rows) if text not in held])


def warm_up(client: Client, texts: Iterator[str]) -> dict[str, float]:
    first = milliseconds(partial(client.classify, next(texts)))
    cold = median(milliseconds(partial(client.classify, next(texts))) for _ in range(20))
    steps = -1.0
    while steps != (steps := client.metric("warm_up_steps_total")):
        time.sleep(3)
    client = client.fresh()
    for _ in range(30):
        client.classify(next(texts))
    return {"first": first, "cold": cold}


def latency(client: Client, known: list[Row], texts: Iterator[str], size: Size) -> dict[str, float]:
    from sentence_transformers import SentenceTransformer
    from sklearn.linear_model import LogisticRegression

    encoder = SentenceTransformer(ENGLISH_ENCODER, device="cpu")
    encode = partial(encoder.encode, show_progress_bar=False)
    regression = LogisticRegression(max_iter=1000)
    regression.fit(encode([row["text"] for row in known]), [row["label"] for row in known])

    def peer(text: str) -> None:
        regression.predict_proba(encode([text]))

    ours: list[float] = []
    theirs: list[float] = []
    # In turns of 20, so that both meet the same machine and neither the other's spinning threads.
    for _ in range(max(size.answers // 20, 1)):
        turn = [next(texts) for _ in range(min(size.answers, 20))]
        for call, times in ((client.fresh().classify, ours), (peer, theirs)):
            time.sleep(0.3)
            times += [milliseconds(partial(call, text)) for text in turn]
    return {"ours": median(ours), "ours 95": quantiles(ours, n=20)[-1], "peer": median(theirs)}


def load(client: Client, texts: Iterator[str], clients: int, seconds: float) -> dict[str, float]:
    def keep_asking(_: int) -> list[float | None]:
        own, times = client.fresh(), list[float | None]()
        while time.perf_counter() < began + seconds:
            try:
                times.append(milliseconds(partial(own.classify, next(texts))))
            except (OSError, http.client.HTTPException):
                times.append(None)
        return times

    passes, began = client.metric("batch_texts_count"), time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        times = [one for own in pool.map(keep_asking, range(clients)) for one in own]
    spent, answered = time.perf_counter() - began, [one for one in times if one is not None]
    return {
        "seconds": spent,
        "requests": len(times),
        "failed": len(times) - len(answered),
        "a second": len(answered) / spent,
        "median": median(answered),
        "batch": len(answered) / (client.metric("batch_texts_count") - passes),
    }


def prepare_answers(known: list[Row], others: list[Row], size: Size, settings: Settings) -> None:
    project = Project(PROJECT, settings=settings)
    project.ingest(splits.records(known, others))
    project.train(evaluate=False, options=CHEAP if size == TINY else {})


def answers(data: Path, stores: Path, parts: list[str], size: Size, results: Results) -> None:
    """With no parts, it only prepares."""
    known, others = few_labels(splits.read_set(data, "tagmynews"), size.stored)
    prepare = partial(prepare_answers, known, others, size)
    with kept_store(stores / f"answers-{size.stored}", prepare) as settings:
        if not parts:
            return
        texts = new_texts(data, known + others)
        with serving(settings) as port:
            client = Client(port, PROJECT)
            results["warming"] = warm_up(client, texts) | {"stored": len(known + others)}
            if "latency" in parts:
                results["latency"] = latency(client, known, texts, size)
            if "load" in parts:
                results["load alone"] = load(client, texts, 1, size.seconds / 4)
                results["load"] = load(client, texts, CLIENTS, size.seconds)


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
    with verbs.draw_map(open_store(settings), PROJECT, number) as job:
        job.wait()


def pages(data: Path, stores: Path, timed: bool, size: Size, results: Results) -> None:
    """Each size has its own store, so the smaller project does not pay for the larger one."""
    rows = splits.read_set(data, "tweet_emoji")
    for count in size.pages:
        if f"pages {count}" in results:
            continue
        known, others = few_labels(rows, count)
        prepare = partial(prepare_pages, known, others)
        with kept_store(stores / f"pages-{count}", prepare) as settings:
            if not timed:
                continue
            labels, texts = sorted({row["label"] for row in known}), new_texts(data, [])
            with serving(settings) as port:
                queries = page_queries(Client(port, PROJECT), labels, texts)
                results[f"pages {count}"] = {"texts": len(known + others)} | {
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
        Prediction(id=row["id"], text=row["text"], labels=[name], scores={name: score})
        for row, name, score in zip(
            rows, regression.classes_[scores.argmax(axis=1)], scores.max(axis=1), strict=True
        )
    ]
    for start in range(0, len(found), 5000):
        write_predictions(open_store(settings), project, model, found[start : start + 5000])


def tables(results: Results, size: Size) -> Iterator[str]:
    if "latency" in results:
        times, warming = results["latency"], results["warming"]
        yield (
            f"With {warming['stored']:,.0f} stored headlines, one warm answer over HTTP takes a "
            f"median of {times['ours']:.1f} ms (95% within {times['ours 95']:.1f} ms), and "
            f"encoder + LR in process {times['peer']:.1f} ms: "
            f"{times['ours'] / times['peer']:.2f} times (goal: 3 at most). "
            f"The first answer takes {warming['first'] / 1000:.1f} s, and the next 20, before the "
            f"model has warmed up, a median of {warming['cold']:.1f} ms."
        )
    if "load" in results:
        both = {"1": results["load alone"], str(CLIENTS): results["load"]}
        shown = ("seconds", "requests", "failed", "a second", "median", "batch")
        yield markdown(
            ["Clients", "Seconds", "Requests", "Failed", "A second", "Median, ms", "Texts a pass"],
            [[n, *(f"{one[name]:,.0f}" for name in shown)] for n, one in both.items()],
        )
        gain = results["load"]["a second"] / results["load alone"]["a second"]
        yield f"Throughput is {gain:.2f} times one client's (goal: 2 at least)."
    if all(f"pages {count}" in results for count in size.pages):
        few, many = (results[f"pages {count}"] for count in size.pages)
        yield markdown(
            ["Query", f"{few['texts']:,.0f} texts", f"{many['texts']:,.0f} texts", "Ratio"],
            [
                [
                    name,
                    f"{few[name]:.1f} ms",
                    f"{many[name]:.1f} ms",
                    f"{many[name] / few[name]:.2f}",
                ]
                for name in few
                if name != "texts"
            ],
        )
        yield (
            "Medians over HTTP on tweet_emoji, with the same labelled texts (goal: a ratio of 3 at "
            "most). The model is an HGAT with no encoder or entities, trained for five "
            "steps. The recorded predictions are those of TF-IDF + logistic regression. Training, "
            "suggesting, auditing and drawing the map are jobs, and are not timed here. The "
            "filters for unlabelled texts and for disagreements pass over labelled texts, which "
            "are few here."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(PARTS)}. Default: all.")
    parser.add_argument("--tiny", action="store_true", help="Only shows that it runs.")
    parser.add_argument("--prepare", action="store_true", help="Make the stores; time nothing.")
    parser.add_argument("--results", type=Path, default=Path(__file__).with_name("results"))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}")
    size, name = (TINY, "serving-tiny") if arguments.tiny else (Size(), "serving")
    stores = arguments.results / f"{name}-stores"
    stores.mkdir(parents=True, exist_ok=True)
    results = Results(arguments.results / f"{name}.jsonl")
    parts = [part for part in arguments.parts or PARTS if part not in results]
    if answering := [part for part in parts if part != "pages"]:
        answers(arguments.data, stores, [] if arguments.prepare else answering, size, results)
    if "pages" in parts:
        pages(arguments.data, stores, not arguments.prepare, size, results)
    print("\n\n".join(tables(results, size)))


if __name__ == "__main__":
    main()
