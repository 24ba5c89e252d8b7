"""Twenty classes with ten labels each, where a text has one class or two."""

import random

import pytest

from tests.corpus import QUICK, THOROUGH, new_project, rows

CLASSES = [f"class{letter}" for letter in "abcdefghijklmnopqrst"]


def records(count, seed):
    chance, made = random.Random(seed), []
    for number in range(count):
        labels = {
            CLASSES[number % 20],
            CLASSES[chance.randrange(20) if number % 3 else number % 20],
        }
        words = [f"{name}word{c}" for name in sorted(labels) for c in chance.sample("abcde", 3)]
        made.append({"text": " ".join(words), "label": "|".join(sorted(labels))})
    return made


@pytest.fixture(scope="module")
def project():
    return new_project(records(130, 0) + [{"text": r["text"]} for r in records(200, 1)])


@pytest.mark.parametrize(
    "how",
    [
        {"options": THOROUGH["options"] | {"steps": 60}},
        {"method": "hgat-paper", "options": {"hidden": 64, "entities": "none", "dropout": 0.3}},
    ],
    ids=["hgat", "hgat-paper"],
)
def test_thresholds_are_tuned_and_empty_answers_are_counted(project, how):
    model = project.train(**QUICK | how)
    assert (model.labelled, len(model.thresholds)) == (130, 20)
    assert len(set(model.thresholds)) > 1
    figures = project.evaluate(records(100, 2))
    assert figures.multi_label.micro_f1.value > 0.8
    assert figures.multi_label.empty == 0

    answers = project.classify()
    assert {len(answer.labels) for answer in answers} >= {1, 2}
    edges = rows(
        project,
        "MATCH (:Text {project: $project})-[r:PREDICTED {model: $model}]->() RETURN count(r)",
    )
    assert edges == [[sum(len(answer.labels) for answer in answers)]]

    (forced,) = project.classify(["nothing known"])
    assert forced.labels == list(forced.scores)[:1]
    report = project.classify_to(None, ["nothing known"], options={"at_least_one": False})
    assert (report.labels, report.flags["no label passed its threshold"]) == ({}, 1)


@pytest.mark.parametrize(
    ("label", "reading"), [(["b", "a"], {}), ("a|b", {}), ("a; b", {"label_separator": ";"})]
)
def test_labels_come_as_lists_or_with_a_separator(label, reading):
    project = new_project()
    project.ingest([{"text": "one", "label": label}], **reading)
    assert project.status().labels == {"a": 1, "b": 1}
