"""Labels stay with the texts that they were given for, whatever files come after them."""

import random
import secrets

import pytest

from tests.corpus import QUICK, made_up, new_name, new_project, read_csv, rows, stored, write_csv
from textkin import InputError, Jobs, Project, Projects
from textkin.client import naming
from textkin.client.placing.arrival import Visitor
from textkin.client.requests import TrainRequest
from textkin.client.verbs import Verbs
from textkin.files.table import open_reader
from textkin_graphstore.corpus.likeness import likeness
from textkin_schema.options.abstain import NO_ABSTAINING
from textkin_schema.rows import ReadOptions

LETTERS = "abcdefghijklmnopqrstuvwxyz"


def tickets(count=12, labels="aabb", first=1):
    """No other call gives these texts. A blank in `labels` leaves a row without one."""
    chance = random.Random(secrets.token_hex())
    return [
        {
            "id": str(first + at),
            "text": " ".join("".join(chance.choices(LETTERS, k=6)) for _ in range(4)),
            "label": labels[at : at + 1].strip(),
        }
        for at in range(count)
    ]


def with_labels(records, labels):
    return [one | {"label": labels[at : at + 1].strip()} for at, one in enumerate(records)]


def labels_of(project, records):
    """Spell the labels of these records' texts as `tickets` takes them."""
    found = {body: "".join(names) for body, names in stored(project).values()}
    return "".join(found[one["text"]] or " " for one in records).rstrip()


@pytest.fixture
def file(tmp_path):
    def write(name, records):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        return write_csv(tmp_path / name, records)

    return write


@pytest.fixture
def learn(store):
    """Take a run as far as its training, and return the source that the file was taken as."""

    def run(project, path, as_source=None):
        with open_reader(path) as reader:
            visitor = Visitor(store, reader, ReadOptions(), as_source, path)
            found = (
                visitor.into(project, whole=True)
                if project
                else visitor.into_own_project(whole=True)
            )
            verbs = Verbs(store, found.project)
            with verbs.run(found, TrainRequest.of(QUICK), NO_ABSTAINING, sync=False) as job:
                job.complete("ingest")
                return job.stored().sent.source

    return run


def test_two_files_of_one_name_each_get_their_own_project(file, command, tmp_path, monkeypatch):
    name, news, reviews = new_name(), tickets(), tickets(labels="    xxyy")
    monkeypatch.chdir(tmp_path)
    Project().run(file(f"news/{name}.csv", news), "news.csv", **QUICK)
    flags = [
        "--encoder",
        "none",
        "--no-evaluate",
        "--set",
        "steps=5",
        "--set",
        "topics=0",
        "--set",
        "entities=none",
    ]
    status, out, _ = command("run", str(file(f"reviews/{name}.csv", reviews)), *flags)
    assert status == 0
    assert f"got a project of its own: '{name} 2'" in out
    assert {row["predicted_label"] for row in read_csv(tmp_path / f"{name}.labelled.csv")} <= {
        *"xy"
    }
    assert Project(name).status().labels == {"a": 2, "b": 2}
    assert Project(f"{name} 2").status().labels == {"x": 2, "y": 2}
    shown = command("status", "--project", name)[1]
    assert [line.split()[:2] for line in shown.splitlines() if ".csv" in line] == [
        ["1", f"{name}.csv"]
    ]


def test_a_file_finds_its_project_by_its_contents(file, learn):
    name, first, second = new_name(), tickets(), tickets()
    assert learn(None, file(f"{name}.csv", first)).project == name
    assert learn(None, file(f"{name}.csv", second)).project == f"{name} 2"
    for records, project in ((first, name), (second, f"{name} 2")):
        used = learn(None, file(f"{name}.csv", records + tickets(30, "", first=13)))
        assert (used.project, used.number, used.is_new) == (project, 1, False)
    renamed = file(f"{name}.csv", third := tickets())
    home = learn(None, renamed).project
    used = learn(None, renamed.rename(renamed.with_name("moved.csv")))
    assert (used.project, used.number) == (home, 1)
    assert learn(None, file("copied.csv", with_labels(third, "aa"))).project == home
    assert labels_of(Project(home), third) == "aa"
    new_project(path := file(f"{name}-named.csv", tickets()))
    assert learn(None, path).project == f"{name}-named"


