"""The labels choose the encoder, and each fold chooses on its own labels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from tests.corpus import QUICK, made_up
from tests.models.training import accuracy, train_on
from textkin_models.encoder import files
from textkin_models.encoder.candidates import Candidates
from textkin_models.encoder.choice import (
    MOST_COMPARED,
    choose_encoder,
    leave_one_out_errors,
    panel_of,
)
from textkin_models.encoder.embedder import Embedder
from textkin_models.encoder.joined import view_of
from textkin_models.normalisation import unit_rows
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.examples import Examples, Text
from textkin_schema.keys import uid
from textkin_schema.records.encoder import EncoderRef

CLASSES = "abcd"


def word(number):
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


def examples_of(count, classes=CLASSES):
    """A text's first word is its class."""
    labels = [classes[number % len(classes)] for number in range(count)]
    pairs = [(Text(f"{one} x{word(n)} y{word(n)}"), [one]) for n, one in enumerate(labels)]
    return Examples.of(pairs, sorted(set(classes)))


def ref_of(name, offline=False):
    return EncoderRef(name=name, revision="0" * 40, local=False)


class MadeUp(Embedder):
    """One named `ab-0.9-5` tells classes a and b by a signal of 0.9, beside a constant of 5."""

    runs = 0

    def encode(self, texts):
        self.runs += len(texts)
        seen, signal, constant = self.ref.name.split("-")
        rows = [np.random.default_rng(abs(uid(self.ref.name, t))).normal(size=24) for t in texts]
        vectors = np.array(rows, np.float32) / 5
        vectors[:, :4] += [[float(signal) * (t[0] == c in seen) for c in CLASSES] for t in texts]
        vectors[:, -1] += float(constant)
        return unit_rows(vectors), np.zeros(len(texts), bool)


class Embedders(dict):
    def __call__(self, ref):
        return self.setdefault(ref.name, MadeUp(ref, None, None))

    @property
    def runs(self):
        return sum(embedder.runs for embedder in self.values())


@pytest.fixture
def embedders(monkeypatch):
    monkeypatch.setattr(files, "resolve", ref_of)
    return Embedders()


