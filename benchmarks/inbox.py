"""Measures whether figures, scores and thresholds are true on an inbox, beside a tuned LR."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, recall_score
from sklearn.model_selection import GridSearchCV

from benchmarks.inboxes import JUNK, Inbox, draw_inbox
from benchmarks.lab import Lab
from benchmarks.results import Results, markdown
from benchmarks.standalone import Figures, Setup, labelled_texts
from textkin_models.classifier import Classifier
from textkin_models.evaluation.metrics import calibration_error
from textkin_models.evaluation.validation import Folds
from textkin_schema.errors import InputError
from textkin_schema.options.abstain import AbstainOptions
from textkin_schema.payloads import Question

SETS, DRAWS, TARGETS = ["banking77", "tagmynews", "ohsumed"], range(10), (0.95, 0.9)
_GRID = {"C": [1, 3, 10, 30, 100], "class_weight": [None, "balanced"]}
#: A class's precision is judged once this many texts are routed to it.
_QUEUE = 20


def measure(data: Path, setup: Setup, results: Results, only: list[str], method: str) -> None:
    for draw, name in ((draw, name) for draw in DRAWS for name in only or SETS):
        if (key := f"inbox {method} {name} {draw}") not in results:
            inbox = draw_inbox(data, name, draw)
            lab = Lab.of(setup, inbox.stored, method, choice=setup.choice(inbox.labelled))
            results[key] = judge(lab, inbox, lab.classifier(inbox.labelled, [], 0, evaluate=True))


def judge(lab: Lab, inbox: Inbox, model: Classifier) -> Figures:
    shown, calibration = model.info.evaluation, model.info.calibration
    assert shown and shown.baseline_accuracy and calibration and calibration.junk_share
    questions = [Question(row["id"], row["text"], None) for row in inbox.fresh]
    true = np.array([row["label"] for row in inbox.fresh])
    # A class that no labelled text happens to have is junk to the model.
    true[~np.isin(true, list(model.info.labels))] = JUNK
    answers = model.answer(questions)
    ours = np.array([(answer.labels or [""])[0] for answer in answers])
    scores = np.array([max(answer.scores.values(), default=0) for answer in answers])
    peer = _regression(lab, inbox)

    fits, names = true != JUNK, list(model.info.labels)
    accuracy = np.mean(ours[fits] == true[fits])
    found = {
        "shown": shown.accuracy.value,
        "held": shown.accuracy.low <= accuracy <= shown.accuracy.high,
        "shown macro-F1": shown.macro_f1.value,
        "shown baseline": shown.baseline_accuracy.value,
        "peer folds": peer.accuracy,
        "junk": 1 - fits.mean(),
        "shown junk": calibration.junk_share.value,
        "blended": model.info.regression_share > 0,
    }
    recalls = []
    for who, labels, sureness in (("", ours, scores), ("peer ", peer.labels, peer.scores)):
        given = true[fits], labels[fits]
        recalls.append(recall_score(*given, labels=names, average=None, zero_division=0))
        found[f"{who}accuracy"] = np.mean(np.equal(*given))
        found[f"{who}macro-F1"] = f1_score(*given, labels=names, average="macro", zero_division=0)
        found[f"{who}error"] = calibration_error(sureness, labels == true)
        for target in TARGETS:
            found[f"{who}most {target}"] = _most_routed(sureness, labels == true, target)
    found |= {"classes": len(names), "starved": np.sum(recalls[0] < recalls[1] / 2)}
    found["peer starved"] = np.sum(recalls[1] < recalls[0] / 2)
    for target in TARGETS:
        found |= {
            f"{name} {target}": x
            for name, x in (
                _routing(model, questions, true, target) | _peer_routing(peer, true, target)
            ).items()
        }
    return {name: float(value) for name, value in found.items()}


class _Peer(NamedTuple):
    """A grid search's answers for the fresh texts, and its figures on the product's folds."""

    labels: np.ndarray
    scores: np.ndarray
    accuracy: float
    held_scores: np.ndarray
    held_right: np.ndarray


def _regression(lab: Lab, inbox: Inbox) -> _Peer:
    known = lab.examples(inbox.labelled)
    vectors, classes = lab.vectors(known.texts), np.array(lab.names)[known.classes.argmax(axis=1)]
    folds = Folds.of(known, seed=0)
    assert folds

    def searched(rows: np.ndarray) -> GridSearchCV:
        search = GridSearchCV(LogisticRegression(max_iter=500), _GRID, cv=3)
        return search.fit(vectors[rows], classes[rows])

    right, scores = np.zeros(len(known), bool), np.zeros(len(known))
    whole = searched(np.ones(len(known), bool))
    for held in folds.masks():
        right[held] = searched(~held).predict(vectors[held]) == classes[held]
        alike = clone(whole.best_estimator_).fit(vectors[~held], classes[~held])
        scores[held] = alike.predict_proba(vectors[held]).max(axis=1)
    fresh = lab.vectors([text for text, _ in labelled_texts(inbox.fresh)])
    scores, right = scores[folds.counted], right[folds.counted]
    return _Peer(
        whole.predict(fresh), whole.predict_proba(fresh).max(axis=1), right.mean(), scores, right
    )


def _peer_routing(peer: _Peer, true: np.ndarray, target: float) -> Figures:
    """Route at the lowest threshold that reaches the target in LR's cross-validation."""
    count = round(_most_routed(peer.held_scores, peer.held_right, target) * len(peer.held_right))
    routed = peer.scores >= (np.sort(peer.held_scores)[-count] if count else np.inf)
    precision = np.mean((peer.labels == true)[routed]) if routed.any() else np.nan
    return {
        "peer routed": routed.mean(),
        "peer precision": precision,
        "peer missed": precision < target,
    }


