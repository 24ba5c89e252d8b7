"""Sets an export against the stored model's answers, and against encoder + LR's speed."""

import json
import pickle
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks import splits
from benchmarks.results import Results, markdown
from benchmarks.stopwatch import Bench, empty_bench
from textkin import ExportedModel, Project
from textkin_graphstore.layout import open_store
from textkin_graphstore.server import launcher
from textkin_schema.arrays import Floats
from textkin_schema.options.training import PRESETS
from textkin_workers.encoding import embedder_for

_ASKED, _BOUND = 1000, 0.02
_FIGURES = {
    "first": ("From start to first answer", "{:.2f} s"),
    "first cpu": ("Processor time from start to first answer", "{:.2f} s"),
    "gb": ("Peak memory", "{:.2f} GB"),
    "rate": ("Texts a second", "{:,.0f}"),
    "rate cpu": ("Texts a second of processor time", "{:,.0f}"),
}


def measure(data: Path, results: Results) -> None:
    """Time the default model's export, and compare its answers."""
    if "export hgat" in results:
        return
    with empty_bench() as bench:
        project, known, asked = _project(bench, data)
        encoder = project.train().graph.encoder
        project.models.export(bench.folder / "exported")
        stored = _stored_scores(project, asked[1:])
        embedder = embedder_for(open_store(bench.settings), project.name, encoder)
        vectors = embedder.vectors([row["text"] for row in known])[0]
        head = LogisticRegression(C=3, max_iter=500).fit(vectors, [row["label"] for row in known])
        launcher.stop(bench.settings)

        (bench.folder / "peer.pickle").write_bytes(
            pickle.dumps((encoder.name, encoder.prefix, head))
        )
        (bench.folder / "texts.json").write_text(json.dumps(asked))
        results["export peer"], _ = _timed(bench, "peer")
        results["export speed"], exported = _timed(bench, "export")
        results["export hgat"] = _agreement(stored, exported)
        print(f"The encoder is {encoder.name}.")


def measure_methods(data: Path, results: Results) -> None:
    """Compare the answers of the other methods' exports."""
    with empty_bench() as bench:
        project, _, asked = _project(bench, data)
        for method in PRESETS:
            if method != "hgat" and (key := f"export {method}") not in results:
                project.train(method=method, evaluate=False)
                project.models.export(folder := bench.folder / method)
                exported = ExportedModel(folder).predict_proba(asked[1:])
                results[key] = _agreement(_stored_scores(project, asked[1:]), exported)


def _project(bench: Bench, data: Path) -> tuple[Project, list[splits.Row], list[str]]:
    """Return a project, its labelled rows, and one more than `_ASKED` texts that are new to it."""
    split = splits.few(splits.read_set(data, "agnews"), 0)
    project = Project("export", settings=bench.settings)
    project.ingest(splits.records(split.known, split.pool))
    asked = [row["text"] for row in split.new[: _ASKED + 1]]
    return project, split.known, asked


def _stored_scores(project: Project, texts: list[str]) -> Floats:
    labels = project.models.list()[-1].labels
    return np.array([[one.scores[name] for name in labels] for one in project.classify(texts)])


def _timed(bench: Bench, who: str) -> tuple[dict[str, float], Floats]:
    command = [sys.executable, "-P", str(Path(__file__).with_name("export_timed.py")), who]
    # The peer is spared a look at the hub, which an export does not take either.
    memory = bench.time([*command, str(time.time())], {"HF_HUB_OFFLINE": "1"})["gb"]
    figures, scores = json.loads((bench.folder / f"{who}.json").read_bytes())
    return figures | {"gb": memory}, np.array(scores)


def _agreement(stored: Floats, exported: Floats) -> dict[str, float]:
    gaps = np.abs(stored - exported).max(axis=1)
    same = stored.argmax(axis=1) == exported.argmax(axis=1)
    return {"same": same.mean(), "within": (gaps <= _BOUND).mean(), "largest": gaps.max()}


def tables(results: Results) -> str:
    found = {method: results[key] for method in PRESETS if (key := f"export {method}") in results}
    rows = [
        [f"`{method}`", f"{one['same']:.2%}", f"{one['within']:.2%}", f"{one['largest']:.1g}"]
        for method, one in found.items()
    ]
    header = ["Export", "Same label", f"Scores within {_BOUND}", "Largest gap"]
    if "hgat" not in found:
        return markdown(header, rows)
    pair = ours, peer = results["export speed"], results["export peer"]
    timings = [
        [title, *(form.format(one[name]) for one in pair), f"{ours[name] / peer[name]:.2f}"]
        for name, (title, form) in _FIGURES.items()
    ]
    return (
        f"{markdown(header, rows)}\n\n{markdown(['', 'Export', 'Encoder + LR', 'Ratio'], timings)}"
    )
