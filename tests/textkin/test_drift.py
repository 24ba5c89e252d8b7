import json
import random

import pytest

from tests.corpus import QUICK, made_up, new_project, read_csv, stored, write_csv
from tests.models.pathwalk.walks import quick
from tests.noisy import noisy
from textkin import InputError

SKY = ["comet", "orbit", "moon", "planet", "telescope"]
NEW = [
    {"id": f"sky{n}", "text": " ".join(random.Random(n).sample(SKY, 4)), "label": "", "truth": ""}
    for n in range(20)
]


def batch(records):
    return [{"id": f"new-{r['id']}", "text": r["text"]} for r in records]


def test_a_batch_like_those_at_training_raises_no_alarm(calibrated):
    usual = batch(noisy(300, seed=1))
    found = calibrated.drift(usual)
    assert (found.alarms, found.groups, found.texts, found.compared) == ([], [], 300, 300)
    assert sum(share.now for share in found.shares.values()) == pytest.approx(1)
    answers = calibrated.classify(usual)
    right = [one.labels == [r["truth"]] for one, r in zip(answers, noisy(300, seed=1), strict=True)]
    assert found.precision.now == pytest.approx(sum(right) / 300, abs=0.1)

    strict = calibrated.drift(usual, min_score=0.8)
    assert strict.answered.now < found.answered.now and strict.precision.now > 0.8


def test_other_shares_are_an_alarm_but_no_new_group(calibrated):
    found = calibrated.drift(batch(noisy(300, seed=2, shares=(6, 1, 1))))
    assert (found.alarms, found.groups) == (["shares"], [])
    assert found.shares["fruit"].changed and found.shares["fruit"].now > 0.5


def test_the_command_and_a_large_classification_tell_of_a_new_group(calibrated, command, tmp_path):
    def run(*arguments):
        return command(*arguments, "--project", calibrated.name)

    before, usual = stored(calibrated), batch(noisy(200, seed=1))
    path = str(write_csv(tmp_path / "new.csv", usual + batch(NEW)))
    status, out, _ = run("drift", path, "--json")
    found = json.loads(out)
    (group,) = found["groups"]
    assert (status, group["size"], sum(group["taken_for"].values())) == (3, 20, 20)
    assert set(" ".join(group["phrases"]).split()) <= set(SKY)
    assert {text["id"][:7] for text in group["texts"]} == {"new-sky"}
    assert found["precision"]["now"] < found["precision"]["before"]
    assert group["texts"][0]["text"] in run("drift", path)[1]

    status, out, _ = run("classify", path, "--out", str(tmp_path / "out.csv"))
    assert status == 0 and found["summary"] in out
    assert calibrated.classify_to(None, path).drift.groups[0].texts == []
    assert calibrated.classify_to(None, usual[:199]).drift is None
    assert run("drift", str(write_csv(tmp_path / "usual.csv", usual)))[0] == 0
    assert stored(calibrated) == before


def test_a_batch_of_many_parts_is_sampled(calibrated):
    found = calibrated.drift(
        batch(noisy(2700, seed=3))
        + [{"id": f"c{n}", "text": r["text"]} for n, r in enumerate(NEW * 15)]
    )
    assert found.texts == 3000 and 1800 < found.compared < 2200
    assert [group.size for group in found.groups] == [pytest.approx(300, abs=60)]


def test_suggestions_go_to_a_new_group_until_it_has_labels(tiny_encoder, tmp_path):
    project = new_project(made_up(240, labelled=30))
    project.train(**QUICK | {"encoder": tiny_encoder})
    with pytest.raises(InputError, match="no text that is newer"):
        project.drift()
    with pytest.raises(InputError, match="can be read"):
        project.drift(["?!"])
    arrived = batch([*made_up(180, seed=1), *NEW])
    (group,) = project.drift(arrived).groups
    project.ingest(arrived)
    assert project.drift().groups[0].size == group.size == 20
    assert project.classify_to(None).drift.groups[0].name == group.name

    picks = project.suggest(8, out=tmp_path / "todo.csv").texts
    assert [(one.new, "sky" in one.id) for one in picks[:5]] == [(True, True)] * 5
    assert not any(one.new for one in picks[5:]) and len({one.id for one in picks}) == 8
    first = read_csv(tmp_path / "todo.csv")[0]
    assert (first["suggested_cluster"], first["suggested_cluster_size"]) == (group.name, "20")

    project.texts.relabel(*(one.id for one in picks[:5]), labels="sky")
    assert not any(one.new for one in project.suggest(8).texts)
    project.train(**QUICK | {"encoder": tiny_encoder})
    assert project.drift(arrived).groups == []
    project.models.promote(1)
    assert len(project.drift(arrived).groups) == 1


@pytest.mark.parametrize("training", [quick(), QUICK | {"method": "fast"}], ids=["walk", "fast"])
def test_other_methods_find_groups_even_if_every_text_was_labelled(training):
    project = new_project(made_up(180, labelled=180))
    project.train(**training)
    found = project.drift(batch([*made_up(90, seed=1), *NEW]))
    assert (found.alarms, [group.size for group in found.groups]) == (["groups"], [20])
    assert found.score.before is None and found.shares["fruit"].before == pytest.approx(1 / 3)


def test_a_students_own_texts_are_no_measure_of_its_scores(fast):
    usual = batch(noisy(200, seed=1))
    teacher, student = (fast.drift(usual, model=number) for number in (1, 2))
    assert teacher.score.before > 0 and student.score.before is None
    assert student.alarms == [] and student.shares["fruit"].before > 0.2
