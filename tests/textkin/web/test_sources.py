"""A project's files over HTTP: kept, classified, handed back and removed."""

import json

import openpyxl
import pytest

from tests.corpus import QUICK, made_up, new_name, new_project, stored, write_csv
from textkin import Project, Projects

COLUMNS = ["Date", "Ticket No", "Customer", "Message", "Channel", "Category", "Notes"]


def tickets(start, stop):
    rows = [
        ["01.02.2026", f"{number:04}", "Zoë; Ltd", one["text"], "mail", one["label"], ""]
        for number, one in enumerate(made_up(stop, 12))
    ][start:]
    rows[-2][3] = ""
    return [COLUMNS, *rows]


def save(path, rows):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        list(map(book.active.append, rows))
        book.save(path)
    else:
        lines = (";".join(f'"{c}"' if ";" in c else c for c in row) + "\r\n" for row in rows)
        path.write_bytes("".join(lines).encode("cp1252"))
    return path


def sending(path):
    return {"file": (path.name, path.read_bytes())}


def table_of(api, base, source, format_):
    while (started := api.post(f"{base}/sources/{source}/classify")).json()["state"] != "done":
        api.finish(started)
    table = api.get(f"{base}/sources/{source}/table", params={"format": format_})
    assert table.status_code == 200, table.text
    return started.json()["id"], table


def kept(project):
    return {source.name: source.kept for source in project.sources.list()}


def test_an_upload_comes_back_exactly_as_run_writes_it(api, tmp_path):
    name, first = new_name(), save(tmp_path / "tickets.csv", tickets(0, 30))
    base, then = f"/api/projects/{name}", {"train": QUICK | {"classify": True}}
    refused = api.post(f"{base}/ingest", files=sending(first), data={"then": '{"classify": true}'})
    assert (refused.status_code, api.get(base).status_code) == (400, 404)
    api.finish(api.post(f"{base}/ingest", files=sending(first), data={"then": json.dumps(then)}))
    (training,) = api.read("/api/jobs", project=name, kind="run-stored")
    api.ended(api.post(f"{base}/audit"))
    assert api.read(f"/api/jobs/{training['id']}")["state"] == "done"

    assert api.get(f"{base}/sources/1/table").status_code == 409
    job, table = table_of(api, base, 1, "csv")
    assert "tickets.labelled.csv" in table.headers["content-disposition"]
    Project(name).run(first, tmp_path / "run.csv", **QUICK)
    assert table.content == (tmp_path / "run.csv").read_bytes()
    lines = table.content.decode("utf-8-sig").split("\r\n")
    assert (lines[0].split(";")[:7], len(lines)) == (COLUMNS, 32)
    assert table_of(api, base, 1, "csv")[0] == job

    second = save(tmp_path / "later.xlsx", tickets(30, 40))
    api.finish(
        api.post(f"{base}/ingest", files=sending(second), data={"then": '{"classify": true}'})
    )
    (started, *_) = api.read("/api/jobs", project=name, kind="classify-source")
    job, table = table_of(api, base, 2, "xlsx")
    (saved := tmp_path / "saved.xlsx").write_bytes(table.content)
    rows = [[cell or "" for cell in row] for row in openpyxl.load_workbook(saved).active.values]
    assert [row[:7] for row in rows] == tickets(30, 40)
    assert [row[7] for row in rows[1:4]] == ["fruit", "tools", "birds"]
    overview = api.read(base)
    assert (job, overview["classified"], overview["behind"]) == (started["id"], True, False)

    Project(name).run(first, tmp_path / "wary.csv", min_score=0.999, top=2, **QUICK)
    assert table_of(api, base, 1, "csv")[1].content == (tmp_path / "wary.csv").read_bytes()


def test_a_table_has_the_answers_of_each_label_column(api, tmp_path):
    def age(one):
        return one["label"] and ("old" if "old" in one["text"] else "other")

    name, records = new_name(), [one | {"age": age(one)} for one in made_up(30)]
    base, file = f"/api/projects/{name}", write_csv(tmp_path / "in.csv", records)
    then = {"then": json.dumps({"train": QUICK})}
    api.post(f"{base}/ingest?also_predict=age", files=sending(file), data=then)
    api.ended(api.post(f"{base}/suggest"))
    table = table_of(api, base, 1, "csv")[1]
    Project(name).run(file, tmp_path / "run.csv", **QUICK)
    assert table.content == (tmp_path / "run.csv").read_bytes()
    assert table.text.splitlines()[0].count("predicted") == 4