def test_a_run_takes_back_blanked_labels_and_the_model_forgets_them(file, tmp_path):
    project, records = new_project(), tickets(labels="aabbooooo")
    project.run(file("in.csv", records), tmp_path / "out.csv", **QUICK)
    path = file("in.csv", with_labels(records, "aabb")[:8] + records[9:])
    report = project.run(path, tmp_path / "out.csv", **QUICK)
    assert (report.ingest.labels_cleared, report.ingest.texts_removed) == (5, 0)
    assert report.model.labels == {"a": 2, "b": 2}
    assert labels_of(project, records) == "aabb"
    assert project.labels.undo().change.kind == "run"
    assert labels_of(project, records) == "aabbooooo"


def test_ingest_takes_nothing_back_and_a_later_run_does(file, learn):
    project, records = new_project(), tickets()
    project.ingest(file("in.csv", records))
    project.ingest(path := file("in.csv", with_labels(records, "a")))
    assert labels_of(project, records) == "aabb"
    learn(project.name, path)
    assert labels_of(project, records) == "a"


def test_a_persons_labels_outlast_the_file(file, learn):
    project, records = new_project(), tickets()
    project.ingest(path := file("in.csv", records))
    project.texts.relabel("1", "5", labels="p")
    project.texts.relabel("2", labels=[])
    learn(project.name, path)
    assert labels_of(project, records) == "p bbp"
    report = project.ingest(path)
    assert (report.labels_kept, [row.id for row in report.overruled]) == (2, ["1", "2"])
    query = "MATCH (t:Text {project: $project})-[r:LABELED]->() RETURN t.id, r.source ORDER BY t.id"
    assert rows(project, query) == [["1", 0], ["3", 1], ["4", 1], ["5", 0]]
    asked = []
    project.ingest(path, sync=lambda *counts: not asked.append(counts))
    assert (asked, labels_of(project, records)) == ([(0, 2)], "aabb")


def test_a_file_never_takes_back_another_files_labels(file, learn):
    project, records = new_project(), tickets()
    project.ingest(original := file("in.csv", records))
    project.ingest(file("ids.csv", [{"id": "1", "label": "i"}, {"id": "5", "label": "i"}]))
    project.ingest(file("few.csv", [records[5] | {"label": "f"}, records[1], records[6]]))
    learn(project.name, file("bob/in.csv", with_labels(records, "        oo")))
    learn(project.name, original)
    assert labels_of(project, records) == "iabbif  oo"
    learn(project.name, file("in.csv", with_labels(records, "")))
    assert labels_of(project, records) == "i   if  oo"


def test_a_label_that_two_files_gave_goes_when_both_have_taken_it_back(file, learn):
    project, records = new_project(), tickets(labels="aabbccdd")
    project.ingest(file("ann.csv", records))
    project.ingest(file("bob.csv", with_labels(records, "a")))
    learn(project.name, file("ann.csv", with_labels(records, " a")))
    assert labels_of(project, records) == "aa"
    learn(project.name, file("bob.csv", with_labels(records, "")))
    assert labels_of(project, records) == " a"


def test_corrections_in_an_output_outlast_the_original(file, learn, settings):
    project, records = new_project(), tickets()
    project.ingest(file("in.csv", records))
    answered = [one | {"predicted_label": "z"} for one in with_labels(records, "ac bc")]
    output = file("in.labelled.csv", answered)
    naming.note_origin(settings, output, project.name, 1)
    assert learn(project.name, output).copy_of == [1]
    assert labels_of(project, records) == "ac bc"
    learn(project.name, file("in.csv", with_labels(records, "aa b d")))
    learn(project.name, output)
    assert labels_of(project, records) == "ac bcd"


