"""Random sequences of commands on several files, against a dictionary of each text's labels.

Set LABEL_EXAMPLES for a longer run, and pass --hypothesis-seed for other sequences. With -s, the
test prints what it has done.
"""

import os
import random
import string
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.corpus import QUICK, new_project, stored, write_csv
from textkin import InputError, Jobs, TextkinError
from textkin.client import feeding
from textkin_schema.jobs import Outcome
from textkin_workers.steps import ingest, plan

ROWS, ROWS_PER_PART = 8, 5
NAMES = ["red", "green", "blue", "grey"]
EDITS = ["label", "label", "blank", "typo", "add", "drop", "shuffle"]
APP = "the app"
NO_TRAINING = "Training is not the subject."
done = Counter()

names = st.sampled_from(NAMES)
cells = st.lists(names, max_size=2, unique=True).map(frozenset)
picks = st.integers(0, 99)
edits = st.lists(st.tuples(st.sampled_from(EDITS), picks, cells), max_size=2)


@dataclass
class Text:
    wording: str
    #: This maps each label to the file that gave it, or to the app.
    labels: dict = field(default_factory=dict)
    #: The labels were taken off in the app, which a file may or may not overrule.
    cleared: bool = False
    #: These are the labels that its file last gave it, which may since have been renamed.
    given: frozenset = field(default=frozenset(), compare=False)


@dataclass
class Feeding:
    """A feeding is one command's reading of a file, which goes on after a retry."""

    verb: str
    file: str
    rows: list
    parts_done: int = 0
    job: str = ""


def subject(body):
    """The first word tells which text this is, whatever its id and its typos."""
    return body.split()[0]


