"""A Checkpoint node holds a training's state after an epoch, so that any worker can resume it."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from numpy.typing import NDArray

from textkin_graphstore.blobs import read_arrays, write_arrays
from textkin_graphstore.connection import Store
from textkin_graphstore.members import delete_nodes
from textkin_schema.errors import TextkinError
from textkin_schema.keys import uid

#: A failed or cancelled job's checkpoints wait this long for a retry.
HOURS_KEPT = 24

_BEGIN = """
MERGE (c:Textkin {uid: $uid})
SET c:Checkpoint, c.project = $project, c.job = $job, c.training = $training, c.epoch = $epoch,
    c.complete = false, c.touched = datetime()
"""
_COMPLETE = """
MATCH (c:Textkin {uid: $uid})
SET c.complete = true
WITH c
MATCH (old:Checkpoint:Textkin {project: c.project, training: c.training, job: c.job})
WHERE old.epoch < c.epoch
SET old.complete = false
RETURN old.uid
"""
_ADOPT = """
MATCH (c:Checkpoint:Textkin {project: $project, training: $training})
SET c.job = $job, c.touched = datetime()
WITH c WHERE c.complete
RETURN c.uid ORDER BY c.epoch DESC LIMIT 1
"""
_WITHDRAW = """
MATCH (c:Checkpoint:Textkin {project: $project})
OPTIONAL MATCH (j:Job:Textkin {id: c.job})
WITH c, j
WHERE c.job = $finished OR j IS NULL OR j.state = 'done'
   OR (NOT j.state IN ['queued', 'running'] AND c.touched < datetime() - duration({hours: $hours}))
SET c.complete = false
RETURN c.uid
"""


def save_checkpoint(
    store: Store,
    project: str,
    job: str,
    training: str,
    epoch: int,
    arrays: Mapping[str, NDArray[Any]],
) -> None:
    """Save a state under `training`, the hash of its inputs, and then delete earlier states."""
    node = uid("checkpoint", secrets.token_hex())
    store.write(_BEGIN, uid=node, project=project, job=job, training=training, epoch=epoch)
    write_arrays(store, node, "state", arrays)
    delete_nodes(store, [earlier[0] for earlier in store.write(_COMPLETE, uid=node)])


def take_checkpoint(
    store: Store, project: str, job: str, training: str
) -> dict[str, NDArray[Any]] | None:
    """Return the latest state of this training, and take it over from the job that left it."""
    for found in store.write(_ADOPT, project=project, job=job, training=training):
        # A job that runs the same training may replace it while it is read.
        with suppress(TextkinError):
            return read_arrays(store, found[0], "state")
    return None


def prune_checkpoints(store: Store, project: str, finished: str | None = None) -> None:
    """Delete the checkpoints of finished jobs, and those that no retry has claimed in time."""
    withdrawn = store.write(_WITHDRAW, project=project, finished=finished, hours=HOURS_KEPT)
    delete_nodes(store, [found[0] for found in withdrawn])