def test_next_months_ids_destroy_nothing_and_inherit_nothing(file, tmp_path, caplog):
    project, may, june = new_project(), tickets(), tickets(labels="    xxyy")
    project.ingest(file("export.csv", may))
    report = project.run(file("export.csv", june), tmp_path / "out.csv", **QUICK)
    assert (report.ingest.new, report.ingest.set_apart, report.ingest.source.number) == (12, 12, 2)
    assert (labels_of(project, may), labels_of(project, june)) == ("aabb", "    xxyy")
    written = read_csv(tmp_path / "out.csv")
    assert [row["id"] for row in written] == [one["id"] for one in june]
    query = "MATCH (t:Text {project: $project})-[:PREDICTED]->(l) RETURN t.body, l.name"
    assert dict(rows(project, query)) == {row["text"]: row["predicted_label"] for row in written}
    assert project.texts.get("5@2").text == june[4]["text"]

    june[4] |= {"text": june[4]["text"] + "s", "label": ""}
    assert project.ingest(file("export.csv", june)).reworded == 1
    assert stored(project)["5@2"] == (june[4]["text"], ["x"])
    project.export(tmp_path / "all.csv")
    assert project.ingest(tmp_path / "all.csv").unchanged == 24

    bare = file("ids.csv", [{"id": "12", "label": "z"}])
    with pytest.raises(InputError, match=r"--as-source 1 for export.csv or --as-source 2"):
        project.ingest(bare)
    project.ingest(bare, as_source=2)
    assert (stored(project)["12"][1], stored(project)["12@2"][1]) == ([], ["z"])
    project.texts.relabel("11", labels="z")
    assert "left as it is: '11@2'" in caplog.text


def test_a_few_ids_with_other_texts_inherit_nothing_and_a_typo_keeps_its_label(file):
    project, records = new_project(), tickets()
    project.ingest(file("in.csv", records))
    project.texts.relabel("2", labels="p")
    changed = with_labels(tickets(1) + records[1:], "")
    changed[1]["text"] = changed[1]["text"][1:]
    for expected in ((1, 1, 1), (0, 0, 0)):
        report = project.ingest(file("in.csv", changed))
        assert (report.new, report.set_apart, report.reworded) == expected
    assert (labels_of(project, changed), labels_of(project, records[:1])) == (" pbb", "a")
    with pytest.raises(InputError, match="each name several texts"):
        project.ingest(bare := file("ids.csv", [{"id": "1", "label": "n"}]))
    project.ingest(bare, as_source=1)
    assert (labels_of(project, changed), labels_of(project, records[:1])) == ("npbb", "a")


def test_labels_follow_their_texts_when_the_rows_are_numbered_again(file, learn):
    project, records = new_project(), tickets()
    project.ingest(file("in.csv", records))
    project.texts.relabel("6", labels="p")
    moved = [one | {"id": str(at)} for at, one in enumerate(tickets(1, "") + records, 1)]
    for _ in range(2):
        learn(project.name, file("in.csv", moved))
        assert (labels_of(project, moved), len(stored(project))) == (" aabb p", 13)


def test_texts_from_one_template_are_refused_until_a_person_has_chosen(file):
    def month(start):
        text = "The parcel of my order {} has not come"
        return [one | {"text": text.format(start + at)} for at, one in enumerate(tickets(6, ""))]

    project, may = new_project(), with_labels(month(100), "ab")
    project.ingest(file("in.csv", may))
    with pytest.raises(InputError, match=r"--as-source 1.*--as-source new"):
        project.ingest(file("in.csv", month(200)))
    assert len(stored(project)) == 6
    assert project.ingest(file("in.csv", month(200)), as_source=1).reworded == 6
    assert project.ingest(file("in.csv", month(300)), as_source="new").set_apart == 6
    assert (labels_of(project, month(200)), labels_of(project, month(300))) == ("ab", "")
    with pytest.raises(InputError, match="has no source 7"):
        project.ingest(may, as_source=7)


def test_one_sentence_from_two_customers_is_two_rows(file):
    project = new_project()
    for name, day in (("ann", "2031-05-01"), ("bob", "2031-06-01")):
        texts = ["pasword not accepted", *(one["text"] for one in tickets(2))]
        path = file(f"{name}.csv", [{"text": t, "customer": name, "day": day} for t in texts])
        assert [project.ingest(path).new for _ in range(2)] == [3, 0]
    found = project.texts.list(contains="pasword")
    assert [text.extra["customer"] for text in found] == ["ann", "bob"]


