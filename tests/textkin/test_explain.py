import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.corpus import FILLERS, QUICK, SUBJECTS, made_up, new_project
from tests.rounding import about
from textkin import InputError
from textkin_graphstore.explore.examples import examples
from textkin_models.text.tokens import STOP_WORDS
from textkin_schema.options.abstain import UNREAD_LANGUAGE

HOSTILE = "my pear'}) DETACH DELETE text // \" ` \\u0027 $x"


@pytest.fixture(scope="module")
def walk():
    project = new_project(made_up(150, labelled=150))
    project.train(method="pathwalk", evaluate=False, options={"epochs": 3, "neighbours": 4})
    return project


def returned(project, explanation, column):
    result = project.cypher(explanation.cypher)
    return [row[result.columns.index(column)]["properties"] for row in result.rows]


def test_the_word_that_gives_a_text_away_comes_first(plain):
    found = plain.explain("the old hammer")
    assert (found.label, found.deciding_words) == ("tools", ["hammer"])
    assert found.summary.startswith("This is tools (") and '"hammer"' in found.summary
    assert found.prediction.scores == about(plain.classify(["the old hammer"])[0].scores)
    words = [piece for piece in found.evidence if piece.kind == "word"]
    assert words[0].name == "hammer" and words[0].effect > 0
    assert sum(found.type_attention.values()) == pytest.approx(1)
    assert sum(piece.attention for piece in words) == pytest.approx(found.type_attention["Word"])
    assert found.nearest_labelled[0].labels == ["tools"]
    assert "hammer" in found.nearest_labelled[0].text


def test_a_word_that_the_summary_names_is_listed_however_slight(plain):
    found = plain.explain(" ".join([*SUBJECTS["tools"], *SUBJECTS["fruit"], "zzz"]))
    assert "zzz" not in {one.word for one in found.strongest_words()}
    found.deciding_words.append("zzz")
    assert {one.word for one in found.strongest_words()} > set(found.deciding_words)


def test_another_label_can_be_explained(plain):
    effects = {
        label: {e.name: e.effect for e in plain.explain("pear and owl", label=label).evidence}
        for label in ("FRUIT", "birds")
    }
    assert effects["FRUIT"]["pear"] > 0 > effects["FRUIT"]["owl"]
    assert effects["birds"]["owl"] > 0 > effects["birds"]["pear"]


@settings(max_examples=4)
@given(st.lists(st.sampled_from([*FILLERS, *SUBJECTS["fruit"], "owl", "zzz", "😀"]), min_size=1))
def test_effects_on_all_labels_add_up_and_explaining_changes_no_answer(plain, words):
    text = " ".join(words)
    before, totals = plain.classify([text]), {}
    for label in SUBJECTS:
        for one in plain.explain(text, label=label).words:
            totals[one.word] = totals.get(one.word, 0) + one.effect
    assert totals.keys() == set(words)
    for word, total in totals.items():
        # A text that is left with no word loses all its scores.
        (left,) = plain.classify([" ".join(other for other in words if other != word) or "?"])
        lost = sum(before[0].scores.values()) - sum(left.scores.values())
        assert total == pytest.approx(lost, abs=1e-4)
    assert plain.classify([text])[0].scores == pytest.approx(before[0].scores, abs=1e-5)


def test_a_stored_text_is_explained_by_id_as_by_body(tickets):
    stored = tickets.texts.list(unlabelled=True, limit=1)[0]
    by_id, by_body = tickets.explain(id=stored.id), tickets.explain(stored.text)
    assert by_id.prediction.id == stored.id and by_id.evidence == about(by_body.evidence)
    assert by_id.words == about(by_body.words)
    assert {piece.kind for piece in by_id.evidence} == {"text", "word"}
    attended = {kind for kind, share in by_id.type_attention.items() if share}
    assert attended == {"Text", "Word", "itself"}
    similar = [piece for piece in by_id.evidence if piece.kind == "text"]
    assert len(similar) == 15
    for piece in similar:
        kin = tickets.texts.get(piece.id)
        assert (piece.name, piece.labels) == (kin.text, kin.labels)
    assert {node["id"] for node in returned(tickets, by_id, "text")} == {stored.id}
    nodes = [str(node["uid"]) for node in returned(tickets, by_id, "evidence")]
    assert nodes == [piece.node for piece in by_id.evidence]