def test_a_preview_counts_what_the_ingest_then_does(api, tmp_path):
    records = made_up(30, 6)
    project = new_project(write_csv(tmp_path / "in.csv", records[:20]))
    project.texts.relabel("n0", labels="tools")
    records[7]["label"], records[8]["text"] = "tools", records[8]["text"] + "!"
    file = sending(write_csv(tmp_path / "in.csv", [*records, records[1]]))
    before = stored(project)
    seen = api.post("/api/preview", params={"project": project.name}, files=file).json()["report"]
    assert stored(project) == before
    done = api.finish(api.post(f"/api/projects/{project.name}/ingest", files=file))["ingest"]
    assert seen == done | {"dry_run": True}
    counts = ("new", "updated", "reworded", "unchanged", "refused", "labels_kept")
    assert [seen[name] for name in counts] == [10, 2, 1, 18, 1, 1]


@pytest.fixture
def two_files(tmp_path):
    records = made_up(18, 3)
    project = new_project(write_csv(tmp_path / "a.csv", records[:12]))
    later = [one | {"label": one["truth"]} for one in records[6:]]
    project.ingest(write_csv(tmp_path / "b.csv", later))
    return project


def test_a_removed_source_takes_only_what_is_its_own_and_can_come_back(api, two_files, tmp_path):
    project, base = two_files, f"/api/projects/{two_files.name}"
    project.texts.relabel("n7", "n17", labels=["birds", "mine"])
    before = stored(project)
    assert api.read(f"{base}/sources/2/removal") == {"texts": 6, "labelled_here": 1, "shared": 6}
    assert api.delete(f"{base}/sources/2").status_code == 204
    labelled = {id for id, (_, labels) in stored(project).items() if labels}
    assert (api.read(base)["texts"], labelled) == (12, {"n0", "n1", "n2", "n7"})
    assert api.delete(f"{base}/sources/2").status_code == 400
    project.labels.undo()
    assert (stored(project), kept(project)) == (before, {"a.csv": True, "b.csv": True})

    project.sources.remove(2)
    project.ingest(tmp_path / "b.csv")
    assert stored(project) == before | {"n17": (before["n17"][0], ["birds"])}


def test_the_labels_that_a_removed_source_had_replaced_return(tmp_path):
    def file(name, *labels):
        rows = zip(made_up(8), (*labels, "fruit", "tools", "birds", "fruit"), strict=True)
        return write_csv(tmp_path / name, [one | {"label": label} for one, label in rows])

    def labels():
        return ["|".join(stored(project)[f"n{number}"][1]) for number in range(4)]

    project = new_project(file("a.csv", "fruit", "birds|tools", "birds", ""))
    project.ingest(file("b.csv", "tools", "fruit", "fruit", "tools"))
    project.ingest(file("c.csv", "birds", "", "", ""))
    project.texts.relabel("n2", labels="tools")
    project.labels.rename("birds", "wings")
    project.sources.remove(2)
    assert labels() == ["wings", "tools|wings", "tools", ""]
    project.sources.remove(3)
    assert labels() == ["fruit", "tools|wings", "tools", ""]
    project.labels.undo()
    project.labels.undo()
    assert labels() == ["wings", "fruit", "tools", "tools"]
    project.sources.remove(3)
    assert labels() == ["tools", "fruit", "tools", "tools"]
    project.sources.remove(2)
    assert labels() == ["fruit", "tools|wings", "tools", ""]

    # A copy keeps the labels that it repeats when its original goes, even after an undo.
    project.labels.undo()
    project.sources.remove(1)
    assert stored(project)["n4"][1] == ["fruit"]


def test_a_kept_file_is_backed_up_and_goes_with_any_text_of_it(store, two_files, tmp_path):
    project = two_files

    def copies():
        query = "MATCH (u:Upload:Textkin {project: $project}) RETURN count(u)"
        return store.read(query, project=project.name)[0][0]

    project.backup(tmp_path / "backup")
    project.texts.delete("n0")
    assert (kept(project), copies()) == ({"a.csv": False, "b.csv": True}, 1)
    Projects().restore(tmp_path / "backup", replace=True)
    project.ingest(write_csv(tmp_path / "a.csv", made_up(11, 3)))
    assert (kept(project), copies()) == ({"a.csv": True, "b.csv": True}, 2)
    project.ingest(tmp_path / "a.csv", sync=True)
    assert (kept(project), copies()) == ({"a.csv": True, "b.csv": False}, 1)
