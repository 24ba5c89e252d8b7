"""Requests that come together share a pass of the model, and a warm one spares the store."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from unittest.mock import Mock

import pytest

from tests.corpus import made_up
from textkin import InputError
from textkin.client import answering
from textkin.web.batching import Batcher
from textkin.web.metrics import Metrics
from textkin_graphstore.connection import Store
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.payloads import Question
from textkin_schema.rows import Row
from textkin_workers import classifier

TEXTS = [record["text"] for record in made_up(32, seed=5)]


def together(settings, project, abstains):
    async def ask():
        batcher = Batcher(partial(answering.load, settings), metrics)
        asked = (
            batcher.classify(project.name, None, [Row(1, text)], abstain)
            for text, abstain in zip(TEXTS, abstains, strict=False)
        )
        return await asyncio.gather(*asked, return_exceptions=True)

    metrics = Metrics()
    # The browser of the pages' tests keeps an event loop running in the main thread.
    with ThreadPoolExecutor() as pool:
        answers = pool.submit(asyncio.run, ask()).result()
    return answers, metrics.registry.get_sample_value("textkin_batch_texts_count")


def test_each_caller_of_a_batch_gets_what_it_would_get_alone(settings, trained):
    replies, passes = together(settings, trained, [NO_ABSTAINING] * len(TEXTS))
    assert passes == 1
    for text, reply in zip(TEXTS, replies, strict=True):
        (ours,), (alone,) = reply.predictions, trained.classify([text])
        assert (ours.id, ours.text, ours.labels) == (alone.id, text, alone.labels)
        assert ours.scores == pytest.approx(alone.scores, abs=1e-5)


def test_one_callers_options_and_faults_are_its_own(settings, trained):
    abstains = [NO_ABSTAINING, AbstainOptions(target_precision=1), AbstainOptions(top=3)]
    (plain, refused, wide), _ = together(settings, trained, abstains)
    assert isinstance(refused, InputError)
    assert [len(one.predictions[0].runners_up) for one in (plain, wide)] == [0, 2]


def test_a_warm_model_asks_the_store_only_whether_it_is_still_current(settings, trained):
    name, expected = trained.name, trained.classify(TEXTS)
    # Nothing has been loaded through this store yet.
    with closing(Store(settings)) as real:
        store = Mock(wraps=real, settings=settings)
        model = classifier.load_classifier(store, name, None)
        model.answer([Question("0", "a first pear")])
        while model.warm_up():
            pass
        store.reset_mock()
        for text, cold in zip(TEXTS, expected, strict=True):
            (warm,) = classifier.load_classifier(store, name, None).answer([Question("", text)])
            assert warm.scores == pytest.approx(cold.scores, abs=1e-5)
    assert [call[0] for call in store.method_calls] == ["read"] * len(TEXTS)