@pytest.mark.parametrize("name", ["tickets", "fast", "walk"])
def test_a_words_effect_is_what_a_user_sees_who_leaves_it_out(request, name):
    project = request.getfixturevalue(name)
    stored = project.texts.list(unlabelled=name != "walk", limit=1)[0].text
    # With similar texts, an edit that is typed has the stored text as its nearest.
    for text in [stored] * (name != "tickets") + ["I was charged twice for my old hammer"]:
        found = project.explain(text)
        edited = [re.sub(rf"(?i)\b{one.word}\b", "", text) for one in found.words]
        answers = [project.classify([one])[0] for one in edited]
        lost = [found.prediction.scores[found.label] - a.scores[found.label] for a in answers]
        assert {one.word for one in found.words} == set(re.findall(r"\w+", text.lower()))
        assert [one.effect for one in found.words] == pytest.approx(lost, abs=0.01)
        effects = {one.word: one.effect for one in found.words}
        pieces = [e for e in found.evidence if e.kind == "word" and e.name.isalnum()]
        assert pieces and all(e.effect == pytest.approx(effects[e.name]) for e in pieces)
        assert found.alike and all(one.labels == [found.label] for one in found.alike)
        assert text not in [one.text for one in found.alike]


def test_a_similar_text_of_the_same_class_never_speaks_against_it(tickets):
    kin = []
    for stored in tickets.texts.list(label="billing", limit=4):
        found = tickets.explain(f"{stored.text} Thanks", label="billing")
        assert found.alike[0].id == stored.id
        kin += [piece for piece in found.evidence if piece.kind == "text"]
    assert min(piece.effect for piece in kin if piece.labels == ["billing"]) >= 0
    assert min(piece.effect for piece in kin) < 0


def test_topics_and_telling_words_have_no_fillers(tickets):
    queries = {one.title: one.query for one in examples("hgat")}
    for title, column in (("The largest topics", 0), ("The telling words of each label", 1)):
        words = {word for row in tickets.cypher(queries[title]).rows for word in row[column]}
        assert len(words) > 30 and not words & {*STOP_WORDS, "please"}


def test_only_a_text_in_another_language_is_flagged_as_unread(tickets, plain):
    foreign = ["Wo ist mein Paket?", "Me han cobrado dos veces", "Где мой заказ?", "订单还没有到"]
    english = ["refund", "wheres my parcle", "Café Olé voucher for Jürgen", "SKU XJ-42 👍", "7"]
    flagged = [a.text for a in tickets.classify(foreign + english) if UNREAD_LANGUAGE in a.flags]
    assert flagged == foreign
    assert UNREAD_LANGUAGE not in plain.classify(foreign)[0].flags


def test_a_notebook_shows_the_reason_with_texts_as_text():
    project = new_project([*made_up(), {"id": "x", "text": "<b>saw</b> rasp", "label": "tools"}])
    project.train(**QUICK)
    page = project.explain("my saw")._repr_html_()
    assert page.index("This is tools") < page.index("<td>saw") < page.index("&lt;b&gt;saw")


def test_the_query_holds_nothing_that_a_user_wrote(plain):
    found = plain.explain(HOSTILE)
    assert "pear" not in found.cypher and "DELETE" not in found.cypher
    names = [node["name"] for node in returned(plain, found, "evidence")]
    assert names == [piece.name for piece in found.evidence] and "pear" in names


