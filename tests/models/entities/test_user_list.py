import pytest

from textkin.client.entity_list import read_entity_list
from textkin_models.entities.entity import Entity
from textkin_schema.errors import InputError

EXPECTED = [
    Entity("list:café acme", "Café Acme", ("Acme", "the café"), "Sells tea, mostly", "list"),
    Entity("list:747", "747", (), "", "list"),
]
CSV = 'name,aliases,description\nCafé Acme,Acme|the café,"Sells tea, mostly"\n747,,\n'
SEMICOLONS = " Name;ALIASES;Description\nCafé Acme;Acme | the café|;Sells tea, mostly\n\n747;;\n"
TSV = 'description\tname\taliases\nSells tea, mostly\tCafé Acme\t["Acme", "the café"]\n\t747\t\n'
JSONL = (
    '{"Name": "Café Acme", "aliases": ["Acme", "the café"], "description": "Sells tea, mostly"}\n'
    '{"Name": 747, "aliases": null}\n'
)


@pytest.fixture
def read(tmp_path):
    def read(content, name="things.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_entity_list(tmp_path / name)

    return read


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("content", "name"), [(CSV, "a.csv"), (SEMICOLONS, "a.csv"), (TSV, "a.tsv"), (JSONL, "a.jsonl")]
)
def test_a_list_reads_the_same_however_it_was_saved(read, content, name, encoding, line_end):
    assert list(read(content.replace("\n", line_end).encode(encoding), name)) == EXPECTED


def test_names_alone_are_enough_and_a_repeated_row_is_harmless(read):
    assert [e.name for e in read("name\nAcme, Inc.\nGlobex\nGlobex\n")] == ["Acme, Inc.", "Globex"]


def test_a_name_beats_an_earlier_alias(read):
    gazetteer = read("name,aliases\nAcme,Globex|ACM\nGlobex,ACM\n")
    assert [e.name for e in gazetteer.link(["globex or acm"])[0]] == ["Globex", "Acme"]


def test_a_column_that_is_not_used_is_named(read, caplog):
    assert len(read("id,name,synonyms\n1,Acme,ACM\n")) == 1
    assert "not used: 'id', 'synonyms'" in caplog.text


def test_each_bad_line_is_named(read):
    rows = ["C,,", ",orphan,", "C++,,", "???,,", "Acme,['a'],", "x" * 201 + ",,", "a,b,c,d,e"]
    with pytest.raises(InputError) as raised:
        read("\n".join(["name,aliases,description", *rows]))
    for part in [
        "things.csv has 6 bad lines",
        "line 3: the name is blank",
        "line 4: 'C++' repeats the name on line 2",
        "line 5: '???' has no letter",
        "line 6: the aliases start with [",
        "longer than 200",
        "line 8: ",
    ]:
        assert part in str(raised.value)


def test_bad_json_lines_are_named_up_to_ten(read):
    lines = ['{"name": "Acme", "aliases": [["a"]]}', '{"description": "x"}', *["{oops"] * 11]
    with pytest.raises(InputError, match=r"(?s)13 bad lines.*line 1: an alias.*line 10.*3 more"):
        read("\n".join(lines), "things.jsonl")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("name,aliases\n", "lists no entities"),
        ("title,about\nAcme,A firm\n", "has no column 'name'. Its columns are: 'title', 'about'"),
        ("Acme\nGlobex\n", "has no column 'name'"),
    ],
)
def test_a_file_that_is_no_list_is_refused_without_advice_meant_for_texts(read, content, cause):
    with pytest.raises(InputError, match=cause) as raised:
        read(content)
    assert "An entity list has a column 'name'" in str(raised.value)
    assert " --" not in str(raised.value)
    assert "each text" not in str(raised.value)
