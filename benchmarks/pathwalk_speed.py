"""Times PathWalk and its Cypher against plain transcriptions, at the paper's size on mr."""

import time
from collections.abc import Callable

import numpy as np
import torch

from benchmarks import splits
from benchmarks.pathwalk_accuracy import Plan
from benchmarks.pathwalk_plain import TWO_EDGES, TWO_EDGES_WALKED, Padded, PlainPathWalk
from benchmarks.results import Results, markdown
from benchmarks.stopwatch import empty_bench
from textkin import Project, Settings
from textkin_graphstore.connection import Store
from textkin_graphstore.graph.digraph import common_edges, find_neighbours
from textkin_graphstore.layout import open_store
from textkin_graphstore.model.checkpoints import prune_checkpoints, save_checkpoint
from textkin_models.backends.on_torch import TorchBackend
from textkin_models.pathwalk.paths import pair_keys
from textkin_models.pathwalk.scoring import scorer_of
from textkin_models.pathwalk.training import LabelledPaths, Lexicon, WalkTrainer
from textkin_schema.options.pathwalk import WALK_PRESETS
from textkin_workers.pathwalk.graph import StoredDigraph, open_digraph

SET, PAPER, CPU = "mr", WALK_PRESETS["pathwalk-paper"], torch.device("cpu")
PROJECT = f"pathwalk-benchmark-{SET}"
#: The plain forms are too slow to time in full.
PLAIN_PAIRS, PLAIN_STEPS, PLAIN_TEXTS, FAST_STEPS = 1500, 3, 192, 12
WALKED_PAIRS, PAPER_LABELS = 300, 512
# A training that only leaves the paper's graph behind.
_GRAPH_ONLY = {"epochs": 1, "width": 2, "hidden": 1, "neighbours": 0, "batch_size": 1000}


def measure(plan: Plan) -> None:
    if "fetching" in plan.results and "network" in plan.results:
        return
    project, store, split = Project(PROJECT), open_store(Settings()), plan.split(SET)
    project.ingest(splits.records(split.train, []))
    model = project.train(method="pathwalk-paper", options=_GRAPH_ONLY, evaluate=False)
    graph = open_digraph(store, project.name, model.graph, PAPER.network)
    if "fetching" not in plan.results:
        plan.results["fetching"] = _fetching(store, graph, split)
    if "network" not in plan.results:
        plan.results["network"] = _network(store, graph, split)


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _fetching(store: Store, graph: StoredDigraph, split: splits.Split) -> dict[str, float]:
    starts, ends = graph.sampler.pairs(graph.paths(row["text"] for row in split.train)[0])
    starts, ends = starts[starts >= 0], ends[starts >= 0]
    order, uids = np.random.default_rng(0).permutation(len(starts)), graph.tokens.uids

    def plain(pairs: np.ndarray, query: str = TWO_EDGES) -> float:
        asked = {"starts": uids[starts[pairs]].tolist(), "ends": uids[ends[pairs]].tolist()}
        return len(pairs) / _seconds(lambda: store.read(query, **asked))

    def fast(pairs: np.ndarray) -> float:
        asked = graph.tokens, starts[pairs], ends[pairs]
        return len(pairs) / _seconds(lambda: find_neighbours(store, *asked))

    # The server compiles each query, and its JVM warms up.
    plain(order[-200:])
    plain(order[-50:], TWO_EDGES_WALKED)
    fast(order[-5000:])
    rates = {"plain": plain(order[:PLAIN_PAIRS]), "fast": fast(order)}
    return rates | {"walked": plain(order[:WALKED_PAIRS], TWO_EDGES_WALKED), "pairs": len(order)}