def test_an_effect_is_what_the_score_loses_without_the_edge(tmp_path):
    """A linked value is the one edge that can be taken away while all else stays the same."""
    records = [record | {"shelf": record["truth"].upper()} for record in made_up()]
    (tmp_path / "e.csv").write_text("name,description\npear,a fruit\nkiwi,a green fruit\n")
    project = new_project(records)
    project.train(**QUICK, link="shelf", entities=tmp_path / "e.csv")
    found = project.explain("my old kiwi and owl", columns={"shelf": "birds"})
    pieces = {piece.kind: piece for piece in found.evidence}
    without = project.classify(["my old kiwi and owl"])[0].scores[found.label]
    assert pieces["attribute"].name == "shelf: BIRDS"
    assert pieces["attribute"].effect == pytest.approx(
        found.prediction.scores[found.label] - without, abs=1e-5
    )
    assert (pieces["entity"].name, pieces["entity"].node) == ("kiwi", None)
    assert "attribute" in {piece.kind for piece in project.explain(id="n40").evidence}


def test_the_papers_model_is_explained_and_a_deleted_text_is_not_shown():
    project = new_project(made_up())
    options = {"entities": "none", "steps": 20, "hidden": 16, "topics": 3}
    project.train(**QUICK | {"options": options}, method="hgat-paper")
    found = project.explain("pear plum lemon")
    assert {piece.kind for piece in found.evidence} == {"topic"}
    assert found.type_attention.keys() == {"Text", "Topic"}
    gone = found.nearest_labelled[0].id
    project.texts.delete(gone)
    assert gone not in [one.id for one in project.explain("pear plum lemon").nearest_labelled]


def test_pathwalk_shows_its_words_and_detours(walk):
    found = walk.explain("the old hammer and my zzz", label="tools")
    assert found.tokens == ["the", "old", "hammer", "and", "my", "zzz"]
    assert (found.evidence[0].name, found.evidence[0].position) == ("hammer", 2)
    drawn = {
        (word, pattern.position, pattern.simplex)
        for pattern in walk.neighbors(found.prediction.text).patterns
        for word in pattern.sampled
    }
    detours = {(e.name, e.position, e.simplex) for e in found.evidence if e.kind == "neighbor"}
    assert detours and detours <= drawn
    assert {name for name, *_ in detours} <= {n["word"] for n in returned(walk, found, "word")}
    assert walk.explain("zzz").tokens == ["zzz"]
    edges = walk.subgraph("n3").to_data_frame()
    assert set(edges["type"]) == {"NEXT", "EVIDENCE"}


def test_bad_requests_get_plain_answers(plain):
    empty = plain.explain(" ?! ")
    assert (empty.label, empty.evidence) == (None, [])
    assert empty.prediction.abstained == "no letters, digits or emoji"
    assert plain.explain("zzqx vrrp").evidence == []
    for asked, fault in [
        ({"id": "nope"}, "no text with the id 'nope'"),
        ({}, "either a text"),
        ({"text": "pear", "id": "n1"}, "either a text"),
        ({"text": "pear", "label": "cars"}, "The model has: birds, fruit, tools"),
        ({"text": "a" * 100_001}, "at most 100,000"),
        ({"text": ["pear"]}, "must be a string"),
    ]:
        with pytest.raises(InputError, match=fault):
            plain.explain(**asked)


def test_explanations_follow_copies_renames_and_later_texts():
    copies = [{"id": f"c{n}", "text": "mango lemon melon", "label": ""} for n in range(8)]
    copies[5]["label"] = "fruit"
    project = new_project(made_up() + copies)
    project.train(**QUICK)
    project.labels.rename("birds", "fowl")
    found = project.explain("a mango lemon melon", label="Fowl")
    assert (found.label, found.nearest_labelled[0].id) == ("birds", "c5")
    project.ingest([{"id": "late", "text": "owl and wren"}])
    assert {"owl", "wren"} <= set(project.subgraph("late").to_data_frame().target)
