"""Measures `hgat-paper` for the HGAT paper's Tables 2, 3 and 5 and its plots."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from benchmarks import splits
from benchmarks.lab import Lab
from benchmarks.results import Results
from benchmarks.splits import SEEDS, Row, Split
from benchmarks.standalone import Changes, Setup
from textkin_schema.options.hgat import GraphOptions

#: Each set's topics and λ are from the paper's section 4.1.4, and its dropout from the code.
SETS: dict[str, Changes] = {
    "agnews": {"dropout": 0.95},
    "snippets": {"topics": 20},
    "ohsumed": {"topics": 40, "fusion": 0.4},
    "tagmynews": {"fusion": 0.2, "dropout": 0.95},
    "mr": {"fusion": 0.2},
    "twitter_noemo": {},
}
#: These settings give Eq. 2-9 as they are printed, with nouns alone for entities.
AS_PRINTED: Changes = {
    "shared_output": False,
    "later_fusion": None,
    "adjectives_and_verbs": False,
    "dropout": 0.8,
}
_AUTHORS: Changes = {
    "form": "released",
    "released_features": True,
    "self_loop": 2,
    "min_texts": 10,
    "weight_decay": 5e-6,
    "steps": 60,
}
#: Each of these changes the preset in one respect, or in all that the authors' code has.
DIFFERENCES: dict[str, Changes] = {
    "The authors' attention": {"form": "released"},
    "Attention in the second layer too": {"later_fusion": None},
    "A second-layer matrix for each type": {"shared_output": False},
    "Nouns alone as entities": {"adjectives_and_verbs": False},
    "The authors' code as a whole": _AUTHORS,
    "The same without attention": {**_AUTHORS, "variant": "no-attention"},
    "The authors' features": {"released_features": True, "steps": 60},
    "A self-loop of 2": {"self_loop": 2},
    "Recurring phrases as entities too": {"entities": ("wordnet", "phrases")},
    "Recurring capitalised names too": {"entities": ("wordnet", "capitals")},
}
VARIANTS: dict[str, Changes] = {
    "GCN-HIN": {"variant": "gcn-hin"},
    "GAT-HIN": {"variant": "gat-hin"},
    "Type only": {"variant": "type-only"},
    "Node only": {"variant": "node-only"},
    "No orphans": {"orphans": False},
}
PARTS = ["transductive", "differences", "unaided", "inductive", "variants", "plots"]
#: The sets for the plots of hops and sampling, and for those that need a training for each point.
PLOTTED, SWEPT = ["agnews", "snippets"], ["agnews", "mr"]
#: The differences are measured on these sets. Only agnews has capitals.
DIFFERING = ["agnews", "mr"]
#: Attention's effect is small, so its table has more seeds than the others.
MORE_SEEDS = range(5)
#: With all texts stored, accuracy levels off or falls after about this many steps.
_STEPS = 30
HOPS = range(5)
SAMPLINGS = ["random", "top-k", "weighted"]
SAMPLE_SIZES = [1, 2, 5, 10, 20]
SWEEPS = {
    "shots": [5, 20, 80],
    "topics": [5, 15, 20, 60],
    "topics_per_text": [1, 2, 4],
    "fusion": [0, 0.1, 0.4, 1],
}
#: How many of the new texts are scored, for Table 3 and for the plots of sampling.
NEW_TEXTS, SAMPLED_TEXTS = 5000, 1000

#: A result's name, and what measures it.
Runs = Iterator[tuple[str, Callable[[], dict[str, float]]]]


def measure(data: Path, setup: Setup, results: Results, only: list[str], part: str) -> None:
    for name in only or SETS:
        if name in {"plots": SWEPT, "differences": DIFFERING}.get(part, SETS):
            for key, run in getattr(_OneSet(name, data, setup), part)():
                if key not in results:
                    results[key] = run()


@dataclass
class _OneSet:
    """Lists the runs of each part on one data set, and builds each graph only once."""

    name: str
    data: Path
    setup: Setup

    def __post_init__(self) -> None:
        self._whole = cache(self._whole_lab)

    def transductive(self) -> Runs:
        for seed in MORE_SEEDS:
            yield f"paper {self.name} {seed}", partial(self._stored, seed)
            plain = partial(self._stored, seed, variant="no-attention")
            yield f"paper No attention {self.name} {seed}", plain

    def differences(self) -> Runs:
        for title, changes in {"": {}, **DIFFERENCES}.items():
            for seed in SEEDS:
                key = f"paper {title}".strip()
                yield f"{key} {self.name} {seed}", partial(self._stored, seed, **changes)

    def unaided(self) -> Runs:
        for seed in SEEDS:
            yield f"paper no encoder {self.name} {seed}", partial(self._stored, seed, "none")

    def variants(self) -> Runs:
        for seed in SEEDS:
            for title, changes in VARIANTS.items():
                yield f"paper {title} {self.name} {seed}", partial(self._stored, seed, **changes)

    def inductive(self) -> Runs:
        for seed in SEEDS:
            trained = cache(partial(self._inductive_model, seed))

            def score(count: int, trained: Callable = trained, **changes: object) -> dict:
                lab, model, new = trained()
                return lab.score(model, new[:count], **changes)

            plotted = self.name in PLOTTED
            for hops in HOPS if plotted else range(3):
                for joint in (False, True) if plotted or hops == 2 else (False,):
                    key = f"paper {'joint' if joint else 'alone'} {hops} {self.name} {seed}"
                    yield key, partial(score, NEW_TEXTS, hops=hops, joint=joint)
            if plotted:
                yield f"paper unsampled {self.name} {seed}", partial(score, SAMPLED_TEXTS)
                for how, size in ((how, size) for how in SAMPLINGS for size in SAMPLE_SIZES):
                    drawn = {"sampling": how, "sample_size": size, "relevance": "attention"}
                    run = partial(score, SAMPLED_TEXTS, **drawn)
                    yield f"paper {how} {size} {self.name} {seed}", run

    def plots(self) -> Runs:
        for setting, values in SWEEPS.items():
            for value, seed in ((value, seed) for value in values for seed in SEEDS):
                changes: dict = {setting: value}
                if setting == "shots":
                    changes = {"split": splits.few(self._rows, seed, value)}
                key = sweep_key(self.name, setting, value)
                yield f"{key} {seed}", partial(self._stored, seed, **changes)

    def _stored(
        self, seed: int, encoder: str | None = None, split: Split | None = None, **changes: object
    ) -> dict[str, float]:
        split = split or self._split(seed)
        shape = {k: changes.pop(k) for k in GraphOptions.model_fields if k in changes}
        lab = self._whole(encoder, **shape)
        model = lab.train(split.train, split.dev, seed, **changes)
        asked = lab.examples(splits.for_figures(split.pool + split.new))
        nodes = lab.graph.nodes.texts(np.array([text.key for text in asked.texts], np.int64))
        return lab.figures(asked, model.stored_scores(nodes))

    def _whole_lab(self, encoder: str | None, **shape: object) -> Lab:
        changes = {"steps": _STEPS, **SETS[self.name], **shape}
        return Lab.of(self.setup, self._rows, "hgat-paper", changes, encoder)

    def _inductive_model(self, seed: int) -> tuple:
        split = self._split(seed)
        stored = split.known + split.pool
        lab = Lab.of(self.setup, stored, "hgat-paper", {**SETS[self.name], **AS_PRINTED})
        lab.names = sorted({row["label"] for row in self._rows})
        return lab, lab.train(split.train, split.dev, seed), split.new

    def _split(self, seed: int) -> Split:
        return (splits.skewed if self.name == "ohsumed" else splits.few)(self._rows, seed)

    @cached_property
    def _rows(self) -> list[Row]:
        return splits.read_set(self.data, self.name)


def sweep_key(name: str, setting: str, value: float) -> str:
    """A sweep's point at the set's usual value is the run of Table 2."""
    usual = {"shots": 20, "topics": 15, "topics_per_text": 2, "fusion": 0.1, **SETS[name]}
    return f"paper {name}" if usual[setting] == value else f"paper {setting} {value} {name}"
