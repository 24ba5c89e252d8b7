import shutil

import pytest
from sentence_transformers import SentenceTransformer

from tests.corpus import QUICK, made_up, new_project
from tests.rounding import about
from textkin import InputError
from textkin_models import tuner
from textkin_models.encoder import files
from textkin_models.text.language import ENGLISH_ENCODER
from textkin_workers.encoding import embedder_for

BRIEF = {"steps": 30, "self_training_rounds": 0, "entities": "none", "topics": 0, "words": False}


def by_a_small_word(count, labelled, seed=0):
    """The encoder groups these by their subject, which has nothing to do with their class."""
    records, others = made_up(count, 0, seed), made_up(count, 0, seed + 9)
    for number, record in enumerate(records):
        truth = ["with", "from"][number % 2]
        record |= {
            "text": f"{record['text']} {truth} {others[number]['text']}",
            "label": truth * (number < labelled),
        }
    return records


@pytest.fixture(scope="module")
def thin(settings, tmp_path_factory):
    """One layer of the default encoder, which tunes in a moment."""
    whole = files.locate(files.resolve(ENGLISH_ENCODER), settings.cache)
    folder = str(tmp_path_factory.mktemp("thin"))
    SentenceTransformer(str(whole), config_kwargs={"num_hidden_layers": 1}).save(folder)
    return folder


def stored_counts(store, project):
    query = "MATCH (n:Textkin {project: $project}) WHERE n:Encoder|Vector|Graph RETURN labels(n)"
    kinds = [set(row[0]) for row in store.read(query, project=project.name)]
    return [sum(kind in one for one in kinds) for kind in ("Encoder", "Graph", "Vector")]


@pytest.mark.slow
def test_tuning_is_kept_where_it_helps_and_no_fold_sees_its_own_labels(
    thin, store, settings, monkeypatch
):
    records, taught, tune = by_a_small_word(150, labelled=120), [], tuner.tune
    labelled = {record["text"] for record in records if record["label"]}

    def watched(folder, out, examples, *others):
        taught.append(labelled.intersection(examples.bodies))
        tune(folder, out, examples, *others)

    monkeypatch.setattr(tuner, "tune", watched)
    project = new_project(records)
    model = project.train(encoder=thin, effort="high", options=BRIEF | {"tuning_rates": 0.002})
    plain, tuned = model.tuning.trials
    assert model.tuning.rate == 0.002 and tuned.brier < plain.brier
    assert tuned.f1 == model.evaluation.accuracy.value > 0.85
    *folds, last = taught
    assert last == labelled and sorted(t for fold in folds for t in labelled - fold) == sorted(last)
    assert project.evaluate() == model.evaluation and len(taught) == 4

    # The folds leave nothing behind, and the store has all that the model needs.
    assert stored_counts(store, project) == [2, 2, 2 * (150 + len(model.labels))]
    unpacked = files.locate(model.graph.encoder, settings.cache)
    shutil.rmtree(unpacked)
    assert embedder_for(store, project.name, model.graph.encoder).locate() == unpacked
    assert project.evaluate(by_a_small_word(40, 40, seed=1)).accuracy.value > 0.8

    assert sum(bool(answer.flags) for answer in project.classify()) < 8
    assert project.audit().found["doubtful"] < 60 and len(taught) == 4
    project.train(encoder=thin, options=BRIEF, evaluate=False)
    project.models.delete(1)
    assert stored_counts(store, project) == [1, 1, 150 + len(model.labels)]
    assert not unpacked.exists()


def test_tuning_that_ends_worse_keeps_the_untuned_model(tiny_encoder, store):
    project = new_project(made_up(45))
    model = project.train(
        encoder=tiny_encoder, effort="high", options=BRIEF | {"tuning_rates": "1"}
    )
    assert [trial.rate for trial in model.tuning.trials] == [None, 1]
    assert (model.tuning.rate, model.graph.encoder) == (None, model.tuning.encoder)
    assert stored_counts(store, project) == [1, 1, 45 + len(model.labels)]
    kept = project.classify(["a ripe plum"])
    project.train(encoder=tiny_encoder, effort="high", options=BRIEF | {"tuning_rates": "none"})
    assert project.classify(["a ripe plum"]) == about(kept)


def test_with_too_few_labels_nothing_is_tuned(tiny_encoder):
    model = new_project(made_up(12, labelled=3)).train(
        encoder=tiny_encoder, effort="high", options=BRIEF
    )
    assert (model.tuning.rate, model.tuning.trials) == (None, [])


@pytest.mark.parametrize("how", [QUICK, {"method": "pathwalk"}, {"method": "hgat-paper"}])
def test_it_needs_an_encoder_to_tune(how):
    with pytest.raises(InputError, match="--effort high tunes the encoder"):
        new_project().train(effort="high", **how)
