"""A project's labels choose its encoder, and retraining does not pay for that again."""

from collections import Counter

import pytest

from tests.corpus import QUICK, made_up, new_project
from tests.rounding import about
from textkin_graphstore.model import uploads
from textkin_models.encoder import files
from textkin_models.encoder.choice import Comparison
from textkin_models.encoder.embedder import Embedder
from textkin_models.tuner import EncoderTuner
from textkin_schema.records.reports import Tuning

BRIEF = {"options": QUICK["options"]}
#: The encoder that a model has reads its labels' names too.
NAMES = 3


@pytest.fixture
def encoded(half_blind, monkeypatch):
    """This counts the texts that each candidate is run on, by its place among them."""
    monkeypatch.setenv("TEXTKIN_ENCODERS", ",".join(half_blind))
    counts, encode = Counter(), Embedder.encode

    def counting(self, texts):
        counts[half_blind.index(self.ref.name)] += len(texts)
        return encode(self, texts)

    monkeypatch.setattr(Embedder, "encode", counting)
    return counts


def test_only_the_chosen_encoder_reads_the_corpus_and_retraining_runs_none(half_blind, encoded):
    project = new_project(made_up(90, labelled=36))
    first = project.train(**BRIEF)
    assert first.encoder.name == half_blind[1] and first.evaluation.accuracy.value > 0.9
    assert encoded == {0: 36, 1: 90 + NAMES} and "The labels chose" in first.notes[0]
    assert project.evaluate() == first.evaluation

    project.ingest(made_up(90, labelled=54))
    second = project.train(**BRIEF)
    assert (second.graph.id, second.encoder_choice) == (first.graph.id, first.encoder_choice)
    assert encoded == {0: 36, 1: 90 + NAMES}


def test_a_projects_encoder_gives_way_to_a_clearly_better_one(half_blind, encoded):
    project = new_project(made_up(60, labelled=18))
    assert project.train(**BRIEF).encoder.name == half_blind[0] and encoded == {0: 60 + NAMES}
    before = project.classify(["a ripe plum"])
    project.ingest(made_up(60, labelled=45))
    choice = project.train(**BRIEF).encoder_choice
    assert (choice.incumbent.name, choice.encoder.name) == tuple(half_blind)
    assert project.classify(["a ripe plum"], model=1) == about(before)


def test_a_fold_that_chooses_another_encoder_is_scored_with_it(encoded, monkeypatch):
    seen = []

    def the_blind_one(self, held, incumbent):
        seen.extend(held.texts)
        return self.refs[0]

    monkeypatch.setattr(Comparison, "best_without", the_blind_one)
    project = new_project(made_up(60, labelled=45))
    figures = project.train(options=QUICK["options"] | {"words": False}).evaluation
    assert len(set(seen)) == len(seen) == 45 and len(figures.other_encoders) == 3
    # The model's own encoder is right nearly always, and its rival sees nothing of the classes.
    assert max(figures.accuracy.value, figures.baseline_accuracy.value) < 0.55
    assert project.evaluate(made_up(30, 30, seed=1)).accuracy.value > 0.9


def test_high_effort_joins_two_encoders_that_see_different_things(half_blind, encoded):
    def records(count, labelled, seed=0):
        made = made_up(count, labelled, seed)
        for number, record in enumerate(made):
            age = ["old", "new"][number % 2]
            kept = (word for word in record["text"].split() if word not in ("old", "new"))
            record["text"] = " ".join([age, age, *kept])
            record["label"] = f"{age} {record['label']}" if record["label"] else ""
        return made

    project = new_project(records(90, 72))
    model = project.train(effort="high", options=QUICK["options"] | {"tuning_rates": "none"})
    assert [part.name for part in model.encoder.parts] == half_blind and model.tuning is None
    assert encoded == {0: 90 + 2 * NAMES, 1: 90 + 2 * NAMES}
    assert project.evaluate(records(30, 30, seed=1)).accuracy.value > 0.8


@pytest.mark.slow
def test_a_joined_view_is_kept_with_its_tuned_part_and_deleted_with_it(
    half_blind, store, settings, monkeypatch
):
    def approving(self, rates):
        return Tuning(encoder=self.validation.learner.graph.encoder, rate=rates[0]), None

    monkeypatch.setenv("TEXTKIN_ENCODERS", ",".join(half_blind))
    monkeypatch.setattr(EncoderTuner, "try_rates", approving)
    project = new_project(made_up(90, labelled=27))
    model = project.train(effort="high", **BRIEF)
    tuned, other = model.graph.encoder.parts
    assert (tuned.name, other) == (f"{half_blind[0]}, tuned", model.encoder.parts[1])
    files.forget(tuned, settings.cache)
    assert project.evaluate(made_up(30, 30, seed=1)).accuracy.value > 0.8
    assert uploads.tuned_encoders(store, project.name) == [tuned]
    project.train(**QUICK)
    project.models.delete(1)
    assert not uploads.tuned_encoders(store, project.name)
