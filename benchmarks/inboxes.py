"""Draws inboxes from the public sets: uneven classes, few random labels, junk and near-copies."""

import random
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.optimize import brentq

from benchmarks.splits import Row, read_set

STORED, LABELLED, FRESH = 1000, 150, 1200
JUNK, JUNK_SHARE = "(junk)", 0.1
_LARGEST, _SMALLEST, _MOST_CLASSES = 0.4, 0.01, 12
_TEMPLATES, _COPIES = 20, 6
_FORMS = ["{text} (ref {number})", "Case {number}: {text}", "{text} Order no. {number}."]
_CHAT = "twitter_noemo"

#: An intent of banking77 goes to the first team that matches it. The others are junk.
_TEAMS = {
    "refunds": "refund",
    "exchange": "exchange|fiat",
    "top-ups": "top_up|topping",
    "transfers": "transfer|beneficiary|receiving",
    "cash": "cash|atm|swallowed",
    "payments": "payment|charge",
    "identity": "verify",
    "virtual cards": "virtual|disposable",
    "new cards": "arrival|delivery|physical|spare|expire|activate",
    "lost and stolen": "lost|compromised",
    "PINs": "pin|passcode",
    "broken cards": "not_working",
}


@dataclass(frozen=True)
class Inbox:
    """Every row has its true label, or JUNK. A model may see only the labels of `labelled`."""

    stored: list[Row]
    labelled: list[Row]
    fresh: list[Row]


def draw_inbox(data: Path, name: str, seed: int) -> Inbox:
    draw = random.Random(f"{name} {seed}")
    classes, left_out = _classes(data, name)
    shares = [*(1 - JUNK_SHARE) * _shares(len(classes)), JUNK_SHARE / 2, JUNK_SHARE / 2]
    pools = [*classes.items(), (JUNK, left_out), (JUNK, _distinct(read_set(data, _CHAT)))]
    originals = STORED - _TEMPLATES * (_COPIES - 1)
    drawn = [
        (text, label)
        for (label, texts), share in zip(pools, shares, strict=True)
        for text in draw.sample(texts, round(share * (originals + FRESH)))
    ]
    draw.shuffle(drawn)
    templates, plain, fresh = drawn[:_TEMPLATES], drawn[_TEMPLATES:originals], drawn[originals:]
    copies = [
        (form.format(text=text, number=draw.randrange(10**4, 10**7)), label)
        for (text, label), form in zip(templates, draw.choices(_FORMS, k=_TEMPLATES), strict=True)
        for _ in range(_COPIES)
    ]
    rows = [
        {"id": str(number), "text": text, "label": label}
        for number, (text, label) in enumerate([*plain, *copies, *fresh])
    ]
    stored = rows[:STORED]
    labelled = draw.sample([row for row in stored if row["label"] != JUNK], LABELLED)
    return Inbox(stored, labelled, rows[STORED:])


@cache
def _classes(data: Path, name: str) -> tuple[dict[str, list[str]], list[str]]:
    """Return the texts of each class, the largest first, and those of the classes left out."""
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in {row["text"]: row for row in read_set(data, name)}.values():
        rows[_team(row["label"]) if name == "banking77" else row["label"]].append(row)
    ranked = sorted(rows.keys() - {JUNK}, key=lambda label: (-len(rows[label]), label))
    kept = ranked[: min(_MOST_CLASSES, len(rows) - 1)]
    others = [row for label in sorted(rows.keys() - kept) for row in rows[label]]
    return {label: _distinct(rows[label]) for label in kept}, _distinct(others)


def _team(intent: str) -> str:
    return next((team for team, words in _TEAMS.items() if re.search(words, intent.lower())), JUNK)


def _distinct(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(row["text"] for row in rows))


def _shares(classes: int) -> np.ndarray:
    """Return shares that fall from the largest to the smallest, and sum to 1."""

    def falling(bend: float) -> np.ndarray:
        return _LARGEST * (_SMALLEST / _LARGEST) ** np.linspace(0, 1, classes) ** bend

    return falling(brentq(lambda bend: falling(bend).sum() - 1, 0.1, 10))
