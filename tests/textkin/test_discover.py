import json

import pytest

from tests.corpus import QUICK, SUBJECTS, made_up, new_project, rows
from tests.models.pathwalk.walks import quick
from textkin import InputError
from textkin_schema.errors import StaleError

TRUTH = {record["id"]: record["truth"] for record in made_up(120)}


def subjects(found):
    """List, for each proposal, the subjects of its typical texts and of its first phrase."""
    subject_of = {word: name for name, words in SUBJECTS.items() for word in words}
    return [
        {TRUTH[text.id] for text in one.texts}
        | {subject_of[word] for word in one.phrases[0].split() if word in subject_of}
        for one in found.classes
    ]


def test_from_no_labels_to_a_model_through_proposals(tiny_encoder):
    project = new_project(made_up(120, labelled=0))
    with pytest.raises(InputError, match="no proposed classes"):
        project.discover("more")
    first = project.discover(2, encoder="none")
    found = project.discover("more")
    assert sorted(subjects(found), key=min) == [{"birds"}, {"fruit"}, {"tools"}]
    assert sum(one.size for one in found.classes) == found.texts == 120

    with pytest.raises(StaleError):
        project.accept(job=first.job)
    with pytest.raises(InputError, match="no proposal 4"):
        project.accept([1, 4])
    assert project.labels.list() == {}
    names = {number: subject for number, (subject,) in enumerate(subjects(found), 1)}
    added = project.accept(names, job=found.job)
    assert added == project.labels.descriptions() == project.accept(names)
    assert added[names[1]] == ", ".join(found.classes[0].phrases)

    project.train(**QUICK | {"encoder": tiny_encoder})
    assert sum(one.labels == [TRUTH[one.id]] for one in project.classify()) > 100
    assert project.discover().covered > 0


def test_only_texts_that_fit_no_label_get_proposals():
    records = made_up(120, labelled=45)
    project = new_project([r | {"label": ""} if r["truth"] == "birds" else r for r in records])
    found = project.discover(encoder="none")
    assert subjects(found) == [{"birds"}]
    assert (found.texts, found.classes[0].size, found.covered) == (90, 40, 50)
    assert len(project.discover(3, all=True, encoder="none").classes) == 3


def test_the_commands_rename_and_merge_and_a_deleted_text_leaves_the_proposals(command, store):
    project = new_project([*made_up(60, labelled=0), {"id": "blank", "text": "?!"}])

    def discover(*arguments):
        return command("discover", *arguments, "--project", project.name)

    status, out, _ = discover("-n", "5", "--encoder", "none")
    assert status == 0 and "\n5. " in out and "?!" not in out
    found = json.loads(discover("--fewer", "--json")[1])["classes"]
    assert len(found) == 3
    for wrong in (["--more", "--fewer"], ["-n", "0"], ["accept", "x"], ["accept", "1", "1=a"]):
        assert discover(*wrong)[0] == 2
    assert discover("accept", "1=Both", "2=both", "3")[0] == 0
    described = project.labels.descriptions()
    assert described.keys() == {"Both", found[2]["name"]}
    assert {found[0]["phrases"][0], found[1]["phrases"][0]} <= set(described["Both"].split(", "))

    gone = found[0]["texts"][0]
    project.texts.delete(gone["id"])
    quoting = "MATCH (j:Job {project: $project}) WHERE j.result CONTAINS $text RETURN j.id"
    assert not store.read(quoting, project=project.name, text=f'"{gone["text"]}"')


def test_texts_that_share_no_word_are_one_class():
    found = new_project(["alpha", "beta", "gamma"]).discover(2, encoder="none")
    assert [(one.name, one.size) for one in found.classes] == [("miscellaneous", 3)]
    assert "only 1 class" in found.notes[0]


def test_copies_count_once_and_texts_that_all_have_labels_leave_nothing_to_propose():
    copies = new_project([{"id": str(n), "text": "pear plum"} for n in range(12)])
    assert [one.size for one in copies.discover(3, encoder="none").classes] == [1]
    project = new_project(made_up(30, labelled=30))
    project.train(**quick())
    found = project.discover()
    assert (found.classes, found.texts) == ([], 0)
    project.ingest([{"id": "blank", "text": "?!"}])
    assert project.discover(2).classes == []
    assert project.drift(["pear plum"] * 8).groups == []


def test_the_graph_can_be_queried_before_there_is_a_model():
    project = new_project(made_up(30, labelled=0))
    project.build_graph(encoder="none")
    linked = "MATCH (t:Text)-[:ABOUT]->(:Topic {graph: $graph}) RETURN count(DISTINCT t)"
    assert rows(project, linked) == [[30]]
    project.ingest(made_up(36, labelled=0))
    assert rows(project, linked) == [[36]]
