import hashlib
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.corpus import QUICK, made_up, new_project
from tests.rounding import about
from tests.snapshots import fresh_answers, snapshot, surviving
from textkin import InputError, Project, Projects, TextkinError
from textkin_graphstore import blobs, layout, projects
from textkin_graphstore.graph import graphs
from textkin_graphstore.upkeep import transfer
from textkin_schema.keys import uid

PROBE = ["apple pear plum", "an owl with a drill", made_up(1)[0]["text"]]

# Kinds that no method has, with every type of property, and a hub.
STRANGERS = """
CREATE (hub:Textkin:Comet:Bright {
    uid: $uid, graph: $graph, bytes: $bytes, flags: [true, false], none: [], whole: 1.0,
    odd: [0.0 / 0.0, 1.0 / 0.0, -0.0, 1e-320], least: -9223372036854775808, `a b`: '"\\u0000😀',
    day: date('2031-05-17'), noon: localtime('12:00:00.000000001'), bell: time('12:00+02:00'),
    naive: localdatetime('2031-05-17T12:00'), zoned: datetime('2031-05-17T12:00[Europe/Oslo]'),
    offset: datetime('2031-05-17T12:00:00.5-03:30'), span: [duration('P1Y2M3DT4.5S')],
    place: point({latitude: 1.5, longitude: 2.5}), spot: point({x: 1, y: 2, z: 3})})
WITH hub MATCH (t:Text:Textkin {project: $project})
CREATE (hub)-[:PASSES {at: [t.position]}]->(t), (hub)-[:PASSES]->(t)
"""


@pytest.fixture(scope="module")
def saved(store, tmp_path_factory):
    """A project that stays as it is, its backup, and its snapshot."""
    project, path = new_project(made_up(30)), tmp_path_factory.mktemp("backup") / "saved"
    project.train(**QUICK)
    project.backup(path)
    return project.name, path, snapshot(store, project.name)


def rewritten(path, target, change):
    """Put the JSON members through `change`, and seal the copy as docs/backup.md says."""
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(target, "x") as new:
        new.comment = old.comment
        for name in old.namelist():
            content = old.read(name)
            if name.endswith(".json"):
                change(document := json.loads(content))
                content = json.dumps(document)
            new.writestr(name, content)
    unsealed = target.read_bytes()[:-64]
    target.write_bytes(unsealed + hashlib.sha256(unsealed).hexdigest().encode())
    return target


def test_a_project_comes_back_exactly_as_it_was(trained, store, tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "NODES_PER_READ", 16)
    monkeypatch.setattr(transfer, "EDGES_PER_READ", 45)
    monkeypatch.setattr(transfer, "BYTES_PER_PAGE", 1000)
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 4000)
    name = trained.name
    trained.models.pin(1)
    trained.ingest([{"id": "n29", "text": "reworded owl"}], as_source=1)
    trained.labels.rename("fruit", "食べ物")
    graph = trained.train(**QUICK).graph.id
    store.write(STRANGERS, uid=uid(graph, "comet"), graph=graph, project=name, bytes=b"\0\xff")
    before, status = snapshot(store, name), trained.status()
    answers = [trained.classify(PROBE, model=model) for model in (1, 2)]

    draft = graphs.begin_graph(store, name, "no job")
    edge = "MATCH (t:Text:Textkin {project: $project}) CREATE (t)-[:SIMILAR_TO {graph: $g}]->(t)"
    store.write(edge, project=name, g=draft)
    info = trained.backup(tmp_path / "b")
    assert (info.texts, info.labelled, info.models) == (30, 18, [1, 2])
    Projects().delete(name)
    assert surviving(store, before) == []

    assert Projects().restore(tmp_path / "b") == info
    assert snapshot(store, name) == before
    assert trained.status() == status
    assert [fresh_answers(trained, PROBE, model) for model in (1, 2)] == about(answers)
    again = trained.train(**QUICK)
    assert (again.number, again.graph.id) == (3, graph)


def test_an_existing_project_is_replaced_only_on_request(saved, store):
    name, path, before = saved
    Project(name).texts.relabel("n0", labels="nuts")
    changed = snapshot(store, name)
    with pytest.raises(InputError, match="--replace"):
        Projects().restore(path)
    with pytest.raises(InputError, match="declined"):
        Projects().restore(path, replace=lambda info: False)
    assert Projects().restore(path, replace=True, dry_run=True).project == name
    assert snapshot(store, name) == changed
    Projects().restore(path, replace=lambda info: info.project == name)
    assert snapshot(store, name) == before


def test_an_interrupted_restore_goes_on_where_it_stopped(saved, store, interrupted):
    name, path, before = saved
    Projects().delete(name)
    with interrupted(12):
        Projects().restore(path)
    with pytest.raises(InputError, match="partly restored"):
        Project(name).status()
    # Too few writes for a start from the beginning ever to end.
    for _ in range(20):
        with interrupted(9):
            Projects().restore(path)
        if not Projects().get(name).unfinished:
            break
    assert snapshot(store, name) == before


