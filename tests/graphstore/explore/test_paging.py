"""The pages' queries: what they find, and that their work does not grow with the texts."""

import random
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.corpus import SUBJECTS, made_up, new_project, stored
from textkin import InputError
from textkin_graphstore import layout
from textkin_graphstore.connection import Store
from textkin_graphstore.explore import paging
from textkin_graphstore.model import overview
from textkin_graphstore.model.trained import write_predictions
from textkin_schema.records.overview import TextFilter

NAMES = list(SUBJECTS)
FILTERS = {
    "search": ["the", "PEAR", "pl", "the ham"],
    "label": NAMES,
    "labelled": [True, False],
    "predicted": NAMES,
    "min_score": [0, 0.5],
    "max_score": [0.5, 0.95],
    "disagrees": [True],
}


def answered(store, count):
    """A project with made-up predictions, some of them of two labels and many of equal score."""
    chance, records, answers = random.Random(0), made_up(count, labelled=30), []
    for record in records[:8]:
        record["label"] = "fruit|tools"
    for record in records[:-5]:
        labels = chance.sample(NAMES, chance.choice([1, 1, 1, 2]))
        scores = {name: chance.choice([0.2, 0.5, 0.5, 0.9, chance.random()]) for name in labels}
        answers.append((record["id"], record["text"], scores))
    project = new_project(records)
    write_predictions(store, project.name, 1, answers)
    return project, {text_id: scores for text_id, _, scores in answers}


@pytest.fixture(scope="module")
def small(store):
    project, scores = answered(store, 60)
    return project.name, stored(project), scores


def passes(asked, body, labels, scores):
    words, weakest = body.split(), min(scores.values(), default=None)
    low, high = asked.min_score, asked.max_score
    return (
        all(any(w.startswith(part) for w in words) for part in (asked.search or "").lower().split())
        and asked.label in (None, *labels)
        and asked.labelled in (None, bool(labels))
        and asked.predicted in (None, *scores)
        and (low is None or (weakest is not None and weakest >= low))
        and (high is None or (weakest is not None and weakest <= high))
        and (not asked.disagrees or bool(labels and scores and set(labels) != set(scores)))
    )


def test_the_first_search_indexes_the_texts_that_were_stored_before_it(store):
    """This test comes early, since Neo4j forgets all its plans when an index comes or goes."""
    with closing(Store(store.settings)) as fresh:
        layout.check_format(fresh)
        fresh.write("DROP INDEX textkin_body IF EXISTS")
        project = new_project({"id": ["a", "b"], "text": ["an early text", "another"]})
        assert layout.missing_indexes(fresh) == {}
        found = paging.find_page(fresh, project.name, None, TextFilter(search="early"))
    assert [text.id for text in found.texts] == ["a"]


@settings(max_examples=25)
@given(
    st.lists(
        st.sampled_from([(name, one) for name in FILTERS for one in FILTERS[name]]), max_size=3
    ),
    st.integers(4, 25),
    st.sampled_from([0, 2000]),
)
def test_pages_hold_each_text_that_passes_once(store, small, chosen, limit, rare_up_to):
    filters = dict(chosen, limit=limit)
    project, texts, scores = small
    asked, found, after = TextFilter(**filters), [], None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paging, "RARE_UP_TO", rare_up_to)
        while not found or after:
            page = paging.find_page(store, project, 1, TextFilter(**filters, after=after))
            found, after = [*found, page.texts], page.next
    listed = [text for page in found for text in page]
    expected = [id for id in texts if passes(asked, *texts[id], scores.get(id, {}))]
    assert sorted(text.id for text in listed) == sorted(expected)
    assert paging.count_passing(store, project, 1, asked) == len(expected)
    assert all(text.predicted == scores.get(text.id, {}) for text in listed)
    if filters.keys() <= {"limit", "min_score", "max_score", "predicted"} and len(filters) > 1:
        weakest = [min(text.predicted.values()) for text in listed]
        assert weakest == sorted(weakest)


