import pytest

from textkin.files.table import open_table
from textkin_schema import limits
from textkin_schema.errors import InputError
from textkin_schema.rows import ReadOptions

PROSE = "my card was declined at the shop"


@pytest.mark.parametrize(
    ("content", "options", "chosen"),
    [
        (f"label,review\n1,{PROSE}", {}, ("review", "label", None)),
        (f"Text,Category,label,ID\n{PROSE},a,b,1", {}, ("Text", "label", "ID")),
        (f"subject,body,intent\nCard,{PROSE},a", {}, ("subject + body", "intent", None)),
        (f"review,words\n5,{PROSE}", {}, ("words", None, None)),
        (f",data,flag,user_id\n0,{PROSE},1,17", {}, ("data", None, None)),
        (f",data,flag\n0,{PROSE},1", {}, ("data", "flag", None)),
        (f"a,b,c\nx,{PROSE},y", {"text_column": 2, "label_column": "column 3"}, ("b", "c", None)),
        (
            f"When,What did you think of us?\n2024-01-02,{PROSE}",
            {},
            ("What did you think of us?", None, None),
        ),
        ("编号,评论内容\n1,我的银行卡被拒绝了", {}, ("评论内容", None, None)),
        (f"text,predicted_label\n{PROSE},a", {}, ("text", None, None)),
        (f"text,label\n{PROSE},a", {"no_labels": True}, ("text", None, None)),
        (
            "text,My Words,kind,n\na,b,c,d",
            {"text_column": "my words", "label_column": "KIND", "id_column": "n"},
            ("My Words", "kind", "n"),
        ),
    ],
)
def test_columns_are_chosen(content, options, chosen, save):
    with open_table(save(content), ReadOptions(**options)) as table:
        layout = table.layout
    assert (layout.text_column, layout.label_column, layout.id_column) == chosen


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (f"left,right\n{PROSE},{PROSE}", {}, "'left', 'right'.*--text-column"),
        ("id,label\n1,a", {}, "'id', 'label'.*--text-column"),
        ("text,category,intent\na,b,c", {}, "'category' or 'intent'.*--label-column"),
        ("text,Text\na,b", {}, "--text-column"),
        ("text,label\na,b", {"id_column": "key"}, "no column 'key'.*'text', 'label'.*--id-column"),
        ("text,predicted_label\na,b", {"label_column": "predicted_label"}, "never read back"),
        ("a,b\nc,d", {"text_column": "a", "label_column": "a"}, "two purposes"),
        ("text" + ",x" * limits.MAX_COLUMNS, {}, "more than 5,000 columns"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_doubt_is_an_error_with_a_remedy(content, options, message, read):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_ids_and_labels_alone(values):
    rows = values("id,label\n 007 , a \n8\n", need_text=False)
    assert rows == [("007", None, ("a",)), ("8", None, ())]


def test_extra_holds_only_the_persons_other_cells(read):
    content = "text,label,note,note,blank,predicted_label,Predicted Score\na,b,c,d,,e,0.5\n"
    assert read(content, no_labels=True)[0].extra == {"note": "c", "note (4)": "d"}


@pytest.mark.parametrize(
    ("separator", "labels"), [("|", ("a", "b;c")), (";", ("a | b", "c|a")), ("", ("a | b;c|a",))]
)
def test_label_separator(separator, labels, read):
    assert read("text,label\nx,a | b;c|a\n", label_separator=separator)[0].labels == labels


@pytest.mark.parametrize(
    "content",
    [
        "title,body,who\nCard ,it was declined,Ann\n,only a body,\n",
        '{"title": "Card ", "body": "it was declined", "who": "Ann"}\n{"body": "only a body"}',
    ],
)
def test_several_text_columns_are_joined(content, read):
    rows = read(content, text_column=["title", "body"])
    assert [(row.text, row.extra, row.fault) for row in rows] == [
        ("Card it was declined", {"who": "Ann"}, None),
        ("only a body", {}, None),
    ]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [(["3", "3,17"], ("3", "17")), (["4", "4,5"], ("4,5",)), (["500", "1,000"], ("1,000",))],
)
def test_commas_part_only_the_numbers_of_classes(cells, labels, read):
    assert read("text\tlabel\n" + "".join(f"x\t{cell}\n" for cell in cells))[1].labels == labels


@pytest.mark.parametrize(
    ("header", "first", "chosen"),
    [
        ("Subject,Body", PROSE, "Subject + Body"),
        ("Description,Summary", PROSE, "Summary + Description"),
        ("title,text", "Card declined", "title + text"),
        ("Ticket Subject,Ticket Description", PROSE, "Ticket Subject + Ticket Description"),
        ("review_title,review_body", "Very bad", "review_title + review_body"),
        ("short_description,description", PROSE, "short_description + description"),
        ("product_title,review_body", "Desk lamp", "review_body"),
        ("title,message", "Mr", "message"),
        ("text,subject", PROSE, "text"),
    ],
)
def test_a_subject_is_joined_to_its_body(header, first, chosen, save):
    with open_table(save(f"{header}\n{first},{PROSE}\n"), ReadOptions()) as table:
        assert table.layout.text_column == chosen


def test_a_row_needs_only_one_of_them(read):
    content = f"subject,body\nCard declined,\nApp crashes,\n,{PROSE}\nNo parcel,\n"
    assert [row.text for row in read(content)] == [
        "Card declined",
        "App crashes",
        PROSE,
        "No parcel",
    ]


def test_a_subject_that_is_a_category_is_not_joined(read):
    rows = "".join(f"{['maths', 'physics'][n % 2]},{PROSE} {n}\n" for n in range(30))
    assert read(f"subject,body\n{rows}")[0].text == f"{PROSE} 0"


def test_a_model_that_recorded_no_columns_joins_none(read):
    assert read(f"subject,body\nCard,{PROSE}\n", known_texts=[])[0].text == PROSE
