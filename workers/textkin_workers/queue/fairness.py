"""Chooses a slot's next part. A message only says that some part waits in its queue."""

from dataclasses import dataclass

from textkin_graphstore.connection import Store
from textkin_graphstore.work import parts, turns
from textkin_schema.jobs import Claim, Queue, steps_of

#: A slot gives a large step this many parts before it changes to another large one, since each
#: change may cost it the loading of a model. Smaller steps pass between any two parts.
STINT = 16


@dataclass
class Rota:
    """A rota is what one slot remembers of one queue: its large job, and the parts left for it."""

    queue: Queue
    _job: str | None = None
    _left: int = 0

    def claim(self, store: Store) -> Claim | None:
        due = turns.due_jobs(store, self.queue)
        if self._left and any(one.job == self._job and one.parts > STINT for one in due):
            due.sort(key=lambda one: one.job != self._job and one.parts > STINT)
        for job, size in due:
            if claim := parts.claim_next(store, job, steps_of(self.queue)):
                if size > STINT:
                    goes_on = job == self._job and self._left
                    self._job, self._left = job, (self._left if goes_on else STINT) - 1
                return claim
        return None
