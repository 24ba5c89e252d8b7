import json

import numpy as np
import pytest

from tests.corpus import QUICK, THOROUGH, made_up, new_project, read_csv, rows, write_csv
from tests.noisy import CALIBRATED, noisy
from tests.rounding import about
from textkin import InputError
from textkin.files.cells import is_added

NEW = noisy(900, labelled=900, seed=1)
TEXTS = [record["text"] for record in NEW]


def test_by_default_only_a_text_with_no_content_abstains(tickets):
    far = "Jupiter's moons were first seen by Galileo through his telescope"
    empty, stray, usual = tickets.classify(["?!", far, "I was charged twice for my order"])
    assert (empty.abstained, stray.abstained) == ("no letters, digits or emoji", None)
    assert stray.labels and stray.flags == ["far from everything labelled"]
    assert usual.flags == [] and usual.novelty < 0.9 < stray.novelty

    stray, usual = tickets.classify([far, usual.text], abstain_far=True)
    assert (stray.labels, stray.abstained) == ([], "far from everything labelled")
    assert usual.labels == ["billing"]


def test_novelty_does_not_depend_on_the_batch(tickets):
    text = "The courier left my parcel in the rain"
    alone, among = tickets.classify([text])[0], tickets.classify([*TEXTS[:30], text])[-1]
    assert alone.novelty == pytest.approx(among.novelty, abs=1e-5)


def test_a_low_score_abstains_and_keeps_its_scores(calibrated):
    free = calibrated.classify(TEXTS[:100])
    careful = calibrated.classify(TEXTS[:100], min_score=0.7, top=3)
    assert 10 < sum(answer.abstained is None for answer in careful) < 90
    for before, answer in zip(free, careful, strict=True):
        ranked = list(before.scores)
        assert answer.scores == about(before.scores)
        if before.scores[ranked[0]] >= 0.7:
            assert (answer.labels, answer.runners_up) == (ranked[:1], ranked[1:])
        else:
            assert (answer.labels, answer.abstained) == ([], "low score")
            assert answer.runners_up == ranked[:2]


def test_scores_are_honest_and_a_target_precision_holds_on_new_texts(calibrated):
    figures = calibrated.evaluate(NEW, target_precision=0.85)
    assert figures.accuracy.value < 0.8
    assert figures.calibration_error < 0.08
    assert figures.at_line.accuracy.value > 0.82
    answers = calibrated.classify(TEXTS, target_precision=0.85)
    kept = [a.labels == [r["label"]] for a, r in zip(answers, NEW, strict=True) if a.labels]
    assert (len(kept) / len(NEW), np.mean(kept)) == pytest.approx(
        (figures.at_line.coverage, figures.at_line.accuracy.value)
    )
    first, last = figures.coverage[0], figures.coverage[-1]
    assert (first.coverage, first.accuracy) == (1, figures.accuracy)
    assert last.coverage < 0.15 and last.accuracy.value > first.accuracy.value


def test_cross_validation_shows_coverage_too(calibrated):
    figures = calibrated.evaluate(min_score=0.8)
    assert figures.coverage == calibrated.status().models[-1].evaluation.coverage
    assert figures.coverage[0].accuracy.value == pytest.approx(figures.accuracy.value)
    assert figures.at_line.accuracy.value > figures.accuracy.value


def test_lines_that_cannot_be_had_are_refused_plainly(calibrated, plain, tmp_path):
    with pytest.raises(InputError, match="cannot promise a precision of 1"):
        calibrated.classify(TEXTS[:1], target_precision=1)
    with pytest.raises(InputError, match="needs calibrated scores"):
        plain.classify(iter(["pear"]), target_precision=0.9)
    with pytest.raises(InputError, match="Leave out --no-evaluate"):
        new_project().run(made_up(), tmp_path / "o.csv", target_precision=0.9, **QUICK)
    for wrong in ({"min_score": 90}, {"min_score": float("nan")}, {"top": 0}):
        with pytest.raises(InputError, match=next(iter(wrong))):
            plain.classify(["pear"], **wrong)


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "jsonl"])
def test_added_columns_are_never_read_back_and_never_go_stale(calibrated, tmp_path, ending):
    source, first = write_csv(tmp_path / "in.csv", NEW[:40]), tmp_path / f"first.{ending}"
    report = calibrated.classify_to(first, source, min_score=0.7, top=2)
    assert report.reasons == {"low score": report.abstained} and report.abstained
    assert calibrated.preview(first).labels == calibrated.preview(source).labels

    other = new_project(first)
    other.export(tmp_path / "back.jsonl")
    back = json.loads((tmp_path / "back.jsonl").read_text().splitlines()[0])
    assert back.keys() == {"id", "text", "labels", "truth"}

    calibrated.classify_to(tmp_path / "second.csv", first)
    for row in read_csv(tmp_path / "second.csv"):
        assert row["predicted_label"]
        assert not row.get("predicted_label_2") and not row.get("predicted_abstained")


def test_a_table_gets_runners_up_and_reasons(calibrated, tmp_path):
    how = {"min_score": 0.7, "top": 2}
    calibrated.classify_to(tmp_path / "out.csv", write_csv(tmp_path / "in.csv", NEW[:40]), **how)
    answers = calibrated.classify(TEXTS[:40], **how)
    for row, answer in zip(read_csv(tmp_path / "out.csv"), answers, strict=True):
        assert row["predicted_label"] == "".join(answer.labels)
        assert float(row["predicted_score"]) == pytest.approx(max(answer.scores.values()), abs=6e-5)
        assert row["predicted_label_2"] == answer.runners_up[0]
        assert row["predicted_abstained"] == (answer.abstained or "")


def test_real_shares_are_estimated_and_abstentions_leave_no_edge(tmp_path):
    records = noisy(900, labelled=90, shares=(16, 3, 1))
    project = new_project()
    report = project.run(records, tmp_path / "out.csv", min_score=0.6, **CALIBRATED)
    shares = report.model.calibration.shares
    assert shares["fruit"] > 0.5
    ((edges,),) = rows(
        project, "MATCH (:Text {project: $project})-[p:PREDICTED]->() RETURN count(p)"
    )
    assert edges == 900 - report.classify.abstained < 900

    truth = [record | {"label": record["truth"]} for record in records[90:]]
    corrected = project.evaluate(truth).accuracy.value
    project.train(**THOROUGH | {"options": THOROUGH["options"] | {"class_shares": False}})
    assert corrected > project.evaluate(truth).accuracy.value + 0.01


def test_a_label_with_one_example_is_no_obstacle():
    project = new_project([*made_up(), {"id": "x", "text": "old violin", "label": "music"}])
    model = project.train(**CALIBRATED)
    assert model.calibration.texts == 18
    assert project.audit().notes[0].startswith("1 label(s) were not checked")
    assert "music" in project.explain("old violin").prediction.scores


def test_copies_of_one_text_do_not_make_its_class_common():
    copies = [{"id": f"c{n}", "text": "pear plum apple"} for n in range(600)]
    project = new_project(made_up(240) + copies)
    assert project.train(**QUICK).calibration.shares["fruit"] < 0.45


def test_a_users_own_numbered_column_is_not_taken_for_a_rank():
    assert [is_added(f"predicted_label_{n}") for n in (1, 2, 100, 2024)] == [
        False,
        True,
        True,
        False,
    ]
