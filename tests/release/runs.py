"""What the tests observe of textkin. scripts/make_fixtures.py records the same observations."""

import csv
import json
import os
import random
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from textkin import Jobs, Project, Projects, Settings

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"

SUBJECTS = {
    "bread": ["loaf", "crust", "yeast", "rye", "dough", "oven"],
    "boats": ["keel", "mast", "oar", "hull", "sail", "anchor"],
    "météo": ["rain", "fog", "hail", "frost", "wind", "cloud"],
}
FILLERS = ["the", "a", "some", "more", "no"]
QUESTIONS = ["rye dough", "the keel and the mast", "fog on the hull", "Frost!", "zzqx", "?!"]
ENTITIES = "name,description\nrye,a grain for a loaf\nkeel,a part of a hull\nmast,it bears a sail\n"

_HGAT = {"hidden": 8, "topics": 3, "link": "shop", "steps": 20}
_PATHWALK = {"hidden": 8, "width": 8}
#: These settings keep each method's weights few, its training short and its downloads none.
SMALL = {
    "hgat": _HGAT | {"self_training_steps": 5},
    "fast": _HGAT | {"self_training_steps": 5},
    "hgat-paper": _HGAT | {"learning_rate": 0.05},
    "pathwalk": _PATHWALK | {"epochs": 3, "least_steps": 8},
    "pathwalk-paper": _PATHWALK | {"epochs": 15, "learning_rate": 0.05},
}
#: Cross-validation is the same for every method and triples the time, so only these have it.
CROSS_VALIDATED = {"hgat", "fast"}


def records(count=48, labelled=30):
    """Make up texts. Each has a word of any subject, so that no model is sure of them all."""
    chance, made = random.Random(0), []
    every_word = [word for words in SUBJECTS.values() for word in words]
    for number in range(count):
        label = list(SUBJECTS)[number % len(SUBJECTS)]
        words = chance.sample(SUBJECTS[label], 2) + chance.sample(FILLERS, 2)
        words.append(chance.choice(every_word))
        chance.shuffle(words)
        made.append(
            {
                "id": f"{number:03d}",
                "text": " ".join(words),
                "label": label if number < labelled else "",
                "shop": chance.choice("xyz"),
            }
        )
    return made


def train(project, method, folder, seed=0):
    options = dict(SMALL[method])
    if "topics" in options:
        options["entities"] = folder / "entities.csv"
        options["entities"].write_text(ENTITIES, "utf-8")
    evaluate = method in CROSS_VALIDATED
    return project.train(
        method=method, encoder="none", seed=seed, options=options, evaluate=evaluate
    )


def training_tolerance(method):
    """Return how far a newly trained model's scores may lie from those on another machine.

    Other instruction sets and thread counts move a network's scores by under 1e-6. Calibration
    magnifies that, to as much as 0.008 on the tickets. Another seed moves some by 0.09 or more.
    """
    return 0.03 if method in CROSS_VALIDATED else 1e-3


def answers(predictions):
    return [[found.labels, found.scores] for found in predictions]


def method_run(method, folder, seed=0):
    """Train a method on the made-up texts, and classify the stored ones and some new ones."""
    settings = Settings(device="cpu")
    with _scratch(Project(f"golden-{method}", settings=settings), settings) as project:
        project.ingest(records())
        model = train(project, method, folder, seed)
        return {
            "recipe": model.recipe.model_dump(mode="json"),
            "nodes": model.graph.nodes,
            "edges": model.graph.edges,
            "accuracy": model.evaluation and model.evaluation.accuracy.value,
            "stored": answers(project.classify()),
            "new": answers(project.classify(QUESTIONS)),
        }


def tickets_runs(folder, seed=0):
    """Run the README's example, and then train on its graph again without self-training.

    Each result holds every ticket's predicted label and score by its id.
    """
    tickets, name = ROOT / "examples" / "tickets.csv", "golden-tickets"
    settings = Settings(precision="float32", device="cpu")
    default, plain = folder / "default.csv", folder / "plain.csv"
    with _scratch(Project(name, settings=settings), settings) as project:
        project.run(tickets, default)
        project.run(tickets, plain, evaluate=False, options={"self_training_rounds": 0}, seed=seed)
    return {"default": _predicted(default), "without self-training": _predicted(plain)}


def _predicted(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    return {row["id"]: [row["predicted_label"], float(row["predicted_score"])] for row in rows}


@contextmanager
def _scratch(project, settings):
    try:
        yield project
    finally:
        Projects(settings=settings).delete(project.name)


def command(*arguments, **variables):
    done = subprocess.run(
        [sys.executable, "-m", "textkin", *map(str, arguments)],
        env=os.environ | variables,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@contextmanager
def unpacked_store(archive, home):
    """Yield the settings of a home that holds this store, and stop its server afterwards."""
    with tarfile.open(archive) as packed:
        packed.extractall(home, filter="data")
    try:
        yield Settings(home=home, device="cpu")
    finally:
        command("db", "stop", TEXTKIN_HOME=str(home))


def contents(settings):
    """Read all that the project `models` of a stored fixture holds."""
    project = Project("models", settings=settings)
    listed = project.texts.list(limit=1000)
    return {
        "status": project.status().model_dump(mode="json"),
        "descriptions": project.labels.descriptions(),
        "texts": [project.texts.get(text.id).model_dump(mode="json") for text in listed],
        "jobs": [job.model_dump(mode="json") for job in Jobs(settings=settings).list("models")],
    }


def model_answers(settings):
    project = Project("models", settings=settings)
    questions = [*QUESTIONS, project.texts.get("047").text]
    return {
        model.method: answers(project.classify(questions, model=model.number))
        for model in project.models.list()
    }


def retried_classification(settings, folder):
    """Finish the stored fixture's cancelled job, of whose two parts one is done."""
    jobs, out = Jobs(settings=settings), folder / "labelled.csv"
    (job,) = jobs.list("jobs", kind="classify")
    states = [job.state, jobs.retry(job.id).state]
    report = jobs.result(job.id, out).classify
    with out.open(encoding="utf-8-sig", newline="") as file:
        rows = [[row["text"], row["predicted_label"]] for row in csv.DictReader(file)]
    return {"states": states, "labels": report.labels, "rows": rows[990:]}


def retried_training(settings):
    """Finish the stored fixture's interrupted training."""
    jobs, project = Jobs(settings=settings), Project("jobs", settings=settings)
    job = jobs.list("jobs", kind="train")[0]
    states = [job.state, jobs.retry(job.id).state]
    return {
        "states": states,
        "models": [[model.seed, model.graph.id] for model in project.models.list()],
        "answers": answers(project.classify(QUESTIONS)),
    }


def load(path):
    return json.loads(path.read_text("utf-8"))


def differences(found, expected, tolerance, place=""):
    """List where `found` departs from `expected`. Its dictionaries may have gained keys."""
    if isinstance(expected, dict) and expected and isinstance(found, dict):
        pairs = [(key, found.get(key, "missing"), value) for key, value in expected.items()]
    elif isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        pairs = zip(range(len(found)), found, expected, strict=True)
    else:
        wanted = pytest.approx(expected, abs=tolerance) if isinstance(expected, float) else expected
        return [] if found == wanted else [f"{place} is {found!r}, and was {expected!r}"]
    return [
        line
        for key, new, old in pairs
        for line in differences(new, old, tolerance, f"{place}/{key}")
    ]
