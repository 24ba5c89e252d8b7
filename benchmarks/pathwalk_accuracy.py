"""Measures PathWalk's accuracy in memory, beside the paper's and simpler peers'."""

import math
import random
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from benchmarks import splits
from benchmarks.results import Results, markdown, spread
from benchmarks.splits import SEEDS, Split
from benchmarks.standalone import Setup, corpus_with, evaluate
from textkin_models.classifier import Classifier
from textkin_models.pathwalk.learner import Checkpoints, learner_in_memory
from textkin_schema.corpus import Corpus
from textkin_schema.options.pathwalk import WalkRecipe
from textkin_schema.options.training import TrainOptions

#: The paper's Table 2.
PUBLISHED = {
    "mr": 73.17,
    "sst1": 34.39,
    "sst2": 77.70,
    "subj": 89.86,
    "trec": 88.80,
    "cr": 79.29,
    "mpqa": 82.83,
}
CHINESE = "thucnews"
SMALL_SETS = ["trec", "cr"]

NETWORK_ALONE: dict[str, object] = {"label_counts": False, "ngrams": False}
ABLATIONS: dict[str, dict[str, object]] = {
    "Default": {},
    "With 4 neighbours": {"neighbours": 4},
    "No n-grams": {"ngrams": False},
    "No n-grams, no label counts": NETWORK_ALONE,
}
SWEPT_SET = "trec"
SWEEPS: dict[str, dict[int, dict[str, object]]] = {
    "K": {k: {"neighbours": k} for k in (0, 4, 15, 45)},
    "Width": {d: {"width": d, "hidden": d} for d in (8, 16, 32, 64)},
}

Predict = Callable[[list[str]], Sequence[str]]


@dataclass
class Plan:
    """The data and the choices of one command."""

    data: Path
    setup: Setup
    results: Results
    only: list[str]
    variants: list[str]
    folder: Path

    def sets(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name in self.only or not self.only]

    def split(self, name: str) -> Split:
        return splits.full(splits.read_set(self.data, name), 0)

    def train(
        self,
        corpus: Corpus,
        dev: list[splits.Row],
        options: TrainOptions,
        checkpoints: Checkpoints | None = None,
    ) -> Classifier:
        learner = learner_in_memory(corpus, options, self.setup.resources(corpus, options), [])
        learner.checkpoints = checkpoints
        return self.setup.classifier(corpus, dev, learner, options)

    def default(self, name: str, seed: int, changes: Mapping[str, object]) -> None:
        if (key := _key(name, seed, changes)) in self.results:
            return
        split, options = self.split(name), self.setup.options("pathwalk", changes, seed)
        start = time.process_time()
        # The graph holds the train part alone, and no dev or test text.
        classifier = self.train(corpus_with(split.train, split.train), split.dev, options)
        seconds = time.process_time() - start
        accuracy = evaluate(classifier, split.new)["accuracy"]
        self.results[key] = {"accuracy": accuracy, "seconds": seconds}


def _key(name: str, seed: int, changes: Mapping[str, object]) -> str:
    """Parts that ask for the same training share it."""
    usual = WalkRecipe()
    real = [f"{k}={value}" for k, value in changes.items() if usual.changed({k: value}) != usual]
    return " ".join(["pathwalk", name, str(seed), *sorted(real)])


def measure_table(plan: Plan) -> None:
    for seed in SEEDS:
        for name in plan.sets([*PUBLISHED, CHINESE] if seed == 0 else list(PUBLISHED)):
            plan.default(name, seed, {})


def measure_peers(plan: Plan) -> None:
    for name in plan.sets([*PUBLISHED, CHINESE]):
        split = plan.split(name)
        known = random.Random(0).sample(split.known, len(split.known))
        for peer in [_characters] if name == CHINESE else [_naive_bayes, trained_fasttext]:
            if (key := f"{peer.__name__} {name}") not in plan.results:
                predict = peer([row["text"] for row in known], [row["label"] for row in known])
                answers = zip(predict([row["text"] for row in split.new]), split.new, strict=True)
                hits = [float(answer == row["label"]) for answer, row in answers]
                plan.results[key] = {"accuracy": 100 * mean(hits)}


def measure_ablations(plan: Plan) -> None:
    for name in plan.sets(SMALL_SETS):
        for changes in ABLATIONS.values():
            for seed in SEEDS:
                plan.default(name, seed, changes)


def measure_sweeps(plan: Plan) -> None:
    for sweep in SWEEPS.values():
        for changes in sweep.values():
            plan.default(SWEPT_SET, 0, changes)