def test_a_search_is_words_and_never_syntax(store):
    bodies = ['say "hi" OR \\bye', "我的密码忘了", "thanks 🙏", "ÉCOLE fermée", "body:x*"]
    project = new_project(bodies).name

    def found(search):
        page = paging.find_page(store, project, None, TextFilter(search=search))
        return [bodies.index(text.text) for text in page.texts]

    searches = ['"hi', "OR", "\\bye", "密码", "🙏", "écol", "body:x*", "say AND", "(say"]
    assert list(map(found, searches)) == [[0], [0], [0], [1], [2], [3], [4], [], [0]]
    with pytest.raises(InputError, match="Search for"):
        found("*")
    with pytest.raises(InputError, match="no cursor"):
        paging.find_page(store, project, None, TextFilter(after="nan_1"))


def test_a_search_finds_a_word_however_it_was_typed_and_a_text_by_its_id(store):
    bodies = {"1": "I don't know", "2": "I don’t see 1", "3": "cafe\u0301 au lait", "T-4": "café"}
    project = new_project({"id": list(bodies), "text": list(bodies.values())}).name

    def found(search):
        return [
            t.id for t in paging.find_page(store, project, None, TextFilter(search=search)).texts
        ]

    for search in ("don't", "DON’T", "don`t", "‘don’t’", "don’"):
        assert found(search) == ["1", "2"], search
    assert list(map(found, ["café", " T-4 ", "1", "3"])) == [
        ["3", "T-4"],
        ["T-4"],
        ["1", "2"],
        ["3"],
    ]


@pytest.mark.parametrize(
    "filters",
    [
        {"labelled": False},
        {"labelled": False, "search": "th"},
        {"labelled": False, "min_score": 0},
        {"labelled": False, "predicted": "fruit"},
        {"label": "fruit"},
        {"disagrees": True},
    ],
)
def test_texts_that_are_relabelled_out_of_a_filter_make_it_skip_no_others(store, filters):
    project = answered(store, 50)[0]
    whole = paging.find_page(store, project.name, 1, TextFilter(**filters)).texts
    page = paging.find_page(store, project.name, 1, TextFilter(**filters, limit=3))
    project.texts.relabel(*(t.id for t in page.texts), labels=["x"] * ("labelled" in filters))
    rest = paging.find_page(store, project.name, 1, TextFilter(**filters, after=page.next))
    assert [*page.texts, *rest.texts] == whole


def test_the_stored_count_follows_every_change(store):
    project, records = new_project(), made_up(20)
    reworded = [records[0] | {"text": "new words"}, *records[1:]]
    for change in (
        lambda: project.ingest(records),
        lambda: project.ingest(records),
        lambda: project.ingest(reworded),
        lambda: project.ingest(records[:12], sync=True),
        lambda: project.texts.delete("n0", "n1"),
        lambda: project.ingest(records),
    ):
        change()
        assert overview.overview(store, project.name).texts == len(stored(project))


def test_ten_times_the_texts_cost_a_page_no_more_reads(store, monkeypatch):
    projects = [answered(store, count)[0].name for count in (200, 2000)]
    hits = []

    def count(plan):
        return plan.get("dbHits", 0) + sum(map(count, plan.get("children", ())))

    def profiled(self, query, /, **params):
        def work(session):
            result = session.run(f"PROFILE {query}", params)
            records = list(result)
            hits.append(count(result.consume().profile))
            return records

        return self.in_session(work, read_only=True)

    def cost(project, filters):
        hits.clear()
        if filters is None:
            overview.overview(store, project)
        else:
            assert paging.find_page(store, project, 1, TextFilter(limit=10, **filters)).texts
        return sum(hits)

    monkeypatch.setattr(paging, "RARE_UP_TO", 30)
    monkeypatch.setattr(Store, "read", profiled)
    for filters in (
        None,
        {},
        {"labelled": False},
        {"label": "fruit"},
        {"disagrees": True},
        {"predicted": "birds"},
        {"min_score": 0.8},
        {"id": ["n7"]},
    ):
        few, many = (cost(project, filters) for project in projects)
        assert many < 2 * few, filters
