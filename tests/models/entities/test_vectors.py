import gzip
import os
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st

from textkin_models.entities import vectors
from textkin_models.entities.entity import Entity
from textkin_models.entities.gazetteer import Gazetteer
from textkin_models.entities.vectors import NamedVectors, read_word2vec, train_vectors
from textkin_schema.errors import InputError

CITY = Entity("list:ny", "New York", ("Big Apple",), "a port of the east", "list")


def entity(name):
    return Entity(f"list:{name}", name, (), "", "list")


@pytest.mark.parametrize(
    ("keys", "used"),
    [
        (["new_york", "list:ny"], ["list:ny"]),
        (["New_York", "ENTITY/New_York"], ["ENTITY/New_York"]),
        (["big_apple", "new_york"], ["new_york"]),
        (["new", "york", "Big_Apple"], ["Big_Apple"]),
        (["new", "York", "port"], ["new", "York"]),
        (["new", "port", "west"], ["new", "port"]),
        (["port", "east", "the"], ["port", "east"]),
        (["the", "west"], []),
    ],
)
def test_an_entity_takes_the_surest_vector_there_is(keys, used):
    [vector] = NamedVectors(keys, 3 * np.eye(len(keys), dtype=np.float32)).of([CITY])
    assert vector == pytest.approx([len(used) ** -0.5 if key in used else 0 for key in keys])


@pytest.mark.parametrize("keys", [[], ["北京", "a\nb"]])
def test_vectors_survive_storage(keys):
    named = NamedVectors(keys, np.arange(3 * len(keys), dtype=np.float32).reshape(-1, 3))
    back = NamedVectors.from_arrays(
        safetensors.numpy.load(safetensors.numpy.save(named.to_arrays()))
    )
    assert back.keys == keys
    assert np.array_equal(back.matrix, named.matrix)


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize(("binary", "header"), [(True, True), (False, True), (False, False)])
def test_files_that_gensim_writes_are_read(tmp_path, binary, header, suffix):
    keys = ["café", "1984", *(f"w{number}" for number in range(1_000))]
    written = KeyedVectors(7)
    written.add_vectors(keys, np.random.default_rng(0).normal(size=(len(keys), 7)))
    path = tmp_path / f"vectors{suffix}"
    written.save_word2vec_format(str(path), binary=binary, write_header=header)
    read = read_word2vec(path, None)
    assert read.keys == keys
    assert np.array_equal(read.matrix, written.vectors)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("vectors") / "vectors"


@given(st.lists(st.tuples(*[st.floats(-9, 9, width=32)] * 4), min_size=1, max_size=3))
def test_binary_records_may_end_in_newlines_as_the_original_tool_writes_them(path, rows):
    # Without the zeros, a few floats could happen to be printable, and so pass for text.
    matrix = np.array([*rows, (0, 0, 0, 0)], "<f4")
    records = b"".join(b"w%d %b\n" % (at, row.tobytes()) for at, row in enumerate(matrix))
    path.write_bytes(b"%d 4\n%b" % (len(matrix), records))
    assert np.array_equal(read_word2vec(path, None).matrix, matrix)


def test_a_byte_order_mark_line_ends_and_repeated_keys_do_no_harm(path):
    path.write_bytes("\ufeffa 1 2 \r\n.\xa0. 3 4\r\na 9 9\r\nb 5 6e0".encode())
    read = read_word2vec(path, None)
    assert (read.keys, read.matrix.tolist()) == (["a", ".\xa0.", "b"], [[1, 2], [3, 4], [5, 6]])


@pytest.mark.parametrize("header", [b"", b"3 2\n"])
@pytest.mark.parametrize("text", [b"\na 1 2\r\n \r\nb 3 4\nc 5 6\n\n", b"a 1 2\nb\t3\t4\nc\t5 6"])
def test_blank_lines_and_tabs_are_read(path, monkeypatch, header, text):
    path.write_bytes(header + text)
    read = read_word2vec(path, None)
    assert (read.keys, read.matrix.tolist()) == (["a", "b", "c"], [[1, 2], [3, 4], [5, 6]])
    monkeypatch.setattr(vectors, "MAX_KEYS", 2)
    assert read_word2vec(path, None).keys == ["a", "b"]


