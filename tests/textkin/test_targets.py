"""Several label columns in one project."""

import json
import random

import pytest
from pydantic import SecretStr

from tests.corpus import QUICK, SUBJECTS, made_up, new_name, new_project, read_csv, rows, write_csv
from tests.rounding import about
from tests.snapshots import fresh_answers
from textkin import ExportedModel, InputError, Jobs, Project, Projects
from textkin.files.table import open_table
from textkin_graphstore.explore.examples import examples
from textkin_schema.rows import ReadOptions
from textkin_schema.settings import load_settings

GIVEN = """
MATCH (t:Text {project: $project})-[r:LABELED]->(l) WHERE coalesce(l.target, '') = $column
RETURN t.id, t.body, l.name, r.source ORDER BY t.id, l.name
"""


def tickets(count=60):
    """Rows 12 to 35 say how urgent they are, and the first 18 what they are about."""
    urgent = [n % 2 == 0 for n in range(count)]
    return [
        {
            "id": one["id"],
            "text": one["text"] + (" now asap" if urgent[n] else " later maybe"),
            "label": one["label"],
            "Category": ("high" if urgent[n] else "low") if 12 <= n < 36 else "",
        }
        for n, one in enumerate(made_up(count))
    ]


def given(project, column=""):
    return rows(project, GIVEN, column=column)


def target(project):
    return Project(f"{project.name}:category")


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    """The further column has a name that would pass for the main one's."""
    folder, project = tmp_path_factory.mktemp("two"), new_project()
    file = write_csv(folder / "in.csv", tickets())
    report = project.run(file, folder / "out.csv", also_predict="Category", **QUICK)
    project.backup(folder / "backup")
    return report, folder


@pytest.fixture
def project(two):
    return Project(Projects().restore(two[1] / "backup", replace=True).project)


def test_a_run_gives_each_column_a_model_and_answers_on_one_graph(two, project, command, tmp_path):
    report, folder = two
    urgency, own = target(project), report.targets["Category"]
    assert report.ingest.targets == {"Category": {"high": 12, "low": 12}}
    assert (report.model.labels.keys(), [*own.model.labels]) == (SUBJECTS.keys(), ["high", "low"])
    assert (own.model.graph.id, own.model.target) == (report.model.graph.id, "Category")
    written = read_csv(folder / "out.csv")
    assert [row["Category:predicted_label"] for row in written] == ["high", "low"] * 30
    assert [row["predicted_label"] for row in written] == [*SUBJECTS] * 20

    for one, number, labelled in ((project, 1, 18), (urgency, 2, 24)):
        status = one.status()
        assert (status.labelled, [(m.number, m.behind) for m in status.models]) == (
            labelled,
            [(number, [])],
        )
        assert one.texts.get("n12").labels == (["fruit"] if number == 1 else ["high"])
        assert {answer.model for answer in one.texts.get("n40").predictions} == {number}
        assert set(one.volumes().labels) == set(status.labels)
        assert len(one.classify()) == 60 - labelled
        said = one.explain("a plum now asap").model_dump_json()
        assert ('"high"' in said, '"fruit"' in said) == (number == 2, number == 1)
        assert one.evaluate(tickets()).accuracy.value == 1

    # A file with no main labels must not have the target's taken for them, in any format.
    new = [
        {"text": "an owl, later maybe", "category": "low"},
        {"text": "a saw now asap", "category": ""},
    ]
    for ending in ("jsonl", "parquet", "xlsx"):
        counts = project.classify_to(out := tmp_path / f"new.{ending}", new)
        assert counts.targets["Category"].labels == {"high": 1, "low": 1}
        read = project.preview(out)
        assert (read.labels, read.targets) == ({}, {"Category": {"low": 1}})
        assert {"Category:predicted_label", "Category:predicted_score"} <= set(read.layout.columns)
        with open_table(out, ReadOptions(also_predict="category")) as table:
            assert [row.extra for row in table.rows()] == [{}, {}]
    again = str(tmp_path / "again.csv")
    flags = ("--project", f"{project.name}:category", "--out", again, "--top", "2")
    assert command("classify", str(folder / "out.csv"), *flags)[0] == 0
    assert read_csv(tmp_path / "again.csv")[0].items() > written[0].items() - {
        ("Category:predicted_score", written[0]["Category:predicted_score"])
    }


