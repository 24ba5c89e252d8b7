import csv
import io

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from textkin.readers.output import write_labelled, write_texts
from textkin.readers.table import open_table
from textkin.schema.errors import InputError
from textkin.schema.rows import Prediction, ReadOptions, StoredText

# Each example overwrites the same few files, so sharing a folder is harmless.
seeded = settings(
    max_examples=100,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

AWKWARD = "ab1 ,;|\t\"'\\\r\n=-@[]\x00\x85é中😀"
cells = st.text(AWKWARD, max_size=12) | st.text(st.characters(codec="utf-8"), max_size=12)
words = cells.map(str.strip).filter(bool)
endings = st.sampled_from(["csv", "tsv", "jsonl", "csv.gz"])


@seeded
@given(
    rows=st.lists(st.tuples(cells, st.sampled_from(["", "bug", "a b"]), cells), max_size=6),
    order=st.permutations(range(4)),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le"]),
    title=st.sampled_from(["", "Tickets of March\r\n\r\n"]),
    ending=endings,
)
def test_a_table_reads_the_same_in_any_dialect_and_after_labelling(
    rows, order, delimiter, quoting, encoding, title, ending, save, read, tmp_path
):
    table = [("id", "text", "label", "note"), *((f"0{n}", *row) for n, row in enumerate(rows))]
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter, quoting=quoting).writerows(
        [row[at] for at in order] for row in table
    )
    source, out = save((title + content.getvalue()).encode(encoding)), tmp_path / f"out.{ending}"
    answers = [Prediction(id=row[0], text="", labels=["x"], scores={"x": 1}) for row in table[1:]]
    with open_table(source, ReadOptions()) as opened:
        write_labelled(out, opened, answers, force=True, ledger=tmp_path / "ledger")

    for path in (source, out) if rows else (source,):
        assert [
            (row.id, row.text, "".join(row.labels), row.extra.get("note", ""), row.fault)
            for row in read(path)
        ] == [(*row, None) for row in table[1:]]


@seeded
@given(
    texts=st.lists(
        st.builds(
            StoredText,
            id=words,
            text=cells,
            labels=st.lists(words, max_size=3, unique=True),
            extra=st.dictionaries(st.sampled_from(["who", "Text", "label", "scores", "=a"]), words),
        ),
        min_size=1,
        max_size=5,
    ),
    ending=endings,
)
def test_an_export_reads_back_identically(texts, ending, read, tmp_path):
    out = tmp_path / f"out.{ending}"
    columns = sorted({name for text in texts for name in text.extra})
    write_texts(out, texts, columns, force=True, ledger=tmp_path / "ledger")
    assert [(row.id, row.text, list(row.labels), row.extra, row.fault) for row in read(out)] == [
        (text.id, text.text, text.labels, text.extra, None) for text in texts
    ]


PIECES = [
    *(b"id,text,label\n", b"text\tlabel\n", b"text\n", b"sep=", b'{"text":', b'"\\ud800"', b"}\n"),
    *(b"\xff\xfe", b"\xef\xbb\xbf", b"\x1f\x8b", b"some words here", b"predicted_score"),
    *(bytes([byte]) for byte in b'",;\t\r\n\x00[1 '),
]


@seeded
@given(
    pieces=st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), max_size=30),
    start=st.sampled_from([b"", *PIECES[:5]]),
    name=st.sampled_from(["in.csv", "in.tsv", "in.jsonl"]),
    ending=endings,
)
def test_any_bytes_give_rows_or_an_input_error(pieces, start, name, ending, save, tmp_path):
    try:
        with open_table(save(start + b"".join(pieces), name), ReadOptions()) as table:
            rows = list(table.rows())
            answers = [Prediction(id="1", text="", labels=[], scores={})] * len(rows)
            write_labelled(tmp_path / f"o.{ending}", table, answers, force=True, ledger=tmp_path)
    except InputError:
        return
    lines = [row.line for row in rows]
    assert lines == sorted(set(lines))
    for row in rows:
        "".join([row.text, row.id or "", *row.labels, *row.extra, *row.extra.values()]).encode()
