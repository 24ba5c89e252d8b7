"""Volumes, figures by group, and other columns as properties."""

from collections import Counter

import pytest

from tests.corpus import QUICK, made_up, new_project, rows
from tests.noisy import noisy
from textkin import InputError, Jobs
from textkin_graphstore.corpus.columns import OWN


def dated(records):
    """The texts came on 1, 2 and 4 March, and every tenth has no date."""
    return [
        one
        | {"came": "" if n % 10 == 9 else f"0{(1, 2, 4, 4)[n % 4]}.03.2031", "desk": "ab"[n % 2]}
        for n, one in enumerate(records)
    ]


@pytest.fixture(scope="module")
def project():
    project = new_project(dated(noisy(120, labelled=45)))
    project.train(**QUICK | {"evaluate": True})
    return project


def test_volumes_are_those_of_the_answers_whatever_is_on_record(project, command, tmp_path):
    texts = {text.id: text for text in project.texts.list(limit=200)}
    answers = project.classify(
        [{"id": t.id, "text": t.text} for t in texts.values() if not t.labels]
    )
    scores = sorted(max(one.scores.values()) for one in answers)
    line = (scores[24] + scores[25]) / 2
    sure = [one for one in answers if max(one.scores.values()) >= line]

    fresh = project.volumes(min_score=line)
    assert (fresh.texts, fresh.labelled, fresh.routed, fresh.share_routed) == (120, 45, 50, 50 / 75)
    assert fresh.routed_labels == Counter(one.labels[0] for one in sure)
    assert fresh.labels == {name: 15 + count for name, count in fresh.routed_labels.items()}
    assert (fresh.date_columns, fresh.period, fresh.undated) == (["came"], "day", 12)
    routed = Counter(texts[one.id].extra.get("came") for one in sure)
    assert [(one.start.day, one.texts, one.routed) for one in fresh.course] == [
        (day, count, routed[f"0{day}.03.2031"])
        for day, count in ((1, 30), (2, 24), (3, 0), (4, 54))
    ]
    for recorded_at in (scores[60], scores[5], line):
        project.classify(min_score=recorded_at)
        assert project.volumes(min_score=line) == fresh
    assert project.volumes() == fresh

    assert "routes 50 of the others (66.7%)" in command("volumes", "--project", project.name)[1]
    page = project.report(tmp_path / "report.html", min_score=0).read_text("utf-8")
    assert "routes 75 of the others" in page and "2031-03-04: 54" in page
    for column, fault in (("desk", "These do: came"), ("day", "no other column 'day'")):
        with pytest.raises(InputError, match=fault):
            project.volumes(date_column=column)


def test_each_group_has_the_figures_of_its_rows_alone(project, command):
    test = dated(noisy(40, labelled=40, seed=3))
    found = project.evaluate(test, by="DESK", min_score=0.5)
    assert (found.by, [group.value for group in found.groups]) == ("desk", ["a", "b"])
    for group in found.groups:
        alone = project.evaluate([r for r in test if r["desk"] == group.value], min_score=0.5)
        for figure in ("texts", "accuracy", "macro_f1", "at_line"):
            assert getattr(group, figure) == getattr(alone, figure)
    with pytest.raises(InputError, match="The file has: truth, came, desk"):
        project.evaluate(test, by="channel")

    folds = project.evaluate(by="truth")
    assert {group.value: (group.texts, group.accuracy.value) for group in folds.groups} == {
        one.label: (one.texts, pytest.approx(one.recall.value)) for one in folds.classes
    }
    said = command("evaluate", "--by", "came", "--min-score", "0.5", "--project", project.name)[1]
    assert "day of 2031-03-04" in said and "(blank)" in said


def test_columns_are_properties_that_never_take_the_place_of_ours():
    names = [*(name for name in OWN if name != "id"), "column_key", "self", "Sales Region"]
    records = [one | {name: f"their {name}" for name in names} for one in made_up(21)]
    plain, theirs = new_project(made_up(21)), new_project()
    theirs.ingest(records, text_column="text")
    theirs.ingest([{"id": "n0", "label": "birds", "Sales Region": "north"}])
    plain.texts.relabel("n0", labels=[])
    query = "MATCH (t:Text {project: $project, id: 'n0'}) RETURN properties(t)"
    ours, stored = (rows(one, query)[0][0] for one in (plain, theirs))
    assert ours.keys() - {"truth"} <= set(OWN)
    assert not [name for name in OWN if str(stored.get(name)).startswith("their")]
    assert [
        stored[name] for name in ("column_key", "column_column_key", "Sales Region", "truth")
    ] == [*("their key", "their column_key", "north", "fruit")]
    theirs.train(**QUICK)
    assert "their self" in dict(theirs.subgraph("n0").to_networkx().nodes(data="self")).values()


def test_a_deleted_text_leaves_no_value_in_the_figures_by_group():
    project = new_project([one | {"customer": f"client {one['id']}"} for one in made_up(18)])
    project.train(**QUICK)

    def on_record():
        return "".join(job.model_dump_json() for job in Jobs().list(project.name))

    project.evaluate(by="customer")
    assert "client n7" in on_record()
    project.texts.delete("n7")
    assert "client n7" not in on_record()