def test_a_backup_that_is_cut_or_damaged_anywhere_is_refused(saved, store, tmp_path):
    name, path, before = saved
    whole = path.read_bytes()
    # The zip's own records, and the seal, are at the two ends.
    places = st.integers(0, len(whole) - 1) | st.integers(-200, 200).map(lambda n: n % len(whole))

    @given(places, st.integers(1, 255), st.sampled_from(["cut", "flip", "drop", "add"]))
    def check(place, mask, harm):
        middle = {
            "cut": b"",
            "flip": bytes([whole[place] ^ mask]) + whole[place + 1 :],
            "drop": whole[place + 1 :],
            "add": bytes([mask]) + whole[place:],
        }
        (tmp_path / "b").write_bytes(whole[:place] + middle[harm])
        with pytest.raises(InputError, match="Nothing was changed"):
            Projects().restore(tmp_path / "b", replace=True)

    check()
    assert snapshot(store, name) == before


def on(kind, change):
    """Change the pages of this label or type."""
    return lambda page: kind in (*page.get("labels", []), page.get("type")) and change(page)


@pytest.mark.parametrize(
    "change",
    [
        on("Label", lambda page: page.update(labels=["Label`) DETACH DELETE n //"])),
        on("Label", lambda page: page.update(labels=["Label\n"])),
        on("LABELED", lambda page: page.update(type="A]->() RETURN 1 //")),
        on("Label", lambda page: page.update(labels=["StoreFormat"])),
        on("Label", lambda page: page["properties"][0].update(project="another")),
        on("Word", lambda page: page["properties"][0].update(graph="another")),
        on("Label", lambda page: page["properties"].append(page["properties"][0])),
        on("Label", lambda page: page["properties"][0].update(uid="1")),
        on("Label", lambda page: page["properties"][0].update(name={"a": {"b": 1}})),
        on("Label", lambda page: page["properties"][0].update(name=[1, "a"])),
        on("Label", lambda page: page["properties"][0].update(name=2**64)),
        on("Chunk", lambda page: page["properties"][0].update(data={"bytes": [0, 10**9]})),
        on("Chunk", lambda page: page.update(owner=uid("format"))),
        on("LABELED", lambda page: page["targets"].__setitem__(0, uid("format"))),
        on("LABELED", lambda page: page["targets"].pop()),
        on("Model", lambda page: page["properties"][0].update(info="{}")),
        lambda manifest: "pages" in manifest and manifest.update(pages=manifest["pages"] + 1),
        lambda manifest: "pages" in manifest and manifest.update(project="another"),
        lambda manifest: "pages" in manifest and manifest.clear(),
    ],
)
def test_a_sealed_file_with_wrong_contents_is_refused(saved, store, tmp_path, change):
    with pytest.raises(InputError, match="not a backup as textkin writes them"):
        Projects().restore(rewritten(saved[1], tmp_path / "b", change), replace=True)
    assert len(surviving(store, saved[2])) == len(saved[2])


def test_a_backup_cannot_take_another_projects_node(saved, project, store, tmp_path):
    theirs = {"uid": projects.label_uid(project.name, "fruit"), "project": saved[0]}
    path = rewritten(
        saved[1], tmp_path / "b", on("Label", lambda p: p["properties"].append(theirs))
    )
    with pytest.raises(InputError, match="belong to another project"):
        Projects().restore(path, replace=True)
    assert snapshot(store, saved[0]) == saved[2]


@pytest.mark.parametrize("field", ["format", "store_format"])
def test_a_later_format_is_refused(saved, tmp_path, field):
    path = rewritten(saved[1], tmp_path / "b", lambda m: field in m and m.update({field: 99}))
    with pytest.raises(TextkinError, match="Upgrade textkin"):
        Projects().restore(path, replace=True)


def test_an_older_store_and_an_older_backup_are_migrated(saved, store, monkeypatch):
    name, path, _ = saved
    layout.check_format(store)
    try:
        migrated = []
        step = lambda store, project: migrated.append(project)  # noqa: E731
        monkeypatch.setattr(layout, "MIGRATIONS", [*layout.MIGRATIONS, step])
        for _ in range(2):
            layout.check_format(store)
        assert migrated.count(name) == 1
        Projects().restore(path, replace=True)
        assert migrated.count(name) == 2
    finally:
        monkeypatch.undo()
        store.write("MATCH (f:StoreFormat) SET f.version = $ours", ours=layout.format_version())


def test_a_full_disk_leaves_the_earlier_backup_and_no_other_file(saved, store, tmp_path):
    resource = pytest.importorskip("resource")
    name, path, before = saved
    (tmp_path / "b").write_bytes(b"earlier")
    with pytest.raises(InputError, match="--force"):
        Project(name).backup(tmp_path / "b")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (100, path.stat().st_size // 2, path.stat().st_size - 500):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(TextkinError, match="disk has room"):
                Project(name).backup(tmp_path / "b", force=True)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert [(f.name, f.read_bytes()) for f in tmp_path.iterdir()] == [("b", b"earlier")]
    assert snapshot(store, name) == before


def test_a_backup_is_private_from_its_first_byte(project, tmp_path, monkeypatch):
    out, modes, read_pages = tmp_path / "shared.textkin", [], transfer.read_pages

    def watched(*arguments):
        modes.extend(draft.stat().st_mode & 0o777 for draft in tmp_path.glob(".textkin-*"))
        return read_pages(*arguments)

    monkeypatch.setattr(transfer, "read_pages", watched)
    for _ in ("new", "over a file that all can read"):
        project.backup(out, force=True)
        modes.append(out.stat().st_mode & 0o777)
        out.chmod(0o644)
    assert modes == [0o600] * 4
