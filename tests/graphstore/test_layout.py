import pytest

from tests.corpus import QUICK, made_up, new_project
from textkin import TextkinError
from textkin_graphstore import blobs, layout, projects
from textkin_schema.keys import body_digest, label_key, uid


def test_a_newer_store_is_refused(store):
    layout.check_format(store)
    store.write("MATCH (f:StoreFormat) SET f.version = f.version + 1")
    try:
        with pytest.raises(TextkinError, match="Upgrade textkin"):
            layout.check_format(store)
    finally:
        store.write("MATCH (f:StoreFormat) SET f.version = f.version - 1")


def test_stored_keys_never_change():
    assert uid("project", "tickets") == 1628099716032419553
    assert body_digest("  cafe\u0301\n open ") == body_digest("café open") == -6222299435130916101
    assert label_key(" Straße ") == "strasse"


def test_a_blob_of_several_chunks_comes_back_whole(store):
    owner = projects.project_uid(new_project(made_up(3)).name)
    for data in (b"", bytes(range(256)) * 20_000):
        blobs.write_blob(store, owner, "test", data)
        assert blobs.read_blob(store, owner, "test") == data


def test_nodes_that_are_not_ours_are_never_touched_or_read(store):
    project = new_project(made_up(30))
    create = """
    UNWIND range(1, 2) AS copy
    CREATE (t:Text:Foreign {project: $name, id: 'n0', body: 'theirs', position: 1, uid: 1, key: 1})
    CREATE (t)-[:LABELED]->(l:Label:Foreign {project: $name, name: 'theirs'})
    CREATE (t)-[:PREDICTED {model: 1}]->(l)
    CREATE (:Model:Foreign {project: $name, number: 0})
           -[:TRAINED_ON]->(:Graph:Foreign {project: $name})
    CREATE (:Project:Foreign {name: 'theirs'}), (:Job:Foreign {state: 'running', owner: 'x'})
    """
    snapshot = """
    MATCH (n:Foreign)
    RETURN elementId(n) AS id, properties(n), labels(n), COUNT { (n)--() } ORDER BY id
    """
    store.write(create, name=project.name)
    try:
        before = store.read(snapshot)
        for size in (28, 26, 24, 22):
            project.ingest(made_up(size), sync=True)
            project.train(**QUICK)
        project.classify()
        assert store.read(snapshot) == before
        assert project.status().texts == 22
        assert "theirs" not in [*project.status().labels, *projects.project_names(store)]
    finally:
        store.write("MATCH (n:Foreign) DETACH DELETE n")
