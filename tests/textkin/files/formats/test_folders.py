import gzip

import pytest

from textkin_schema.errors import InputError


@pytest.fixture
def folder(save, tmp_path):
    def folder(files):
        for name, content in files.items():
            save(content, f"data/{name}")
        return tmp_path / "data"

    return folder


def found(rows):
    return [(row.text, row.labels) if not row.fault else row.fault for row in rows]


def test_a_folder_for_each_class(folder, read):
    root = folder(
        {
            ".DS_Store": b"\x00\x01",
            "README": "about",
            "bug/.DS_Store": b"\x00\x01",
            "bug/1.txt": "it, crashed\r\ntwice\r\n",
            "bug/2.txt.gz": gzip.compress(b"packed"),
            "food/1.txt": "café".encode("cp1252"),
            "food/empty": "",
            "unsup/3": "no label",
        }
    )
    (root / "bug/loop").symlink_to(root)
    assert found(read(root)) == [
        ("it, crashed\ntwice", ("bug",)),
        ("café", ("food",)),
        ("packed", ("bug",)),
        "food/empty is empty",
        ("no label", ()),
    ]
    assert read(root)[1].extra == {"file": "food/1.txt"}


def test_copies_in_several_classes_are_one_text(folder, read):
    names = ["all/training/C01/7", "all/training/C02/7", "all/test/C01/7"]
    rows = read(folder(dict.fromkeys(names, "both")))
    assert [(row.labels, row.extra["split"]) for row in rows] == [
        (("C01",), "test"),
        (("C01", "C02"), "training"),
    ]


def test_a_last_line_that_gives_the_label_away_is_left_out(folder, read, caplog):
    rows = read(folder({"sport/1": "a match\nsport\n", "us/2": "a vote\nus"}))
    assert found(rows) == [("a match", ("sport",)), ("a vote", ("us",))]
    assert "names their class" in caplog.text


def test_a_file_for_each_class(folder, read):
    root = folder({"r.neg": b"dull\x85 slow\n", "r.pos": "good\n\nfine\n"})
    assert found(read(root)) == [("dull… slow", ("neg",)), ("good", ("pos",)), ("fine", ("pos",))]


def test_long_files_may_be_classes_or_texts(folder, read):
    root = folder({"bug.txt": "crash\n" * 30, "food.txt": "tea\n" * 30})
    with pytest.raises(InputError, match="--format lines"):
        read(root)
    assert found(read(root, format="lines"))[29:31] == [("crash", ("bug",)), ("tea", ("food",))]


def test_a_bad_file_is_refused_alone(folder, read):
    rows = found(read(folder({"a/1.png": b"\x89PNG", "a/2": "x\n" * 60_000, "a/3": "fine"})))
    assert rows[0].endswith("1.png is not a text file.")
    assert rows[1:] == ["a/2 is longer than 100,000 characters", ("fine", ("a",))]


def test_a_folder_of_tables_is_not_a_folder_of_texts(folder, read):
    with pytest.raises(InputError, match=r"tables in it, such as a.csv"):
        read(folder({"a.csv": "text\nhi\n"}))