class Labelling(RuleBasedStateMachine):
    #: This many parts of a job run before it is cancelled.
    parts_left = None

    def __init__(self):
        super().__init__()
        self.project, self.folder = new_project(), tempfile.TemporaryDirectory()
        self.chance, self.files, self.months = random.Random(0), {}, {}
        self.texts, self.cancelled = {}, []
        #: Each change on record has its id, and the texts as they were before it.
        self.past = []

    def teardown(self):
        done["examples"] += 1
        self.folder.cleanup()

    @initialize()
    def first_file(self):
        self.feed("ingest", "north", [], None)

    @rule(
        verb=st.sampled_from(["run", "run", "ingest", "sync"]),
        name=st.sampled_from(["north", "north", "south", "east"]),
        edits=edits,
        cancel_after=st.sampled_from([None, None, None, 0, 1, 2]),
    )
    def feed(self, verb, name, edits, cancel_after):
        """All files number their rows from 1."""
        if name not in self.files:
            self.files[name] = [self.new_row(number + 1) for number in range(ROWS)]
        rows = self.files[name]
        for edit in edits:
            self.edit(rows, *edit)
        records = [row | {"label": "|".join(sorted(row["label"]))} for row in rows]
        path = write_csv(Path(self.folder.name) / f"{name}.csv", records)
        feeding = Feeding(verb, f"{name} {self.months.get(name, 0)}", deepcopy(rows))
        if verb == "run":
            self.work(feeding, cancel_after, lambda: self.project.run(path, **QUICK))
        else:
            self.work(feeding, cancel_after, lambda: self.project.ingest(path, sync=verb == "sync"))

    @precondition(lambda self: sum(self.months.values()) < 2)
    @rule(verb=st.sampled_from(["run", "ingest"]), name=st.sampled_from(["north", "south"]))
    def next_month(self, verb, name):
        """The file has its old name and ids, and other texts."""
        self.files.pop(name, None)
        self.months[name] = self.months.get(name, 0) + 1
        self.feed(verb, name, [], None)

    @precondition(lambda self: self.cancelled)
    @rule(pick=picks, cancel_after=st.sampled_from([None, None, 1]))
    def retry(self, pick, cancel_after):
        done["retry"] += 1
        feeding = self.cancelled.pop(pick % len(self.cancelled))
        self.work(feeding, cancel_after, lambda: Jobs().retry(feeding.job))

    @precondition(lambda self: self.texts)
    @rule(pick=picks, labels=cells)
    def relabel(self, pick, labels):
        before, key = deepcopy(self.texts), sorted(self.texts)[pick % len(self.texts)]
        self.project.texts.relabel(self.found()[key][0], labels=labels)
        text = self.texts[key]
        text.cleared = not labels and bool(text.labels or text.cleared)
        text.labels = dict.fromkeys(labels, APP)
        self.note(before)

    @rule(pick=picks, new=st.sampled_from([*NAMES, "pink", None]))
    def rename_merge_or_delete(self, pick, new):
        before, labels = deepcopy(self.texts), self.project.labels
        known = list(labels.list())
        if not known or (old := known[pick % len(known)]) == new:
            return
        if new is None:
            labels.delete(old)
        elif new in known:
            labels.merge(old, into=new)
        else:
            labels.rename(old, new)
        for text in self.texts.values():
            giver = text.labels.pop(old, None)
            if giver and new and (giver == APP or new not in text.labels):
                text.labels[new] = giver
        self.note(before)

    @precondition(lambda self: self.past)
    @rule(times=st.integers(1, 3))
    def undo(self, times):
        for _ in range(min(times, len(self.past))):
            change, before = self.past.pop()
            undone = self.project.labels.undo()
            done[f"undo of {undone.change.kind}"] += 1
            assert undone.change.id == change
            added = {key: Text(text.wording) for key, text in self.texts.items()}
            self.texts = added | before
            if undone.displaced or len(stored(self.project)) > len(self.texts):
                # An id has gone to another text, or a text has come again under another id.
                self.start_over()
                return
            self.every_text_has_its_own_labels()

    def start_over(self):
        for body, labels in stored(self.project).values():
            assert labels in ([], sorted(self.texts[subject(body)].labels))
        self.project, self.texts, self.cancelled, self.past = new_project(), {}, [], []
        self.first_file()

    @invariant()
    def count(self):
        done["steps"] += 1

    @invariant()
    def every_text_has_its_own_labels(self):
        found = {key: (body, labels) for key, (_, body, labels) in self.found().items()}
        assert found == {key: (t.wording, sorted(t.labels)) for key, t in self.texts.items()}

    def work(self, feeding, cancel_after, command):
        before, Labelling.parts_left = deepcopy(self.texts), cancel_after
        try:
            command()
        except TextkinError as error:
            assert str(error) == NO_TRAINING or "was cancelled" in str(error)
        feeding.job = feeding.job or Jobs().list(self.project.name, limit=1)[0].id
        parts = [
            feeding.rows[at:][:ROWS_PER_PART] for at in range(0, len(feeding.rows), ROWS_PER_PART)
        ]
        parts += [None] * (feeding.verb != "ingest")
        for part in parts[feeding.parts_done :][:cancel_after]:
            feeding.parts_done += 1
            if part is None:
                self.take_what_is_missing(feeding)
            for row in part or []:
                self.take(feeding, row)
        done[feeding.verb] += 1
        if Jobs().get(feeding.job).state == "cancelled":
            done["cancel"] += 1
            self.cancelled.append(feeding)
        self.note(before)

    def take(self, feeding, row):
        """A file speaks for its own texts, but only a sync overrules the app."""
        key, given = subject(row["text"]), dict.fromkeys(row["label"], feeding.file)
        text = self.texts.setdefault(key, Text(row["text"]))
        text.wording = row["text"]
        repeats = row["label"] == text.given and feeding.file in text.labels.values()
        text.given = row["label"] or text.given
        if given.keys() == text.labels.keys() or (given and repeats and feeding.verb != "sync"):
            return
        if feeding.verb == "sync":
            text.labels = given
        elif not given and feeding.verb == "run":
            self.take_back(text, feeding.file)
        elif given and APP not in text.labels.values():
            text.labels = {} if text.cleared and not self.found()[key][2] else given
        text.cleared = text.cleared and not text.labels

    def take_what_is_missing(self, feeding):
        for key in self.texts.keys() - {subject(row["text"]) for row in feeding.rows}:
            if feeding.verb == "sync":
                del self.texts[key]
            else:
                self.take_back(self.texts[key], feeding.file)

    @staticmethod
    def take_back(text, file):
        text.labels = {name: giver for name, giver in text.labels.items() if giver != file}

    def note(self, before):
        """Whatever touched a label, or a text that was there, must be on record."""
        last = self.project.labels.history(1)
        if [change.id for change in last] != [change for change, _ in self.past[-1:]]:
            self.past.append((last[0].id, before))
            done[f"recorded {last[0].kind}"] += 1
        elif not (last and last[0].id.startswith("j")):
            assert {k: t for k, t in self.texts.items() if k in before or t.labels} == before

    def found(self):
        texts = stored(self.project)
        found = {subject(body): (id, body, labels) for id, (body, labels) in texts.items()}
        assert len(found) == len(texts), "a text is stored twice"
        return found

    def new_row(self, number):
        words = ("".join(self.chance.choices(string.ascii_lowercase, k=7)) for _ in range(5))
        labels = frozenset(self.chance.sample(NAMES, self.chance.choice([0, 1, 1])))
        return {"id": number, "text": " ".join(words), "label": labels}

    def edit(self, rows, kind, pick, labels):
        row = rows[pick % len(rows)]
        if kind in ("label", "blank"):
            row["label"] = labels if kind == "label" else frozenset()
        elif kind == "typo":
            row["text"] = row["text"][:-1] + self.chance.choice(string.ascii_lowercase)
        elif kind == "add":
            rows.append(self.new_row(rows[-1]["id"] + 1))
        elif kind == "shuffle":
            rows[:-1] = self.chance.sample(rows[:-1], len(rows) - 1)
        elif len(rows) > ROWS - 2 and row is not rows[-1]:
            rows.remove(row)


def cancellable(step):
    def run(store, job, payload):
        if Labelling.parts_left == 0:
            # This thread's writes are the part's own, and would be refused with it.
            with ThreadPoolExecutor() as elsewhere:
                elsewhere.submit(Jobs().cancel, job.id).result()
            return Outcome()
        if Labelling.parts_left:
            Labelling.parts_left -= 1
        return step(store, job, payload)

    return run


def refuse_to_train(store, job, payload):
    raise InputError(NO_TRAINING)


def test_no_label_is_lost_or_misplaced(store, monkeypatch, request):
    monkeypatch.setattr(feeding, "TEXTS_PER_PART", ROWS_PER_PART)
    monkeypatch.setattr(plan, "plan", refuse_to_train)
    for step in ("write", "remove"):
        monkeypatch.setattr(ingest, step, cancellable(getattr(ingest, step)))
    budget = settings(
        max_examples=int(os.environ.get("LABEL_EXAMPLES", "3")),
        stateful_step_count=25,
        derandomize=request.config.getoption("hypothesis_seed") is None,
        # Shrinking would take many minutes against a real store.
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Labelling, settings=budget)
    print(dict(sorted(done.items())))  # noqa: T201
