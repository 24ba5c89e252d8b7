from contextlib import contextmanager

import pytest

from textkin.files.output import write_labelled
from textkin.files.table import open_table
from textkin_schema.rows import Prediction, ReadOptions


@pytest.fixture
def save(tmp_path):
    def save(content, name="in.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def room():
    """Within `room(size)`, the system refuses to let a file grow past that size."""
    resource = pytest.importorskip("resource")

    @contextmanager
    def room(size):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return room


@pytest.fixture
def read(save):
    """The rows of a path, of Python values, or of a file with the given content."""

    def read(content, name="in.csv", need_text=True, **options):
        path = save(content, name) if isinstance(content, str | bytes) else content
        with open_table(path, ReadOptions(**options), need_text=need_text) as table:
            return list(table.rows())

    return read


@pytest.fixture
def answered(tmp_path):
    """Write a source back with the answer "bug" for each row."""

    def answered(source, name="out.csv", **options):
        with open_table(source, ReadOptions(**options)) as table:
            answers = [
                Prediction(id=row.id or row.text, text="", labels=["bug"], scores={"bug": 0.5})
                for row in table.rows()
            ]
            write_labelled(tmp_path / name, table, answers, force=True, ledger=tmp_path / "ledger")
        return tmp_path / name

    return answered


@pytest.fixture
def labels(save):
    """Each text's labels, as an ingest into a project with the `known` ones would take them."""

    def labels(content, name="in.csv", known=(), **options):
        path = save(content, name) if isinstance(content, str | bytes) else content
        with open_table(path, ReadOptions(**options)) as opened:
            table = opened.knowing(known)
            table.labelling.review()
            return [row.fault or "+".join(row.labels) for row in table.rows() if not row.repeats]

    return labels


@pytest.fixture
def values(read):
    """Each row as (id, text, labels), or as its line number if it is refused."""

    def values(*args, **options):
        rows = read(*args, **options)
        return [row.line if row.fault else (row.id, row.text, row.labels) for row in rows]

    return values
