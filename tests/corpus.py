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


def new_project(records=None):
    project = Project(f"test-{secrets.token_hex(4)}")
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