def _network(store: Store, graph: StoredDigraph, split: splits.Split) -> dict[str, float]:
    paths, new = (graph.paths(row["text"] for row in part)[0] for part in (split.train, split.new))
    labels = np.array([row["label"] for row in split.train])
    train = LabelledPaths(paths, labels[:, None] == np.unique(labels))
    keys = np.sort(pair_keys(*common_edges(store, graph.tokens, 1)))
    graph.sampler.prefetch(paths)
    graph.sampler.prefetch(new)
    trainer = WalkTrainer(
        Lexicon(len(graph.tokens.uids), keys), graph.sampler, train, PAPER, 0, CPU
    )
    random, most = np.random.default_rng(0), PAPER.network.neighbours
    first, *batches = trainer.batches(random)
    trainer.step(first, random)
    sample = batches[:FAST_STEPS]
    seconds = _seconds(lambda: [trainer.step(texts, random) for texts in sample])
    # Batches differ in length, so the sample is scaled up by its share of the words.
    share = paths.lengths[np.concatenate(sample)].sum() / paths.lengths.sum()
    figures = {"fast epoch": seconds / share}

    job = "benchmark"
    figures["checkpoint"] = _seconds(
        lambda: save_checkpoint(store, PROJECT, job, "", 1, trainer.state())
    )
    prune_checkpoints(store, PROJECT, finished=job)

    state = trainer.state().items()
    arrays = {name.removeprefix("weight/"): v for name, v in state if name.startswith("weight/")}
    plain = PlainPathWalk(arrays, PAPER.network)
    optimiser = torch.optim.Adam(plain.parameters(), PAPER.fit.learning_rate)
    rows, size = {key: row for row, key in enumerate(keys.tolist(), 1)}, PAPER.fit.batch_size

    def plain_step(texts: np.ndarray) -> float:
        taken = paths.take(texts)
        batch = Padded.of(taken, graph.sampler.sample(taken, most), most, rows)
        start = time.perf_counter()
        optimiser.zero_grad()
        targets = torch.tensor(train.classes[texts].argmax(axis=1))
        torch.nn.functional.cross_entropy(plain(batch), targets).backward()
        torch.nn.utils.clip_grad_value_(plain.parameters(), PAPER.fit.clip)
        optimiser.step()
        return time.perf_counter() - start

    plain_step(first[:2])
    drawn = random.permutation(len(paths))[: PLAIN_STEPS * size].reshape(-1, size)
    figures["plain epoch"] = sum(map(plain_step, drawn)) * len(paths) / drawn.size

    plain.eval()
    parts = [new.take(texts) for texts in np.arange(PLAIN_TEXTS).reshape(-1, size)]
    padded = [Padded.of(part, graph.sampler.sample(part, most), most, rows) for part in parts]
    with torch.no_grad():
        figures["plain texts"] = PLAIN_TEXTS / _seconds(lambda: list(map(plain, padded)))
    scorer = scorer_of(
        trainer.arrays() | arrays | {"edge_keys": keys},
        PAPER.network,
        graph.sampler,
        TorchBackend(CPU),
    )
    return figures | {"fast texts": len(new) / _seconds(lambda: scorer.logits(new))}


def measure_memory(plan: Plan) -> None:
    """Measure one epoch of `textkin train`, with the graph, the neighbours and a checkpoint.

    At the paper's size only some texts are labelled. That shortens the epoch, and leaves the graph,
    the embeddings and each step as large as they were.
    """
    split = plan.split(SET)
    for method, labels in {"pathwalk-paper": PAPER_LABELS, "pathwalk": len(split.train)}.items():
        if (key := f"memory {method}") not in plan.results:
            with empty_bench() as bench:
                records = splits.records(split.train[:labels], split.train[labels:])
                Project(SET, settings=bench.settings).ingest(records)
                splits.write_csv(bench.folder / "dev.csv", splits.records(split.dev, []))
                flags = ["--method", method, "--dev", "dev.csv", "--set", "epochs=1"]
                plan.results[key] = bench.textkin("train", *flags, "--no-evaluate")


def memory_table(results: Results) -> str:
    runs = {m: results[f"memory {m}"] for m in WALK_PRESETS if f"memory {m}" in results}
    rows = [[f"`{m}`", f"{r['gb']:.2f}", f"{r['gb with store']:.2f}"] for m, r in runs.items()]
    return markdown(["Peak memory (GB)", "textkin", "With Neo4j"], rows)


def table(results: Results) -> str:
    def row(title: str, plain: float, fast: float, ratio: float) -> list[str]:
        return [title, f"{plain:,.1f}", f"{fast:,.1f}", f"{ratio:.1f}"]

    rows = []
    if "network" in results:
        plain, fast = (results["network"][f"{who} epoch"] for who in ("plain", "fast"))
        rows.append(row("An epoch, seconds", plain, fast, plain / fast))
        plain, fast = (results["network"][f"{who} texts"] for who in ("plain", "fast"))
        rows.append(row("Inference, texts a second", plain, fast, fast / plain))
        rows.append(["A checkpoint, seconds", "", f"{results['network']['checkpoint']:.1f}", ""])
    if "fetching" in results:
        rates = results["fetching"]
        for title, key in {"as Neo4j plans it": "plain", "walked from a": "walked"}.items():
            plain, fast = rates[key], rates["fast"]
            rows.append(
                row(f"Pairs a second, against the pattern {title}", plain, fast, fast / plain)
            )
    return markdown(["", "Plain", "textkin", "Times as fast"], rows)
