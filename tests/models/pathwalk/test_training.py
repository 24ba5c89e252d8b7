import random

import numpy as np
import pytest
import torch

from tests.models.pathwalk.walks import fetch_from, ordered_corpus, plain_recipe
from textkin_models.backends.on_torch import TorchBackend
from textkin_models.pathwalk.lexicon import corpus_vectors, narrowed
from textkin_models.pathwalk.paths import UNKNOWN, Paths
from textkin_models.pathwalk.sampling import Sampler
from textkin_models.pathwalk.scoring import scorer_of
from textkin_models.pathwalk.training import LabelledPaths, Lexicon, WalkTrainer
from textkin_schema.errors import InputError

CPU = torch.device("cpu")
TEXTS, CLASSES = ordered_corpus()
TRAIN = LabelledPaths(Paths.of(TEXTS[:160]), CLASSES[:160])
DEV = LabelledPaths(Paths.of(TEXTS[160:]), CLASSES[160:])
# Word 12 and its edge are in no labelled text.
LEXICON = Lexicon(13, np.unique(Paths.of([*TEXTS, [12, 12]]).edges()))
SAMPLER = Sampler(fetch_from(TEXTS), (1, 2, 3, 4))


def trainer(seed=0, **changes):
    return WalkTrainer(LEXICON, SAMPLER, TRAIN, plain_recipe(**changes), seed, CPU)


def fitted(dev=None, seed=0, **changes):
    return finished(trainer(seed, **changes), dev)


def finished(training, dev):
    while not training.finished:
        training.run_epoch(dev, "Training")
    return training


def assert_same(first, second):
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], name)


@pytest.mark.parametrize("pooling", ["last", "max"])
def test_it_learns_word_order_and_a_vector_for_the_unseen(pooling):
    settings = {"pooling": pooling, "label_counts": False, "epochs": 6}
    start, training = fitted(**settings, learning_rate=1e-9).state(), fitted(**settings)
    model = training.best
    logits = scorer_of(model, training.network.options, SAMPLER, TorchBackend(CPU)).logits(
        DEV.paths
    )
    assert (logits.argmax(axis=1) == DEV.classes.argmax(axis=1)).mean() > 0.9
    for table in ("words", "edges"):
        assert np.abs(model[table][UNKNOWN] - start[f"weight/{table}"][UNKNOWN]).max() > 0.01
    np.testing.assert_array_equal(model["words"][12], model["words"][UNKNOWN])
    assert LEXICON.edge_keys[-1] not in model["edge_keys"]


def test_a_seed_fixes_the_model_and_global_random_state_is_left_alone():
    def states():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()

    before, first = states(), fitted(DEV, epochs=1).best
    assert states() == before
    assert_same(first, fitted(DEV, epochs=1).best)
    assert (first["words"] != fitted(DEV, seed=1, epochs=1).best["words"]).any()


@pytest.mark.parametrize("how", [{"ngrams": True}, {"optimiser": "adamax", "schedule": "halving"}])
def test_it_stops_when_patience_runs_out_and_resumes_from_any_epoch(how):
    # The better it learns, the worse it does on these.
    contrary = LabelledPaths(DEV.paths, ~DEV.classes)
    whole, states = trainer(epochs=20, patience=2, **how), []
    while not whole.finished:
        whole.run_epoch(contrary, "Training")
        states.append((whole.state(), whole.arrays()))
    assert len(states) < 20
    assert_same(whole.best, states[-3][1])
    for state, _ in states:
        resumed = trainer(epochs=20, patience=2, **how)
        resumed.restore(state)
        finished(resumed, contrary)
        assert_same(resumed.state(), whole.state())
        assert_same(resumed.best, whole.best)


def test_epochs_that_give_every_text_one_class_use_up_no_patience():
    stuck = trainer(label_counts=False, learning_rate=1e-9, epochs=4, patience=1)
    stuck.network.classifier.bias.data[0] = 10
    assert finished(stuck, DEV).epoch == 4


def test_a_loss_that_is_not_a_number_is_an_error():
    with pytest.raises(InputError, match="diverged"):
        fitted(start_scale=float("inf"))


def test_a_step_moves_only_the_embeddings_that_its_batch_used():
    training, random = trainer(word_dropout=0, averaging=0), np.random.default_rng(0)
    training.step(np.arange(16), random)
    before = training.state()["weight/words"]
    training.step(np.arange(16, 32), random)
    moved = (training.state()["weight/words"] != before).any(axis=1)
    assert moved[1:12].all() and not moved[12]


def test_word_vectors_from_the_corpus_put_like_words_together():
    random = np.random.default_rng(0)
    paths = [random.integers(1, 41, 6) + 40 * (n % 2) for n in range(1000)]
    vectors = corpus_vectors(paths, 81, 8, seed=0)
    np.testing.assert_array_equal(vectors, corpus_vectors(paths, 81, 8, seed=0))
    assert (vectors[1:41] @ vectors[1:41].T).mean() > 0 > (vectors[1:41] @ vectors[41:].T).mean()
    for width in (2, 12):
        assert narrowed(vectors, width, 0).std() == pytest.approx(1, abs=0.1)
        assert narrowed(vectors, width, 0).shape == (81, width)


@pytest.mark.skipif(not hasattr(torch.backends, "fp32_precision"), reason="needs torch 2.9")
def test_it_answers_in_a_program_that_has_set_torchs_precision(monkeypatch):
    training = fitted(epochs=1)
    scorer = scorer_of(training.best, training.network.options, SAMPLER, TorchBackend(CPU))
    expected = scorer.logits(DEV.paths)
    monkeypatch.setattr(torch.backends, "fp32_precision", "ieee")
    np.testing.assert_array_equal(scorer.logits(DEV.paths), expected)
    assert torch.backends.cudnn.enabled
