"""Files that are cut, shuffled, renumbered and reworded at random never misplace a label.

Set LABEL_EXAMPLES for a longer run.
"""

import os
import random
from collections import defaultdict
from contextlib import suppress

import pytest

from tests.corpus import FILLERS, new_project, read_csv, stored, write_csv
from textkin_schema.errors import UnclearError

TEMPLATES = [
    "The parcel of my order {number} has not come, and I have waited for a week",
    "I {maybe}want the plan that you wrote about in {month}",
    "{words}",
    "{words}",
]
MONTHS = ["March", "June", "October"]


class Files:
    """Makes files, and knows which labels each wording was given."""

    def __init__(self, chance):
        self.chance, self.earlier = chance, []
        #: Wordings that differ by a typo share one set.
        self.given = defaultdict(set)

    def text(self, template=None):
        pick = self.chance.choice
        return (template or pick(TEMPLATES)).format(
            number=self.chance.randrange(100, 999),
            maybe=pick(["", "don't "]),
            month=pick(MONTHS),
            words=" ".join(f"{pick(FILLERS)} {self.chance.getrandbits(24):x}" for _ in range(3)),
        )

    def label(self, text):
        self.given[text].add(name := f"label {self.chance.randrange(40)}")
        return name

    def month(self):
        template = self.chance.choice([None, None, *TEMPLATES])
        size = self.chance.choice([1, 3, 4, 12, 30])
        return [{"id": at + 1, "text": self.text(template), "label": ""} for at in range(size)]

    def copy(self, rows):
        chance, rows = self.chance, [dict(row) for row in rows]
        if chance.random() < 0.5:
            rows = chance.sample(rows, chance.randint(1, len(rows)))
        for at, row in enumerate(rows if chance.random() < 0.3 else ()):
            row["id"] = at + 1
        for row in rows:
            if (luck := chance.random()) < 0.1:
                self.given[mended := row["text"].replace("e", "ee", 1)] = self.given[row["text"]]
                row["text"] = mended
            elif luck < 0.2:
                row |= {"text": self.text(), "label": ""}
        return rows

    def next(self):
        is_copy = self.earlier and self.chance.random() < 0.7
        rows = self.copy(self.chance.choice(self.earlier)) if is_copy else self.month()
        for row in rows:
            if self.chance.random() < 0.3:
                row["label"] = self.label(row["text"])
        self.earlier.append(rows)
        dropped = "id" if self.chance.random() < 0.2 else None
        return [{name: cell for name, cell in row.items() if name != dropped} for row in rows]


@pytest.mark.parametrize("seed", range(int(os.environ.get("LABEL_EXAMPLES", "3"))))
def test_no_text_or_label_is_lost_or_misplaced(seed, tmp_path):
    project, files = new_project(), Files(chance := random.Random(seed))
    before, by_hand = {}, {}
    for step in range(10):
        rows = read_csv(write_csv(path := tmp_path / f"{chance.choice('ab')}.csv", files.next()))
        with suppress(UnclearError):
            project.ingest(rows if chance.random() < 0.3 else path)
        texts = stored(project)
        for name, (body, labels) in before.items():
            assert files.given[texts[name][0]] is files.given[body], "a text was replaced"
            assert texts[name][1] or not labels, "a label was lost"
        assert all(files.given[body].issuperset(labels) for body, labels in texts.values())
        assert {name: texts[name][1] for name in by_hand} == by_hand
        name = chance.choice(sorted(texts))
        by_hand[name] = [files.label(texts[name][0])]
        project.texts.relabel(name, labels=by_hand[name])
        before = stored(project)
        if step % 5 == 4:
            project.export(everything := tmp_path / "all.csv", force=True)
            assert project.ingest(everything).unchanged == len(before)