def test_a_project_remembers_columns_and_dialect(tmp_path):
    project, path = new_project(), tmp_path / "in.csv"
    lines = ["Ticket No;Wording;Queue", *(f"{n};café {n} is shut;a/b" for n in range(6))]
    path.write_text("\n".join(lines), "cp850")
    roles = {"id_column": "Ticket No", "text_column": "Wording", "label_column": "Queue"}
    project.ingest(path, encoding="cp850", label_separator="/", **roles)
    before = stored(project)
    assert before["3"] == ("café 3 is shut", ["a", "b"])
    assert project.preview(path).layout.id_column == "Ticket No"
    assert project.ingest(path).unchanged == 6
    (tmp_path / "saved.csv").write_text("\n".join(lines).replace(";", ","), "utf-8")
    assert project.ingest(tmp_path / "saved.csv").unchanged == 6
    assert stored(project) == before
    first = project.status().sources[0]
    assert (first.name, first.rows, first.labelled) == ("in.csv", 6, 6)
    assert (first.layout.delimiter, first.layout.columns[0]) == (";", "Ticket No")


def test_naming_the_id_column_later_doubles_nothing(file):
    project = new_project()
    path = file("in.csv", [{"No": one["id"], "text": one["text"]} for one in tickets()])
    project.ingest(path)
    assert project.ingest(path, id_column="No").new == 0


def test_another_label_column_replaces_nothing_unasked(file):
    project, records = new_project(), tickets(6)
    two = [
        {"text": r["text"], "team": r["label"], "urgency": "u" * (r["id"] < "3")} for r in records
    ]
    project.ingest(path := file("in.csv", two), label_column="team")
    with pytest.raises(InputError, match=r"'urgency' would replace.*--as-source 1.*--project"):
        project.ingest(path, label_column="urgency")
    assert labels_of(project, records) == "aabb"
    project.ingest(path, label_column="urgency", as_source=1)
    assert labels_of(project, records) == "uu"
    assert project.ingest(path).layout.label_column == "urgency"


@pytest.fixture
def cancelled(store):
    """Send an ingest, cancel it before any of it has run, and return its id."""

    def send(project, path, sync=False):
        with open_reader(path) as reader:
            found = Visitor(store, reader, ReadOptions(), origin=path).into(project.name)
            with Verbs(store, project.name).ingest(found, sync) as job:
                return Jobs().cancel(job.id).id

    return send


def test_a_retried_ingest_makes_the_labels_that_it_needs(file, cancelled):
    project, later = new_project(tickets()), tickets(first=20)
    job = cancelled(project, file("later.csv", later))
    project.labels.rename("a", "c")
    assert Jobs().retry(job).state == "done"
    assert labels_of(project, later) == "aabb"


def test_a_sync_removes_nothing_before_its_job_runs(file, cancelled):
    project, records = new_project(), tickets()
    project.ingest(file("in.csv", records))
    before = stored(project)
    job = cancelled(project, file("in.csv", with_labels(records[:8], "a")), sync=True)
    assert stored(project) == before
    project.ingest(file("more.csv", tickets(2, first=20)))
    report = Jobs().retry(job).result.ingest
    assert (report.texts_removed, report.labels_cleared) == (6, 3)
    assert (len(stored(project)), labels_of(project, records[:8])) == (8, "a")


def test_a_refused_row_keeps_its_text_and_label(tmp_path, learn):
    project, path = new_project(), tmp_path / "in.csv"
    path.write_text("id,text,label\n1,one,a\n2,two,b\n3,three,c\n")
    project.ingest(path)
    path.write_text("id,text,label\n1,one,a\n2,,\n3,three,c\n")
    learn(project.name, path)
    assert project.ingest(path, sync=True).refused == 1
    assert stored(project)["2"] == ("two", ["b"])