def _most_routed(scores: np.ndarray, right: np.ndarray, target: float) -> float:
    """Return the share routed at the best threshold, which is chosen with the true labels."""
    precisions = right[np.argsort(-scores, kind="stable")].cumsum() / np.arange(1, len(right) + 1)
    return (np.flatnonzero(precisions >= target).max(initial=-1) + 1) / len(right)


def _routing(model: Classifier, asked: list[Question], true: np.ndarray, target: float) -> Figures:
    try:
        answers = model.answer(asked, abstain=AbstainOptions(target_precision=target))
    except InputError:
        return {"refused": 1, "missed": 0, "routed": 0, "precision": np.nan, "worst": np.nan}
    labels = np.array([(answer.labels or [""])[0] for answer in answers])
    routed, right = labels != "", labels == true
    queues = [right[labels == name] for name in model.info.labels]
    precision = right[routed].mean() if routed.any() else np.nan
    return {
        "refused": 0,
        "missed": precision < target,
        "routed": routed.mean(),
        "precision": precision,
        "worst": min((queue.mean() for queue in queues if len(queue) >= _QUEUE), default=np.nan),
    }


_MEANS = {
    "accuracy": "Accuracy on fresh texts that fit a label",
    "peer accuracy": "The same for LR",
    "macro-F1": "Macro-F1",
    "peer macro-F1": "The same for LR",
    "shown": "The accuracy shown",
    "shown macro-F1": "The macro-F1 shown",
    "shown baseline": "The baseline shown",
    "peer folds": "LR on the same folds",
    "junk": "Junk",
    "shown junk": "The junk shown",
    "error": "Calibration error, junk included",
    "peer error": "The same for LR",
}
_SUMS = {
    "held": "Draws whose interval holds the accuracy",
    "classes": "Classes in all draws",
    "starved": "Those with under half of LR's recall",
    "peer starved": "Those where LR has under half of ours",
    "blended": "Draws that blend LR in",
}
_ROUTING_MEANS = {
    "precision": "Precision",
    "worst": "Precision of the worst queue",
    "routed": "Routed",
    "peer precision": "LR's precision, at a threshold from its own folds",
    "peer routed": "Routed by LR there",
    "most": "Routed at the best threshold in hindsight",
    "peer most": "The same for LR",
}
_ROUTING_SUMS = {
    "refused": "Draws that refuse",
    "missed": "Draws that fall short",
    "peer missed": "Draws in which LR falls short",
}


def tables(results: Results) -> str:
    found = []
    for method in ("hgat", "fast"):
        keys = [[f"inbox {method} {name} {draw}" for draw in DRAWS] for name in SETS]
        if not all(key in results for own in keys for key in own):
            continue
        runs = [[results[key] for key in own] for own in keys]
        runs.append([run for own in runs for run in own])
        rows = _rows(runs, _MEANS, _SUMS, "")
        found += [f"Inbox: {method}", markdown(["", *SETS, "all"], rows)]
        for target in TARGETS:
            rows = _rows(runs, _ROUTING_MEANS, _ROUTING_SUMS, f" {target}")
            found.append(markdown([f"At {target}", *SETS, "all"], rows))
    return "\n\n".join(found)


def _rows(
    runs: list[list[Figures]], means: dict[str, str], sums: dict[str, str], suffix: str
) -> list[list[str]]:
    def values(figure: str) -> list[list[float]]:
        return [[run[figure + suffix] for run in own] for own in runs]

    return [
        *([t, *(f"{100 * np.nanmean(v):.1f}" for v in values(f))] for f, t in means.items()),
        *([t, *(f"{sum(v):.0f}" for v in values(f))] for f, t in sums.items()),
    ]
