"""Lists the workers' jobs in the order in which they are due a part. Projects take turns.

A claim notes its time on the job, in `turns`, which has a place for each queue.
"""

from typing import NamedTuple

from textkin_graphstore.connection import Store
from textkin_graphstore.work.parts import CLOSING_STEPS
from textkin_schema.jobs import QUEUES, Queue, steps_of

# Ended jobs count towards a project's last turn, or a stream of small jobs would always be first.
_DUE = """
MATCH (j:Job:Textkin {local: false})
WITH j, j.state IN ['queued', 'running'] AS is_open
WITH j.project AS project, max(j.turns[$queue]) AS turn,
     min(CASE WHEN is_open AND j.step IN ['write', 'remove'] THEN j.created END) AS writing,
     collect(CASE WHEN is_open AND j.step IN $steps THEN j END) AS jobs
UNWIND jobs AS j
WITH j, turn WHERE j.created <= coalesce(writing, j.created)
  AND CASE WHEN j.next < j.parts THEN true
           ELSE EXISTS { (j)-[:HAS_PART]->({state: 'waiting'}) } END
RETURN j.id, j.parts
ORDER BY j.step IN $closing DESC, coalesce(turn, 0), coalesce(j.turns[$queue], 0), j.created
"""


class Due(NamedTuple):
    """This job may have a part that waits, in a step of this many."""

    job: str
    parts: int


def due_jobs(store: Store, queue: Queue) -> list[Due]:
    """A job that only has to be closed is first, and then whoever had a turn longest ago."""
    asked = {"queue": QUEUES.index(queue), "steps": steps_of(queue), "closing": CLOSING_STEPS}
    found = store.read(_DUE, **asked)
    return [Due(*record) for record in found]