def test_a_source_has_its_rows_in_order_and_moves_with_a_backup(file, learn, tmp_path):
    project, records = new_project(), tickets()
    project.ingest(file("in.csv", records))
    project.ingest(file("in.csv", records[::-1]))
    project.texts.delete("5")
    before = project.status().sources
    project.backup(tmp_path / "backup")
    Projects().restore(tmp_path / "backup", replace=True)
    assert project.status().sources == before
    query = """
    MATCH (s:Source {project: $project})-[:HAS_ROWS]->(rows {job: s.job})
    UNWIND rows.keys AS key MATCH (t:Textkin {key: key}) RETURN t.id
    """
    assert [row[0] for row in rows(project, query)] == [str(n) for n in range(12, 0, -1) if n != 5]
    learn(project.name, file("in.csv", with_labels(records, "aa")))
    assert labels_of(project, records) == "aa"


def test_a_lone_record_mends_a_typo_and_replaces_no_text_unasked(file):
    project = new_project()
    project.ingest(file("in.csv", records := tickets()))
    mended = records[0]["text"] + "s"
    assert project.ingest([{"id": "1", "text": mended}]).reworded == 1
    for _ in range(2):
        project.ingest([{"id": "1", "text": "quite another text"}])
    assert [stored(project)[name] for name in ("1", "1@2")] == [
        (mended, ["a"]),
        ("quite another text", []),
    ]
    with pytest.raises(InputError, match="each name several texts"):
        project.ingest([{"id": "1", "label": "z"}])
    project.ingest([{"id": "2", "text": "said in other words"}], as_source=1)
    assert (stored(project)["2"], len(stored(project))) == (("said in other words", ["a"]), 13)
    assert project.ingest(tickets()).set_apart == 12
    assert [(one.kind, one.rows) for one in project.status().sources] == [
        ("table", 12),
        ("records", 1),
        ("table", 12),
    ]


def test_a_changed_meaning_is_another_text_unless_a_person_says_otherwise(file):
    before = ["Order 123 is late again and again", "I want the new plan from next month on"]
    after = ["Order 456 is late again and again", "I don't want the new plan from next month on"]
    first, second = tickets(labels="aabb"), tickets(labels="")
    for records, texts in ((first, before), (second, after)):
        records[2:] = first[2:]
        records[0]["text"], records[1]["text"] = texts
    project, told = new_project(), new_project()
    for one, as_source in ((project, None), (told, 1)):
        one.ingest(file("in.csv", first))
        one.ingest(file("in.csv", second), as_source=as_source)
    assert (labels_of(project, first), labels_of(project, second)) == ("aabb", "  bb")
    assert (labels_of(told, second), len(stored(told))) == ("aabb", 12)


def test_stock_phrases_do_not_make_next_months_file_last_months(file, learn):
    def month(labels):
        return tickets(6, labels) + [one | {"text": "n/a"} for one in tickets(14, "", first=7)]

    project, may, june = new_project(), month("aabb"), month("    ab")
    project.ingest(file("survey.csv", may))
    assert learn(project.name, file("survey.csv", june)).is_new
    assert (labels_of(project, may), labels_of(project, june)) == ("aabb", "    ab")


def test_a_colleagues_copy_takes_back_nothing(file, learn):
    project, records = new_project(), tickets()
    project.ingest(file("ann.csv", with_labels(records, "aabbab")))
    learn(project.name, file("bob.csv", with_labels(records, "aabb  ba")))
    assert labels_of(project, records) == "aabbabba"


def test_a_copy_does_not_put_back_a_label_that_a_person_took_off(file, learn):
    project, records = new_project(), tickets()
    project.ingest(file("in.csv", records))
    project.texts.relabel("1", labels=[])
    learn(project.name, file("copy.csv", records))
    assert labels_of(project, records) == " abb"


def test_the_same_texts_with_other_classes_replace_nothing(file, learn):
    name, topics = new_name(), tickets()
    moods = with_labels(topics, "ppnn")
    learn(None, file(f"topics/{name}.csv", topics))
    assert learn(None, file(f"moods/{name}.csv", moods)).project == f"{name} 2"
    assert learn(None, file(f"{name}-x.csv", with_labels(topics, "    xy"))).project == f"{name}-x"
    with pytest.raises(InputError, match=r"would replace.*--as-source 1"):
        Project(name).ingest(file("moods.csv", moods))
    assert labels_of(Project(name), topics) == "aabb"
    learn(name, file(f"topics/{name}.csv", moods))
    assert labels_of(Project(name), topics) == "ppnn"


