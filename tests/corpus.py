"""Small made-up corpora, and ways to hand them to textkin."""

import csv
import random
import secrets
from pathlib import Path

from textkin import Project

EXAMPLES = Path(__file__).parent.parent / "examples"
SUBJECTS = {
    "fruit": ["apple", "pear", "plum", "cherry", "mango", "lemon", "grape", "melon"],
    "tools": ["hammer", "drill", "wrench", "chisel", "pliers", "saw", "clamp", "rasp"],
    "birds": ["robin", "heron", "finch", "crow", "swift", "wren", "owl", "gull"],
}
FILLERS = ["the", "a", "my", "one", "old", "new", "big", "small"]
#: This training takes a moment: it has no encoder, topics, entities, self-training or folds.
QUICK = {
    "encoder": "none",
    "evaluate": False,
    "options": {"steps": 30, "topics": 0, "self_training_rounds": 0, "entities": "none"},
}
#: This training has topics and self-training too, for tests whose subject could upset those.
THOROUGH = QUICK | {"options": {"steps": 30, "self_training_steps": 3, "entities": "none"}}
#: This training lasts until it is stopped.
ENDLESS = QUICK | {"options": QUICK["options"] | {"steps": 100_000}}


def as_flags(training):
    """Spell one of the trainings above for the command line, leaving out `evaluate`."""
    settings = (("--set", f"{name}={value}") for name, value in training["options"].items())
    return ["--encoder", training["encoder"], *(flag for pair in settings for flag in pair)]


def made_up(count=90, labelled=18, seed=0):
    """Records whose words give their class away, which `truth` holds."""
    chance = random.Random(seed)
    records = []
    for number in range(count):
        name = list(SUBJECTS)[number % len(SUBJECTS)]
        words = chance.sample(SUBJECTS[name], 3) + chance.sample(FILLERS, 2)
        chance.shuffle(words)
        label = name if number < labelled else ""
        records.append({"id": f"n{number}", "text": " ".join(words), "label": label, "truth": name})
    return records


def new_name():
    return f"test-{secrets.token_hex(4)}"


def new_project(records=None):
    """The project is left in the store, since deleting it would cost as much as filling it."""
    project = Project(new_name())
    if records is not None:
        project.ingest(records)
    return project


def write_csv(path, records):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(records[0]))
        writer.writeheader()
        writer.writerows(records)
    return path


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def rows(project, query, **parameters):
    return project.cypher(query, parameters, limit=100_000).rows


def stored(project):
    """Each text's body and labels, by id."""
    query = """
    MATCH (t:Text {project: $project})
    RETURN t.id, t.body, COLLECT { MATCH (t)-[:LABELED]->(l) RETURN l.name ORDER BY l.name }
    """
    found = rows(project, query)
    assert len({row[0] for row in found}) == len(found), "an id is stored twice"
    return {text_id: (body, labels) for text_id, body, labels in found}