@given(st.integers(0, 1000), st.booleans())
def test_the_closed_form_equals_leaving_each_text_out(seed, several):
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(9, 5))
    classes = random.random((9, 3)) < 0.4 if several else np.eye(3, dtype=bool)[np.arange(9) // 4]
    features = unit_rows(vectors - vectors.mean(axis=0))
    targets = classes / np.maximum(classes.sum(axis=0), 1) ** 0.25
    slow = [
        np.square(Ridge(0.5).fit(features[rest], targets[rest]).predict(features) - targets)[~rest]
        for rest in ~np.eye(9, dtype=bool)
    ]
    expected = np.sum(slow, axis=(1, 2)) / targets.var(axis=0).sum()
    assert leave_one_out_errors(vectors, classes) == pytest.approx(expected)


def test_the_best_is_chosen_however_high_its_raw_cosines(embedders):
    names = ("abcd-0.3-0", "abcd-0.9-5", "ab-0.9-0")
    choice = choose_encoder(Candidates(names), examples_of(80), embedders)
    assert (choice.encoder.name, choice.texts) == (names[1], 80)
    assert [one.encoder.name for one in choice.candidates] == list(names)
    assert choice.note.startswith("The labels chose the encoder abcd-0.9-5.")


def test_a_few_labels_take_the_default_and_run_no_encoder(embedders):
    candidates, rival = Candidates(("abcd-0.1-0", "abcd-0.9-0")), ref_of("abcd-0.9-0")
    assert choose_encoder(candidates, examples_of(29), embedders).encoder.name == "abcd-0.1-0"
    assert choose_encoder(candidates, examples_of(29), embedders, rival).encoder == rival
    assert embedders.runs == 0


@pytest.mark.parametrize("labels", [[word(n) for n in range(40)], ["a"] * 40], ids=["own", "one"])
def test_labels_that_no_encoder_could_get_right_or_wrong_choose_nothing(embedders, labels):
    texts = examples_of(40).texts
    pairs = [(text, [label]) for text, label in zip(texts, labels, strict=True)]
    candidates = Candidates(("abcd-0.9-0", "abcd-0.0-0"))
    choice = choose_encoder(candidates, Examples.of(pairs, sorted(set(labels))), embedders)
    assert (choice.encoder.name, choice.texts, embedders.runs) == ("abcd-0.9-0", 0, 0)


def test_a_candidate_in_reserve_is_downloaded_only_if_the_default_is_blind(embedders, monkeypatch):
    def resolve(name, offline):
        if offline:
            raise InputError("It is not on this machine.")
        return ref_of(name)

    def compared(default, current=None):
        candidates = Candidates((default, "abcd-0.9-0"), in_reserve=1)
        choice = choose_encoder(candidates, examples_of(60), embedders, current)
        return [one.encoder.name for one in choice.candidates]

    monkeypatch.setattr(files, "resolve", resolve)
    assert compared("abcd-0.6-0") == ["abcd-0.6-0"]
    assert compared("abcd-0.0-0") == ["abcd-0.0-0", "abcd-0.9-0"]
    assert compared("abcd-0.6-0", ref_of("abcd-0.9-0")) == ["abcd-0.9-0"]


def test_a_project_keeps_its_encoder_against_noise_but_not_against_a_better_one(embedders):
    def changes(own, rival):
        choice = choose_encoder(Candidates((rival, own)), examples_of(60), embedders, ref_of(own))
        return choice.encoder.name != own

    assert sum(changes(f"abcd-0.5-{n}", f"abcd-0.50-{n}") for n in range(30)) <= 3
    assert all(changes(f"abcd-0.4-{n}", f"abcd-0.9-{n}") for n in range(10))


def test_the_candidates_are_run_again_only_when_the_labels_have_doubled(embedders):
    candidates = Candidates(("abcd-0.3-0", "abcd-0.9-0"))
    first = choose_encoder(candidates, examples_of(40), embedders)
    assert choose_encoder(candidates, examples_of(79), embedders, first.encoder, first) == first
    assert embedders.runs == 2 * 40
    later = choose_encoder(candidates, examples_of(80), embedders, first.encoder, first)
    assert (later.texts, later.incumbent, embedders.runs) == (80, first.encoder, 2 * 80)


def test_a_joined_view_gives_each_part_an_equal_say(embedders):
    candidates = Candidates(("ab-0.9-0", "cd-0.9-5", "a-0.1-0"), joined=True)
    examples = examples_of(80)
    choice = choose_encoder(candidates, examples, embedders)
    assert [part.name for part in choice.encoder.parts] == ["ab-0.9-0", "cd-0.9-5"]
    view = view_of(choice.encoder, embedders)
    vectors = view.cache.read(examples.digests)[0]
    assert embedders.runs == 3 * 80
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[:, :24].var(axis=0).sum() == pytest.approx(
        vectors[:, 24:].var(axis=0).sum(), 1e-4
    )
    assert view.encode([examples.texts[0].body])[0] == pytest.approx(vectors[:1])
    # Other weights would make another graph.
    later = choose_encoder(candidates, examples_of(200), embedders, choice.encoder, choice)
    assert later.encoder == choice.encoder
    few = choose_encoder(candidates, examples_of(8), embedders)
    assert (few.encoder.name, few.texts) == ("ab-0.9-0 + a-0.1-0", 0)


def test_the_panel_is_bounded_has_no_near_copies_and_keeps_rare_classes():
    uneven = panel_of(examples_of(3000, "a" * 299 + "b"))
    assert uneven.classes.sum(axis=0).tolist() == [MOST_COMPARED - 10, 10]
    many = panel_of(examples_of(3000, [f"c{word(number)}" for number in range(300)]))
    assert set(many.classes.sum(axis=0)) == {0, 5}
    forms = [(Text(f"order {n} is {state}"), [state]) for n in range(9) for state in ("in", "out")]
    assert len(panel_of(Examples.of(forms, ["in", "out"]))) == 2


@pytest.mark.parametrize(("fault", "attempts"), [(TextkinError, ["a"]), (InputError, ["a", "c"])])
def test_what_cannot_be_downloaded_is_left_out(monkeypatch, caplog, fault, attempts):
    """A refusal concerns one encoder, while a dead network is tried only once."""
    tried = []

    def resolve(name, offline):
        if name == "b":
            return ref_of(name)
        tried.extend([] if offline else [name])
        raise (InputError if offline else fault)(f"No {name}.")

    monkeypatch.setattr(files, "resolve", resolve)
    assert Candidates(("a", "b", "c")).fetch(3) == [ref_of("b")]
    assert tried == attempts and "goes on without a, c. No a." in caplog.text
    with pytest.raises(fault, match="No a"):
        Candidates(("a", "c")).fetch(2)


def test_a_model_has_the_encoder_that_sees_its_classes(half_blind, monkeypatch):
    monkeypatch.setenv("TEXTKIN_ENCODERS", ",".join(half_blind))
    model = train_on(made_up(60, labelled=45), options=QUICK["options"])
    assert model.info.encoder.name == half_blind[1] and accuracy(model, made_up(30, seed=1)) > 0.9
    assert not model.info.evaluation.other_encoders
    named = train_on(made_up(60, labelled=45), **QUICK | {"encoder": half_blind[0]})
    assert (named.info.encoder.name, named.info.encoder_choice) == (half_blind[0], None)
