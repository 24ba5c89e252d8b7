"""The benchmarks are too slow to run here, so these tests only keep them in step with the code."""

import gzip
import pkgutil
from importlib import import_module

import pytest

import benchmarks
from benchmarks import accuracy, gpu
from benchmarks.results import Results
from benchmarks.splits import SEEDS
from benchmarks.standalone import Setup
from tests.corpus import QUICK, made_up

NEEDS_A_PEER = {"setfit_peer"}
MODULES = sorted({found.name for found in pkgutil.iter_modules(benchmarks.__path__)} - NEEDS_A_PEER)


@pytest.mark.parametrize("name", MODULES)
def test_a_benchmark_imports_and_says_what_it_is_for(name):
    assert import_module(f"benchmarks.{name}").__doc__


def test_the_accuracy_comparison_runs_and_repeats_from_saved_vectors(
    tmp_path, settings, tiny_encoder
):
    rows = (f"{row['id']}\t{row['text']}\t{row['truth']}\n" for row in made_up())
    with gzip.open(tmp_path / "made-up.tsv.gz", "wt", encoding="utf-8") as file:
        file.writelines(["id\ttext\tlabel\n", *rows])

    def measured(name):
        results = Results(tmp_path / f"{name}.jsonl")
        setup = Setup(settings, tmp_path / "vectors", tiny_encoder, QUICK["options"])
        accuracy.measure(tmp_path, setup, results, ["made-up"])
        return [results[f"stored made-up {seed}"] for seed in SEEDS]

    def saved():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "vectors").rglob("*.npz")}

    first, written = measured("first"), saved()
    # Guessing among the three classes would score 33.
    for figure in ("accuracy", "uncorrected accuracy", "peer accuracy"):
        assert min(run[figure] for run in first) > 70, figure
    assert measured("second") == first
    assert written and saved() == written


@pytest.mark.slow
def test_the_gpu_benchmark_has_a_row_for_each_format(tmp_path, tiny_encoder):
    rows = list(gpu.measure(tiny_encoder, [row["text"] for row in made_up(400)], tmp_path))
    assert [row[0] for row in rows[:2]] == ["cpu, float32", "cpu, int8"]
    assert all(float(row[2]) > 0.999 for row in rows)
