import csv
import gzip
import io
import json

import pandas
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from textkin.files.output import write_labelled, write_texts
from textkin.files.table import open_table
from textkin_schema.errors import InputError
from textkin_schema.rows import Prediction, ReadOptions, StoredText

# Each example overwrites the same few files, so sharing a folder is harmless.
seeded = settings(
    max_examples=30,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

AWKWARD = "ab1 ,;|\t\"'\\\r\n=-@[]\x00\x85é中😀"
cells = st.text(AWKWARD, max_size=12) | st.text(st.characters(codec="utf-8"), max_size=12)
words = cells.map(str.strip).filter(bool)
endings = st.sampled_from(["csv", "tsv", "jsonl", "csv.gz", "xlsx", "parquet"])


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
            labels=st.lists(
                words | st.sampled_from(["a", "b", "a, b", "a#b", "NA"]), max_size=3, unique=True
            ),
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
    labels = {label for text in texts for label in text.labels}
    write_texts(out, texts, columns, labels, force=True, ledger=tmp_path / "ledger")
    assert [(row.id, row.text, list(row.labels), row.extra, row.fault) for row in read(out)] == [
        (text.id, text.text, text.labels, text.extra, None) for text in texts
    ]


WRITERS = {
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "records.json": lambda frame, path: frame.to_json(path, orient="records", indent=1),
    "columns.json": lambda frame, path: frame.to_json(path),
    "index.json": lambda frame, path: frame.to_json(path, orient="index"),
    "split.json": lambda frame, path: frame.to_json(path, orient="split"),
    "table.json": lambda frame, path: frame.to_json(path, orient="table", index=False),
    "lists.json": lambda frame, path: path.write_text(json.dumps(frame.to_dict("list"))),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path, engine="openpyxl"),
}
# openpyxl refuses to write control characters.
printable = st.text("ab1 ,;|\t\"'\\\n=-@[]#é中😀", max_size=12)


@settings(seeded, max_examples=40)
@given(
    rows=st.lists(
        st.tuples(printable, st.sampled_from([None, "None", "1"]), st.none() | st.integers(0, 9)),
        min_size=1,
        max_size=5,
    ),
    way=st.sampled_from(sorted(WRITERS)),
    packed=st.booleans(),
)
def test_a_frame_reads_the_same_however_it_was_saved(rows, way, packed, read, tmp_path):
    frame = pandas.DataFrame(rows, columns=["text", "label", "author"]).astype({"author": "Int64"})
    frame.insert(0, "id", [f"0{n}" for n in range(len(rows))])
    WRITERS[way](frame, path := tmp_path / f"in.{way}")
    if packed:
        path.write_bytes(gzip.compress(path.read_bytes()))
    expected = [
        (f"0{n}", text, label or "", "" if author is None else str(author), None)
        for n, (text, label, author) in enumerate(rows)
    ]
    for source in (path, frame):
        assert [
            (row.id, row.text, "".join(row.labels), row.extra.get("author", ""), row.fault)
            for row in read(source)
        ] == expected


LAYOUTS = [
    "{id}\t{label}\t{text}",
    "{label}\t{text}",
    "{text}\t{label}",
    "{text}######{label}",
    "{label} {text}",
    "{text} {label}",
    "__label__{label} {text}",
    "{text}\t__label__{label}",
    '"{label}","{text}"',
]
sentences = st.lists(
    st.sampled_from(["my", "card,", "was", "déclined;", "twice", "at", "5", "shops", "#1", "why?"]),
    min_size=2,
    max_size=8,
).map(lambda words: " ".join(words))


@settings(seeded, max_examples=40)
@given(
    texts=st.lists(sentences, min_size=6, max_size=12),
    classes=st.sampled_from([("0", "1"), ("sport", "sci_tech"), ("NUM:date", "LOC:city")]),
    layout=st.sampled_from(LAYOUTS),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_labelled_lines_read_the_same_in_any_layout(
    texts, classes, layout, line_end, encoding, read
):
    rows = [(f"w{n} {text} z{n}", classes[n % 2]) for n, text in enumerate(texts)]
    lines = [layout.format(id=n, text=text, label=label) for n, (text, label) in enumerate(rows)]
    found = read(line_end.join(lines).encode(encoding), "in.txt")
    assert [(row.text, *row.labels) for row in found] == rows


PIECES = [
    *(b"id,text,label\n", b"text\tlabel\n", b"text\n", b"sep=", b'{"text":', b'"\\ud800"', b"}\n"),
    *(b"\xff\xfe", b"\xef\xbb\xbf", b"\x1f\x8b", b"some words here", b"predicted_score"),
    *(b"__label__", b"######", b'{"train":', b'[{"text":"a"}', b"]", b"PAR1", b"PK\x03\x04"),
    *(bytes([byte]) for byte in b'",;\t\r\n\x00[1 '),
]


@settings(seeded, max_examples=80)
@given(
    pieces=st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), max_size=30),
    start=st.sampled_from([b"", *PIECES[:5]]),
    name=st.sampled_from(["in.csv", "in.tsv", "in.jsonl", "in.json", "in.txt"]),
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