def test_bare_ids_follow_the_numbering_of_the_source_that_is_named(file):
    project, records = new_project(), tickets(labels="")
    project.ingest(file("in.csv", records))
    backwards = [one | {"id": str(at)} for at, one in enumerate(records[::-1], 1)]
    assert project.ingest(file("sorted.csv", backwards)).new == 0
    with pytest.raises(InputError, match=r"--as-source 1 for in.csv or --as-source 2"):
        project.ingest(file("ids.csv", [{"id": "1", "label": "a"}]))
    for source, label in ((1, "a"), (2, "b")):
        project.ingest(file("ids.csv", [{"id": "1", "label": label}]), as_source=source)
    assert labels_of(project, records) == "a          b"


def test_copies_of_one_sentence_keep_their_customers_in_a_file_with_no_ids(file, learn):
    def rows_of(texts, *customers):
        said = [(one["text"], "eve") for one in texts] + [("no luck", name) for name in customers]
        return [{"text": text, "customer": name, "town": f"{name}ton"} for text, name in said]

    def found():
        texts = project.texts.list(contains="no luck")
        return {text.extra["customer"]: text.labels for text in texts}, len(texts)

    project, others = new_project(), tickets(8)
    project.ingest(file("in.csv", rows_of(others, "ann", "bob")))
    project.texts.relabel(project.texts.list(contains="no luck")[0].id, labels="p")
    for customers in (["bob", "ann"], ["bob"], ["ann", "bob"]):
        assert project.ingest(file("in.csv", rows_of(others, *customers))).updated == 0
        assert found() == ({"ann": ["p"], "bob": []}, 2)
    for _ in range(2):
        project.ingest(file("in.csv", rows_of(others, "cy")))
        assert found() == ({"ann": ["p"], "bob": [], "cy": []}, 3)
    assert (
        project.ingest(
            file("theirs.csv", [r | {"customer": "di", "town": "x"} for r in rows_of(others)])
        ).new
        == 8
    )


def test_a_small_part_of_a_file_is_found_without_its_ids(file):
    project, records = new_project(), tickets(80, "")
    project.ingest(file("in.csv", records))
    part = [{"text": one["text"], "label": "a"} for one in records[:6]]
    assert project.ingest(file("part.csv", part)).updated == 6
    assert (labels_of(project, records), len(stored(project))) == ("aaaaaa", 80)


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("pasword not accepted", "Password not accepted", "typo"),
        ("hlep", "help", "typo"),
        ("I cant log in", "I can't login!", "typo"),
        ("my card was declined", "my card was declined at the till", "edit"),
        ("Order 123 is late again", "Order 124 is late again", "variant"),
        ("Order 12 is late", "Order 123 is late", "variant"),
        ("I can pay", "I can't pay", "variant"),
        ("I am now able to pay", "I am not able to pay", "variant"),
        ("I am happy with it", "I am unhappy with it", "variant"),
        ("Plan A is for me", "Plan B is for me", "variant"),
        ("the new app 👍", "the new app 👎", "variant"),
        ("我想要这个新的套餐", "我不想要这个新的套餐", "variant"),
        ("Please cancel the order that I made", "Please change the order that I made", "variant"),
        ("I want it", "I don't want it", "other"),
        ("my card was declined", "my parcel was delayed", "other"),
        ("yes", "no", "other"),
        ("x " + "one two " * 900 + "y", "z " + "three " * 1200, "other"),
    ],
    ids=lambda value: value[:20],
)
def test_likeness(old, new, verdict):
    assert likeness(old, new) == likeness(new, old) == verdict


def test_reading_a_file_again_does_not_undo_a_rename_or_a_merge(tmp_path):
    records, project = made_up(12, labelled=12), new_project()
    project.ingest(path := write_csv(tmp_path / "shop.csv", records))
    project.labels.rename("fruit", "produce")
    project.labels.merge("birds", into="tools")
    assert project.ingest(path).unchanged == 12
    assert project.labels.list() == {"produce": 4, "tools": 8}
    records[0]["label"] = "tools"
    project.ingest(write_csv(path, records))
    assert project.labels.list() == {"produce": 3, "tools": 9}
