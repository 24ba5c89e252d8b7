"""Measures what int8 costs in accuracy, by training the same models on both kinds of vectors."""

from dataclasses import replace
from pathlib import Path
from statistics import mean

from benchmarks import splits
from benchmarks.lab import Lab
from benchmarks.results import Results, markdown
from benchmarks.splits import SEEDS
from benchmarks.standalone import Setup

SETS = ["agnews", "tagmynews", "mr"]
ENCODERS = ["all-MiniLM-L6-v2", "intfloat/e5-small-v2"]
_TEXTS = 2000


def measure(data: Path, setup: Setup, results: Results, only: list[str]) -> None:
    # In the cache of vectors, `auto` is float32.
    setups = {
        name: replace(setup, settings=setup.settings.model_copy(update={"precision": setting}))
        for name, setting in (("float32", "auto"), ("int8", "int8"))
    }
    for encoder in ENCODERS:
        for name in only or SETS:
            if f"precision {encoder} {name} {SEEDS[-1]}" in results:
                continue
            rows = splits.fixed_sample(data, name, _TEXTS)
            labs = {kind: Lab.of(own, rows, encoder=encoder) for kind, own in setups.items()}
            for seed in SEEDS:
                results[f"precision {encoder} {name} {seed}"] = _compare(labs, rows, seed)


def _compare(labs: dict[str, Lab], rows: list[splits.Row], seed: int) -> dict[str, float]:
    split, figures, vectors = splits.few(rows, seed), {}, []
    for kind, lab in labs.items():
        model = lab.train(split.train, split.dev, seed)
        figures[kind] = lab.score(model, split.pool + split.new)["accuracy"]
        vectors.append(lab.vectors(lab.examples(rows).texts))
    return figures | {"cosine": (vectors[0] * vectors[1]).sum(axis=1).min()}


def tables(results: Results) -> str:
    def row(encoder: str) -> list[str]:
        def found(figure: str) -> list[float]:
            runs = (results.over_seeds(f"precision {encoder} {name}", figure) for name in SETS)
            return [one for seeds in runs for one in seeds]

        accuracies = (f"{mean(found(kind)):.2f}" for kind in ("float32", "int8"))
        return [Path(encoder).name, *accuracies, f"{min(found('cosine')):.4f}"]

    header = ["", "Accuracy in float32", "In int8", "Least cosine between the two"]
    return markdown(header, list(map(row, ENCODERS)))