@pytest.mark.parametrize(("name", "pack"), [("vectors.txt", gzip.compress), ("vectors.gz", bytes)])
@pytest.mark.parametrize("content", [b"a 1 2\n", b"1 2\na " + np.array([1, 2], "<f4").tobytes()])
def test_the_content_says_whether_a_file_is_gzipped(tmp_path, name, pack, content):
    (tmp_path / name).write_bytes(pack(content))
    read = read_word2vec(tmp_path / name, None)
    assert (read.keys, read.matrix.tolist()) == (["a"], [[1, 2]])


def test_only_useful_keys_or_the_first_are_kept(path, monkeypatch):
    keys = ["the", "ENTITY/Paris", "ENTITY/New_York", "York", "port", "west"]
    path.write_text("".join(f"{key} 1 2\n" for key in keys))
    monkeypatch.setattr(vectors, "MAX_KEYS", 2)
    assert read_word2vec(path, Gazetteer([CITY])).keys == ["ENTITY/New_York", "York", "port"]
    assert read_word2vec(path, Gazetteer()).of([CITY]).tolist() == [[0, 0]]
    assert read_word2vec(path, None).keys == keys[:2]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"name,text\n", "vector 1 is not a key and some finite numbers"),
        (b"just some prose\n", "could not convert.*'some'"),
        (b"2 2\na 1 2\nb 1\n", "vector 2 is not a key and 2 finite numbers"),
        (b"a 1 2\nb 1 2 3\n", "vector 2 is not a key and 2 finite numbers"),
        (b"a 1 2\nb 1 0,5\n", "could not convert.*'0,5'"),
        (b"a 1 2\nb nan 1e99\n", "vector 2 is not a key and 2 finite numbers"),
        (b"3 2\na 1 2\n", "unexpected end of input"),
        (b"2 2\na " + bytes(8) + b"b " + bytes(5), "unexpected end of input"),
        (gzip.compress(b"a 1 2\n" * 50, mtime=0)[:-9], "Compressed file ended"),
        (pickle.dumps({"a": [1, 2]}), "a pickle, which textkin never loads"),
    ],
)
def test_a_damaged_file_is_refused(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_word2vec(path, None)


def test_a_cut_gzip_file_is_refused(tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(b"a 1 2\n" * 50)[:-9])
    with pytest.raises(InputError, match=r"Cannot read .*Compressed file ended"):
        read_word2vec(tmp_path / "cut.gz", None)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent"):
        read_word2vec(tmp_path / "absent", None)


def test_trained_vectors_relate_the_entities_of_one_subject_only():
    rng = random.Random(0)
    subjects = [[entity(f"s{subject}e{n}") for n in range(10)] for subject in range(8)]
    texts = [[e.id for e in rng.sample(rng.choice(subjects), 5)] for _ in range(1_500)]
    entities = [each for subject in subjects for each in subject]
    trained = train_vectors(texts, 32, entities)
    related = trained.of(entities) @ trained.of(entities).T > 0.5
    assert np.array_equal(related, np.kron(np.eye(8), np.ones((10, 10))))
    newcomer = Entity("list:new", "Unheard", (), "like s3e1 and s3e2", "list")
    assert (trained.of([newcomer]) @ trained.of(subjects[3]).T > 0.5).all()


@pytest.mark.parametrize("texts", [[], [[]], [["a"]], [["a", "a"]], [["list:ny", "b"]] * 2])
def test_tiny_corpora_train(texts):
    [vector] = train_vectors(texts, width=5).of([CITY])
    assert vector.shape == (5,)
    assert np.linalg.norm(vector) == pytest.approx(1 if len(texts) == 2 else 0)


def test_training_repeats_in_another_process_and_order():
    texts = [[f"w{n % 7}", f"v{n % 11}", f"u{n % 13}"] for n in range(200)]
    script = (
        "from textkin_models.entities.vectors import train_vectors;"
        f"trained = train_vectors({texts[::-1]}, 8); print(trained.keys, trained.matrix.tolist())"
    )
    environment = os.environ | {"PYTHONHASHSEED": "123"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    trained = train_vectors(texts, 8)
    assert printed.strip() == f"{trained.keys} {trained.matrix.tolist()}"
