"""The models without a store or a job."""

import subprocess
import sys

import pytest

from tests.corpus import QUICK, made_up
from tests.models.pathwalk.walks import quick
from tests.models.training import accuracy, train_on
from textkin_models.labels import TrainingSet
from textkin_models.standalone import train
from textkin_schema.errors import InputError
from textkin_schema.options.training import TrainOptions

SCRIPT = """
import sys
sys.modules.update(dict.fromkeys(["neo4j", "celery", "textkin", "textkin_graphstore"]))
from textkin_models.standalone import train
from textkin_schema.options.training import TrainOptions

texts = ["a red apple", "a green apple", "a sharp saw", "a rusty saw", "one apple", "one saw"]
options = TrainOptions.of(encoder="none", evaluate=False, options={"topics": 0, "entities": "none"})
model = train(texts, ["fruit", None, "tool", None, None, None], options)
print(*(answer.labels for answer in model.classify(["my saw", "my apple"])))
"""


@pytest.mark.slow
def test_it_trains_and_answers_with_no_database_or_queue_installed():
    ended = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert ended.stdout == "['tool'] ['fruit']\n", ended.stderr


def test_several_labels_are_cross_validated_beside_the_baseline(tiny_encoder):
    records = made_up(45, labelled=30)
    for record in records[:30]:
        record["label"] += "|worn" * ("old" in record["text"].split())
    model = train_on(records, encoder=tiny_encoder, options=QUICK["options"])
    several = model.info.evaluation.multi_label
    assert 0.7 < several.micro_f1.value <= 1
    assert 0.5 < several.baseline_micro_f1.value <= 1


def test_pathwalk_reads_chinese_by_characters():
    texts = {"股市今天大涨": "财经", "球队今天大胜": "体育", "股市下跌": "财经", "球队输了": "体育"}
    model = train(list(texts), list(texts.values()), TrainOptions.of(**quick()))
    assert model.info.graph.options.units == "characters"
    assert [answer.labels for answer in model.classify(["股市", "球队"])] == [["财经"], ["体育"]]


def test_a_graph_above_the_exact_limit_finds_the_same_nearest_texts(tiny_encoder):
    how = QUICK | {"encoder": tiny_encoder}
    exact, approximate = (
        train_on(made_up(40), **how | {"options": QUICK["options"] | {"exact_up_to": limit}})
        for limit in (1000, 10)
    )
    assert accuracy(approximate, made_up(12, seed=1)) > 0.9
    for one, other in zip(
        *(model.classify(["a plum", "my saw"]) for model in (exact, approximate)), strict=True
    ):
        assert other.scores == pytest.approx(one.scores, abs=1e-5)


def test_the_encoder_reads_a_name_as_words():
    added = {"sci_tech": "", "lateDelivery": "", "_": "", "x": "a thing"}
    prompts = TrainingSet([*added, "other"], None, None, added).prompts
    assert [one.text for one in prompts] == [
        "sci tech",
        "late Delivery",
        "_",
        "x: a thing",
        "other",
    ]
    assert [one.seeds for one in prompts] == [True] * 4 + [False]


@pytest.mark.parametrize(
    ("labels", "how", "message"),
    [
        (["a"], {}, "2 texts and 1 labels"),
        (["a", None], {}, "only label is 'a'"),
    ],
)
def test_what_cannot_be_trained_is_refused(labels, how, message):
    with pytest.raises(InputError, match=message):
        train(["one", "two"], labels, TrainOptions.of(**how))
