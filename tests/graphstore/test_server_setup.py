"""What the managed server is started with. No test here needs Neo4j itself."""

import subprocess

import pytest

from textkin_graphstore.server import class_archive, config
from textkin_graphstore.server.class_archive import ClassArchive
from textkin_graphstore.server.folder import ServerFolder


def test_a_users_setting_takes_the_place_of_ours(tmp_path):
    folder = ServerFolder(tmp_path)
    config.prepare(folder, "1g", ["db.transaction.timeout=1m", "db.other=1"], cut_log=False)
    lines = (tmp_path / "conf" / "neo4j.conf").read_text().splitlines()
    names = [line.partition("=")[0] for line in lines if line and not line.startswith("#")]
    assert len(names) == len(set(names))
    assert {"db.transaction.timeout=1m", "db.other=1", "server.http.enabled=false"} <= set(lines)


@pytest.mark.parametrize(("gigabytes", "size"), [(2, "512m"), (16, "2048m"), (512, "3072m")])
def test_the_page_cache_follows_the_machines_memory(monkeypatch, gigabytes, size):
    monkeypatch.setattr(config, "machine_memory", lambda: gigabytes << 30)
    assert config.page_cache_size("auto") == size
    assert config.page_cache_size("100m") == "100m"


@pytest.mark.parametrize(
    ("heap", "kilobytes"), [("240m", 81_920), ("1g", 262_144), ("8G", 262_144)]
)
def test_a_small_heap_is_not_all_young(tmp_path, heap, kilobytes):
    command = config.java_command(ServerFolder(tmp_path), tmp_path, heap, [])
    assert [one for one in command if "NewSize" in one] == [f"-XX:NewSize={kilobytes}k"]


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """This archive is for Java's own classes."""
    monkeypatch.setattr(class_archive, "FEWEST_CLASSES", 100)
    (tmp_path / "tmp").mkdir()
    return ClassArchive.of(tmp_path, tmp_path / "jars", ServerFolder(tmp_path))


def starts_sharing(archive):
    """Start Java, which must succeed, and say whether it used the archive."""
    command = [config.java_path(), *archive.java_options(), "-cp", archive.jars / "*", "-version"]
    ran = subprocess.run(command, capture_output=True, check=True, env=config.java_environment())
    return b"sharing" in ran.stderr


@pytest.mark.slow
def test_an_archive_is_made_from_one_start_for_the_next_and_ignored_once_damaged(archive):
    assert not starts_sharing(archive)
    with archive.listing.open("ab") as listing:
        listing.write(b"@lambda-proxy " + b"long" * 2000 + b"\n@lambda-pro")
    archive.make(wanted=lambda: True)
    assert starts_sharing(archive)
    whole = archive.path.read_bytes()
    middle = len(whole) // 3
    for damaged in (b"", whole[:middle], whole[:middle] + b"?" * 99 + whole[middle + 99 :]):
        archive.path.write_bytes(damaged)
        assert not starts_sharing(archive)


@pytest.mark.slow
def test_an_archive_that_is_given_up_leaves_nothing(archive):
    starts_sharing(archive)
    archive.make(wanted=lambda: False)
    assert {file.suffix for file in archive.path.parent.glob("classes-*")} <= {".lock"}


def test_a_new_copy_of_the_jars_gets_a_new_archive(archive, tmp_path):
    archive.jars.mkdir()
    (archive.jars / "new.jar").touch()
    assert ClassArchive.of(tmp_path, archive.jars, ServerFolder(tmp_path)).path != archive.path
