"""Measures what simplex neighbours add where they have the best chance: with few labels."""

import random
from collections.abc import Sequence
from statistics import mean

import numpy as np

from benchmarks.pathwalk_accuracy import CHINESE, NETWORK_ALONE, Plan
from benchmarks.results import Results, markdown
from benchmarks.splits import Row, shuffled
from benchmarks.standalone import corpus_with, labelled_texts
from textkin_models.labels import gather_labels
from textkin_models.pathwalk.digraph import walk_tokens
from textkin_models.pathwalk.learner import learner_in_memory
from textkin_models.task import Task

SETS, SEEDS, NEIGHBOURS = ["agnews", "trec", CHINESE], (100, 101), 4
# A hundred held-back labels choose the bare network's epoch too erratically to compare two runs.
MODELS = {"Default": {}, "Network alone": NETWORK_ALONE | {"patience": 0, "epochs": 5}}
LABELS, SCORED = 1000, 2000
MISSPELT_SHARE = 0.3
CASES = ["All texts", "Most unseen words", "Typos"]


def measure(plan: Plan) -> None:
    for seed in SEEDS:
        for name in plan.sets(SETS):
            for model in MODELS:
                for most in (0, NEIGHBOURS):
                    if (key := f"neighbours {name} {model} {most} {seed}") not in plan.results:
                        changes = MODELS[model] | {"neighbours": most}
                        plan.results[key] = _run(plan, name, changes, seed)


def _run(plan: Plan, name: str, changes: dict[str, object], seed: int) -> dict[str, float]:
    """Label a few texts of the train part, build the graph of it all, and score on the others."""
    rows = shuffled(plan.split(name).train, seed)
    labelled, scored = rows[:LABELS], rows[LABELS:][:SCORED]
    corpus, options = corpus_with(rows, labelled), plan.setup.options("pathwalk", changes, seed)
    learner = learner_in_memory(corpus, options, plan.setup.resources(corpus, options), [])
    task = Task(corpus, gather_labels(corpus, options, {}, None), options)
    model, _ = task.fit(learner, task.examples, "Training")

    def hits(asked: Sequence[Row]) -> np.ndarray:
        scores = model.score([text for text, _ in labelled_texts(asked)], task.answering).scores
        answers = np.array(task.labels.names)[scores.argmax(axis=1)]
        return 100 * (answers == [row["label"] for row in asked])

    units, chance = learner.digraph.units, random.Random(seed)
    seen = {token for row in labelled for token in walk_tokens(row["text"], units)}
    texts = [walk_tokens(row["text"], units) or [""] for row in scored]
    known = [mean(token in seen for token in tokens) for tokens in texts]
    misspelt = [
        row | {"text": " ".join(_misspelt(token, chance) for token in tokens)}
        for row, tokens in zip(scored, texts, strict=True)
    ]
    clean, hardest = hits(scored), np.argsort(known, kind="stable")[: SCORED // 4]
    figures = clean.mean(), clean[hardest].mean(), hits(misspelt).mean()
    return dict(zip(CASES, figures, strict=True))


def _misspelt(token: str, chance: random.Random) -> str:
    """By chance, drop a letter of a word, or change a Chinese character for the next in Unicode."""
    if chance.random() >= MISSPELT_SHARE or not token.isalpha():
        return token
    if len(token) == 1:
        return chr(ord(token) + 1)
    at = chance.randrange(len(token))
    return token[:at] + token[at + 1 :]


def table(results: Results) -> str:
    def cell(name: str, model: str, case: str) -> str:
        keys = [
            [f"neighbours {name} {model} {k} {seed}" for seed in SEEDS] for k in (0, NEIGHBOURS)
        ]
        if not all(key in results for some in keys for key in some):
            return "not run"
        without, within = (mean(results[key][case] for key in some) for some in keys)
        return f"{without:.1f} ({within - without:+.1f})"

    rows = [[m, name, *(cell(name, m, case) for case in CASES)] for m in MODELS for name in SETS]
    return markdown(["Model", "Set", *CASES], rows)