def test_a_run_takes_back_only_its_own_labels_in_each_column(two, project, tmp_path):
    urgency, records, main = target(project), tickets(), given(project)
    urgency.texts.relabel("n13", labels="high")
    urgency.texts.relabel("n14", labels=[])
    project.ingest([{"id": "n50", "category": "HIGH"}])
    records[12]["Category"], records[13]["Category"] = "", ""
    del records[35]
    report = project.run(write_csv(two[1] / "in.csv", records), tmp_path / "out.csv", **QUICK)
    labels = {row[0]: row[2] for row in given(project, "Category")}
    assert [labels.get(f"n{n}") for n in (12, 13, 14, 15, 35, 50)] == [
        None,
        "high",
        None,
        "low",
        None,
        "high",
    ]
    assert (given(project), report.model.number, report.targets["Category"].model.number) == (
        main,
        1,
        3,
    )
    assert urgency.labels.undo().change.kind == "run"
    assert urgency.texts.get("n12").labels == ["high"]


def test_a_file_with_the_same_main_labels_takes_back_no_label_of_another(project, tmp_path):
    before, theirs = given(project, "Category"), [one | {"Category": ""} for one in tickets()]
    theirs[40]["Category"] = "high"
    project.run(write_csv(tmp_path / "bob.csv", theirs), tmp_path / "out.csv", **QUICK)
    assert [row for row in given(project, "Category") if row[0] != "n40"] == before


def test_each_column_keeps_and_promotes_its_own_models(project):
    urgency, answers = target(project), project.classify(["a plum"])
    project.models.promote(1)
    for seed in range(4):
        assert urgency.train(**QUICK, seed=seed).against is None
    assert [[m.number for m in one.models.list()] for one in (project, urgency)] == [[1], [4, 5, 6]]
    assert (urgency.models.rollback().model, project.models.serving().model) == (5, 1)
    with pytest.raises(InputError, match="no model 5"):
        project.models.promote(5)

    main, labels = given(project), given(project, "Category")
    urgency.models.pin(4)
    Projects().delete(f"{project.name}:category")
    assert (given(project), given(project, "Category"), project.status().targets) == (main, [], [])
    assert fresh_answers(project, ["a plum"]) == about(answers)
    project.labels.undo()
    assert (given(project, "Category"), urgency.models.list()) == (labels, [])


def test_files_for_people_bring_each_label_back_to_its_column(project, tmp_path):
    urgency, main = target(project), given(project)
    urgency.suggest(2, out=tmp_path / "next.csv")
    write_csv(
        tmp_path / "next.csv", [r | {"Category": "mid"} for r in read_csv(tmp_path / "next.csv")]
    )
    assert project.ingest(tmp_path / "next.csv").updated == 2
    assert (given(project), urgency.labels.list()["mid"]) == (main, 2)

    for ending in ("csv", "jsonl"):
        urgency.export(path := tmp_path / f"all.{ending}")
        (copy := Project(new_name())).ingest(path, also_predict="Category")
        for column in ("", "Category"):
            assert [r[:3] for r in given(copy, column)] == [r[:3] for r in given(project, column)]
    for one, arguments, fault in (
        (urgency, {}, "has no column 'Category'"),
        (project, {"also_predict": "label"}, "cannot be named"),
    ):
        with pytest.raises(InputError, match=fault):
            one.ingest([{"text": "a pear", "label": "fruit"}], **arguments)
    with pytest.raises(InputError, match="two purposes"):
        project.ingest(tickets(), label_column="category")


def test_one_job_is_not_left_to_answer_for_several_columns(project, tmp_path):
    settings = load_settings().model_copy(update={"broker_url": SecretStr("memory://")})
    file, jobs, new = write_csv(tmp_path / "in.csv", tickets()), Jobs().list(), new_name()
    for name, verb, arguments in (
        (project.name, "classify", {}),
        (project.name, "run", {}),
        (new, "run", {"also_predict": "Category"}),
    ):
        with pytest.raises(InputError, match="'Category' would get no answers"):
            Project(name, settings=settings).submit(verb, file, **arguments)
    assert Jobs().list()[0].id == jobs[0].id
    assert new not in [one.name for one in Projects().list()]


