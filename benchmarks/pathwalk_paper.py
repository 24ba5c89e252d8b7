"""Runs `pathwalk-paper` and the paper's ablations to their early stop, as the authors did."""

import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.pathwalk_accuracy import PUBLISHED, Plan
from benchmarks.results import Results, markdown
from benchmarks.standalone import corpus_with, evaluate
from textkin_models.pathwalk.training import Arrays

SETS, SEED = ["trec", "cr", "mpqa"], 4257
#: The paper's Table 3.
VARIANTS: dict[str, dict[str, object]] = {
    "full": {},
    "no-neighbours": {"neighbours": 0},
    "no-edges": {"neighbours": 0, "text_edges": False},
}


@dataclass
class _FileCheckpoints:
    """Keeps one training's newest state in a file, with the CPU seconds that it has taken."""

    file: Path
    merits: list[float] = field(default_factory=list)
    seconds: float = 0
    _since: float = field(default_factory=time.process_time)

    def take(self, key: str) -> Arrays | None:
        if not self.file.exists() or (state := dict(np.load(self.file)))["key"] != key:
            return None
        self.merits, self.seconds = state["merits"].tolist(), float(state["seconds"])
        return state

    def save(self, key: str, epoch: int, state: Arrays) -> None:
        self.merits, now = state["merits"].tolist(), time.process_time()
        self.seconds, self._since = self.seconds + now - self._since, now
        unfinished = self.file.with_suffix(".part.npz")
        np.savez(unfinished, key=key, seconds=self.seconds, **state)
        unfinished.replace(self.file)
        print(f"{self.file.stem}, epoch {epoch}: {self.merits[-1]:.1%} on dev", flush=True)


def measure(plan: Plan) -> None:
    for variant in plan.variants or VARIANTS:
        for name in plan.only or SETS:
            if (key := f"paper {name} {variant}") in plan.results:
                continue
            split = plan.split(name)
            # The authors' graph holds the dev and test texts too, without their labels.
            corpus = corpus_with(split.known + split.new, split.train)
            kept = _FileCheckpoints(plan.folder / f"{key}.npz")
            options = plan.setup.options("pathwalk-paper", VARIANTS[variant], SEED)
            classifier = plan.train(corpus, split.dev, options, kept)
            plan.results[key] = {
                "accuracy": evaluate(classifier, split.new)["accuracy"],
                "dev": 100 * max(kept.merits),
                "best": 1 + int(np.argmax(kept.merits)),
                "epochs": len(kept.merits),
                "seconds": kept.seconds,
            }
            kept.file.unlink()


def table(results: Results) -> str:
    rows = [
        [name, variant, f"{PUBLISHED[name]:.1f}" if variant == "full" else ""]
        + [f"{run[figure]:.1f}" for figure in ("accuracy", "dev")]
        + [f"{run['best']} of {run['epochs']}", f"{run['seconds'] / run['epochs']:.0f}"]
        for name in PUBLISHED
        for variant in VARIANTS
        if (key := f"paper {name} {variant}") in results and (run := results[key])
    ]
    header = ["Set", "Model", "Published", "Test", "Dev", "Best epoch", "CPU seconds an epoch"]
    return markdown(header, rows)
