"""Times the server's answers: one beside encoder + LR, and many clients at once."""

import http.client
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median, quantiles

from benchmarks import splits
from benchmarks.results import Results
from benchmarks.serving_client import Client, milliseconds, serving
from benchmarks.serving_projects import (
    CHEAP,
    PROJECT,
    TINY,
    Size,
    few_labels,
    kept_store,
    new_texts,
)
from benchmarks.splits import Row
from textkin import Project, Settings
from textkin_models.text.language import ENGLISH_ENCODER

CLIENTS = 32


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
    """Time these parts. With none, only prepare the store."""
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