def _naive_bayes(texts: list[str], labels: list[str]) -> Predict:
    bigrams = CountVectorizer(ngram_range=(1, 2), binary=True, token_pattern=r"\w+|[^\w\s]")
    return make_pipeline(bigrams, MultinomialNB()).fit(texts, labels).predict


def _characters(texts: list[str], labels: list[str]) -> Predict:
    grams = TfidfVectorizer(analyzer="char", ngram_range=(1, 2), sublinear_tf=True)
    regression = LogisticRegression(max_iter=500)
    # scikit-learn 1.10 replaces C with its inverse, alpha.
    weak = {"alpha": 0.01} if "alpha" in regression.get_params() else {"C": 100}
    return make_pipeline(grams, regression.set_params(**weak)).fit(texts, labels).predict


def trained_fasttext(texts: list[str], labels: list[str]) -> Predict:
    import fasttext

    with tempfile.TemporaryDirectory() as folder:
        file, prefix = Path(folder, "train.txt"), "__label__"
        lines = (f"{prefix}{y} {x.lower()}\n" for x, y in zip(texts, labels, strict=True))
        file.write_text("".join(lines), "utf-8")
        model = fasttext.train_supervised(
            str(file), epoch=25, lr=1, wordNgrams=2, thread=1, verbose=0
        )
    return lambda new: [
        top[0].removeprefix(prefix) for top in model.predict([text.lower() for text in new])[0]
    ]


def table(results: Results) -> str:
    def row(title: str, key: Callable[[str], str], figure: str = "accuracy") -> list[str]:
        values = [results[k][figure] if k in results else math.nan for k in map(key, PUBLISHED)]
        cells = [*(f"{value:.1f}" for value in values), f"{mean(values):.2f}"]
        return [title, *(cell.replace("nan", "") for cell in cells)]

    runs = [_seeds(results, name, {}) for name in PUBLISHED]
    means = [mean(seed) for seed in zip(*runs, strict=False)]
    published = [f"{value:.1f}" for value in PUBLISHED.values()]
    rows = [
        ["`pathwalk`", *map(_spread, runs), _spread(means, digits=2)],
        ["As published", *published, f"{mean(PUBLISHED.values()):.2f}"],
        row("Bigram Naive Bayes", "_naive_bayes {}".format),
        row("fastText", "trained_fasttext {}".format),
        row("`pathwalk`, CPU seconds to train", lambda name: _key(name, 0, {}), "seconds"),
    ]
    keys = {"`pathwalk`": _key(CHINESE, 0, {}), "Character n-grams + LR": f"_characters {CHINESE}"}
    chinese = [[who, f"{results[k]['accuracy']:.1f}"] for who, k in keys.items() if k in results]
    return markdown(["", *PUBLISHED, "mean"], rows) + "\n\n" + markdown(["", CHINESE], chinese)


def _seeds(results: Results, name: str, changes: Mapping[str, object]) -> list[float]:
    keys = (_key(name, seed, changes) for seed in SEEDS)
    return [results[key]["accuracy"] for key in keys if key in results]


def _spread(values: list[float], digits: int = 1) -> str:
    if len(values) < 2:
        return "".join(f"{value:.{digits}f}" for value in values)
    return spread(values, digits=digits)


def ablation_table(results: Results) -> str:
    rows = [
        [title, *(_spread(_seeds(results, name, changes)) for name in SMALL_SETS)]
        for title, changes in ABLATIONS.items()
    ]
    return markdown(["", *SMALL_SETS], rows)


def _swept(results: Results, title: str) -> dict[str, float]:
    keys = {str(x): _key(SWEPT_SET, 0, changes) for x, changes in SWEEPS[title].items()}
    return {x: results[key]["accuracy"] for x, key in keys.items() if key in results}


def sweep_tables(results: Results) -> str:
    sweeps = {title: _swept(results, title) for title in SWEEPS}
    return "\n\n".join(
        markdown([title, *runs], [[SWEPT_SET, *(f"{value:.1f}" for value in runs.values())]])
        for title, runs in sweeps.items()
    )


def draw_sweeps(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 2.6), layout="constrained")
    panels = figure.subplots(1, len(SWEEPS), sharey=True)
    seeds = _seeds(results, SWEPT_SET, {})
    for panel, title in zip(panels, SWEEPS, strict=True):
        runs = _swept(results, title)
        panel.plot(list(runs), list(runs.values()), marker="o")
        if seeds:
            panel.axhspan(min(seeds), max(seeds), color="0.9", label="The default, over its seeds")
        panel.set_xlabel(title)
    panels[0].set_ylabel(f"Accuracy on {SWEPT_SET} (%)")
    panels[0].legend(loc="lower left", frameon=False)
    figure.savefig(path, dpi=100)
