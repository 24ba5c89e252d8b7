"""Answers in arrays give what their predictions give one by one."""

import numpy as np
import pytest
from pydantic import TypeAdapter

from textkin.files.output import write_labelled
from textkin.files.table import open_table
from textkin_models.evaluation.answering import Answering, tally
from textkin_models.evaluation.precision import NO_CURVES
from textkin_schema.answers import one_by_one
from textkin_schema.examples import Scored
from textkin_schema.options.abstain import AbstainOptions
from textkin_schema.payloads import Question, answers_in
from textkin_schema.rows import Prediction, ReadOptions

NAMES = ["a|b", "=c", "d, e", "f"]
TEXTS = [*(f"text {n}" for n in range(40)), "?!", "text 0", "too,many", "=1+1"]
CAUTIONS = [
    AbstainOptions(),
    AbstainOptions(min_score=0.6, abstain_far=True),
    AbstainOptions(top=3),
]


def answered(abstain, thresholds):
    def score(texts):
        chance = np.random.default_rng(0)
        scores = chance.random((len(texts), len(NAMES))).round(1)
        return Scored(
            scores, {"odd": chance.random(len(texts)) < 0.3}, chance.random(len(texts)) + 0.1
        )

    asked = [Question(str(n), t, "a fault" if "," in t else None) for n, t in enumerate(TEXTS)]
    answering = Answering(NAMES, None, thresholds, NO_CURVES)
    found = answering.answers(asked, score, False, abstain)
    return found, tally(answering.report(1, abstain), asked, found)


@pytest.mark.parametrize("thresholds", [None, [0.7] * 4])
@pytest.mark.parametrize("abstain", CAUTIONS)
def test_every_format_and_count_is_the_same(abstain, thresholds, save, tmp_path):
    batch, report = answered(abstain, thresholds)
    each = batch.predictions()
    source = save("id,text\n" + "".join(f"{n},{text}\n" for n, text in enumerate(TEXTS)))
    how = {"force": True, "ledger": tmp_path / "ledger", "abstain": abstain}
    with open_table(source, ReadOptions()) as table:
        for name in ("out.csv", "out.tsv", "out.jsonl", "out.parquet"):
            written = []
            for stream in ([batch.take(range(7)), batch.take(range(7, len(batch)))], each):
                write_labelled(tmp_path / name, table, stream, further={"mood": stream}, **how)
                written.append((tmp_path / name).read_bytes())
            assert written[0] == written[1]

    for one, given in zip(each, batch.given_scores(), strict=True):
        assert list(one.scores.values()) == sorted(one.scores.values(), reverse=True)
        assert list(given.items()) == [(name, one.scores[name]) for name in one.labels]
        assert one.runners_up == [n for n in one.scores if n not in given][: abstain.top - 1]
    assert report.abstained == sum(one.abstained is not None for one in each)
    assert report.reasons["unreadable row"] == 1
    assert report.labels == {n: c for n in NAMES if (c := sum(n in one.labels for one in each))}
    assert report.flags["odd"] == sum("odd" in one.flags for one in each)


def test_a_parts_output_reads_back_as_does_that_of_format_1():
    batch, _ = answered(CAUTIONS[1], None)
    each = batch.predictions()
    for output in (batch.to_json(), TypeAdapter(list[Prediction]).dump_json(each)):
        assert list(one_by_one(answers_in(output))) == each