def test_the_ready_queries_keep_to_the_column_that_is_addressed(project):
    queries = {one.title: one.query for one in examples("hgat")}
    for one, labels in ((project, {*SUBJECTS}), (target(project), {"high", "low"})):
        for title in ("Texts for each label", "The telling words of each label"):
            assert {row[0] for row in rows(one, queries[title])} == labels


def test_a_project_whose_name_has_a_colon_keeps_it():
    project = new_project(records := made_up(9))
    (namesake := Project(f"{project.name}:truth")).ingest(records[:4])
    with pytest.raises(InputError, match="cannot have that address"):
        project.ingest(records, also_predict="truth")
    assert (project.status().targets, namesake.status().texts) == ([], 4)
    namesake.ingest(records[:4], also_predict="truth")
    assert Project(f"{namesake.name}:truth").status().labelled == 4
    Projects().delete(namesake.name)
    assert project.ingest(records, also_predict="truth").targets


def test_a_column_that_becomes_a_target_is_no_other_column_any_more():
    project = new_project(records := [one | {"desk": "front"} for one in made_up(9)])
    project.ingest(records, also_predict="truth")
    stored = rows(project, "MATCH (t:Text {project: $project, id: 'n0'}) RETURN t.truth, t.extra")
    assert (stored[0][0], json.loads(stored[0][1])) == (None, {"desk": "front"})
    assert Project(f"{project.name}:truth").labels.list() == dict.fromkeys(SUBJECTS, 3)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_a_target_fares_as_the_main_column_of_a_project_of_its_own_would(seed, tmp_path):
    """The target has the names of the main labels, which must stay as they are."""
    chance, records = random.Random(seed), made_up(12, 12)
    both, alone = new_project(), new_project()
    moods = {name: [chance.choice([*SUBJECTS]) for _ in records] for name in ("a.csv", "b.csv")}

    def read(name, **how):
        for _ in range(3):
            moods[name][chance.randrange(12)] = chance.choice(["", *SUBJECTS, "fruit|birds"])
        records[chance.randrange(12)]["text"] += chance.choice(["", "s"])
        table = [one | {"mood": cell} for one, cell in zip(records, moods[name], strict=True)]
        for one in table if name == "b.csv" else ():
            del one["label"]
        path = write_csv(tmp_path / name, table)
        both.ingest(path, also_predict="mood", **how)
        alone.ingest(path, label_column="mood", **how)

    read("a.csv")
    mood = Project(f"{both.name}:mood")
    main = [(row[0], row[2]) for row in given(both)]
    for step in range(14):
        text, labels = f"n{chance.randrange(12)}", chance.choice([[], ["tools"], ["new"]])
        deed = chance.choice(["read", "read", "sync", "relabel", "relabel", "merge", "undo"])
        if deed in ("read", "sync"):
            read(chance.choice(list(moods)), sync=deed == "sync")
        for one in (mood, alone):
            if deed == "relabel":
                one.texts.relabel(text, labels=labels)
            elif deed == "merge":
                one.labels.merge(min(one.labels.list()), into=f"zoo {step}")
            elif deed == "undo" and len(one.labels.history()) > 1:
                one.labels.undo()
        assert given(both, "mood") == given(alone), (step, deed)
        assert [(row[0], row[2]) for row in given(both)] == main


def test_a_columns_export_writes_its_answers_under_that_columns_name(project, tmp_path):
    urgency, source = target(project), write_csv(tmp_path / "in.csv", tickets(6))
    urgency.models.export(tmp_path / "model")
    ExportedModel(tmp_path / "model").classify_to(tmp_path / "exported.csv", source)
    urgency.classify_to(tmp_path / "stored.csv", source)
    exported, stored = (read_csv(tmp_path / name) for name in ("exported.csv", "stored.csv"))
    assert exported[0].keys() == stored[0].keys()
    assert [row["Category:predicted_label"] for row in exported] == ["high", "low"] * 3


def test_a_target_takes_the_encoder_of_the_main_column(tiny_encoder):
    project = new_project()
    project.ingest(tickets(40), also_predict="Category")
    main = project.train(**QUICK | {"encoder": tiny_encoder})
    assert target(project).train(**QUICK | {"encoder": "auto"}).graph == main.graph
