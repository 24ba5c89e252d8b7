"""Answers requests that arrive together in one pass of the model.

Nothing waits for a batch to fill: a lone request starts at once, and those that come while it runs
make the next batch. An answer does not depend on its batch, so callers cannot tell.
"""

import asyncio
import logging
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING

from textkin.client.feeding import questions
from textkin.web.bodies import Answers
from textkin.web.metrics import Metrics
from textkin_schema.errors import InputError
from textkin_schema.options.abstain import AbstainOptions
from textkin_schema.rows import Row
from textkin_schema.scope import target_of

if TYPE_CHECKING:
    from textkin_models.classifier import Classifier

logger = logging.getLogger(__name__)

_TEXTS_PER_BATCH = 256
#: A model that has been left alone this long uses the time to warm up.
_QUIET_SECONDS = 0.2
#: A lane is a project, with a model's number or None for its default model, and its target.
_Lane = tuple[str, int | None, str]


@dataclass(eq=False)
class _Request:
    rows: Sequence[Row]
    abstain: AbstainOptions
    reply: asyncio.Future[Answers]


class Batcher:
    """Queues the requests for each model, and warms a model up while none is waiting."""

    def __init__(self, load: Callable[[str, int | None], "Classifier"], metrics: Metrics) -> None:
        """`load` is asked for a lane's model before each batch."""
        self._load, self._metrics = load, metrics
        self._waiting: dict[_Lane, deque[_Request]] = {}
        self._arrived: dict[_Lane, asyncio.Event] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def classify(
        self, project: str, model: int | None, rows: Sequence[Row], abstain: AbstainOptions
    ) -> Answers:
        lane, request = (
            (project, model, target_of(project)),
            _Request(rows, abstain, asyncio.Future()),
        )
        if lane not in self._waiting:
            self._waiting[lane], self._arrived[lane] = deque(), asyncio.Event()
            self._tasks.add(task := asyncio.create_task(self._serve(lane)))
            task.add_done_callback(self._tasks.discard)
        self._waiting[lane].append(request)
        self._arrived[lane].set()
        return await request.reply

    async def _serve(self, lane: _Lane) -> None:
        waiting, arrived = self._waiting[lane], self._arrived[lane]
        cold: Classifier | None = None
        try:
            while waiting or cold:
                if waiting:
                    cold = await self._answer(lane, _take(waiting))
                    continue
                arrived.clear()
                try:
                    await asyncio.wait_for(arrived.wait(), _QUIET_SECONDS)
                except TimeoutError:
                    while cold and not waiting:
                        cold = cold if await asyncio.to_thread(self._warm_up, cold) else None
        finally:
            del self._waiting[lane], self._arrived[lane]

    async def _answer(self, lane: _Lane, batch: list[_Request]) -> "Classifier | None":
        classifier = None
        try:
            classifier, replies = await asyncio.to_thread(self._run, lane, batch)
        except Exception as error:
            replies = dict.fromkeys(batch, error)
        for request, reply in replies.items():
            if request.reply.cancelled():
                continue
            if isinstance(reply, Exception):
                request.reply.set_exception(reply)
            else:
                request.reply.set_result(reply)
        return classifier

    def _run(
        self, lane: _Lane, batch: list[_Request]
    ) -> tuple["Classifier", dict[_Request, Answers | Exception]]:
        classifier = self._load(*lane[:2])
        info, columns = classifier.info, classifier.info.recipe.linked_columns
        # In a joint graph, texts do affect each other's answers.
        apart = info.recipe.settings().get("joint", False)
        groups = defaultdict(list)
        for request in batch:
            groups[request.abstain, apart and request].append(request)
        replies: dict[_Request, Answers | Exception] = {}
        for (abstain, _), group in groups.items():
            asked = list(chain.from_iterable(questions(one.rows, columns) for one in group))
            self._metrics.batch_texts.observe(len(asked))
            try:
                found = iter(classifier.answer(asked, abstain=abstain))
            except InputError as error:
                replies |= dict.fromkeys(group, error)
                continue
            for request in group:
                predictions = list(islice(found, len(request.rows)))
                replies[request] = Answers(model=info.number, predictions=predictions)
        return classifier, replies

    def _warm_up(self, classifier: "Classifier") -> bool:
        try:
            more = classifier.warm_up()
        except Exception as error:
            logger.warning("Model %d was not warmed up. %s", classifier.info.number, error)
            return False
        self._metrics.warm_up_steps.inc(more)
        return more


def _take(waiting: deque[_Request]) -> list[_Request]:
    batch = [waiting.popleft()]
    texts = len(batch[0].rows)
    while waiting and (texts := texts + len(waiting[0].rows)) <= _TEXTS_PER_BATCH:
        batch.append(waiting.popleft())
    return batch
