"""A Part node is held until its step begins. It then waits, runs under a lease, and is done.

Every change of state locks the job first and the part second, so they happen one at a time.
All times are the server's, so workers' clocks need not agree. A lease counts from the moment that
it is written: `timestamp()` is that of the query's start, before any wait for a lock.

A job's `next` is the number of the first part that nobody has claimed, and `again` lists those that
were given back. They are only hints, which spare each claim a pass over all the job's parts.
"""

import json
import secrets
from collections.abc import Container, Iterator
from contextlib import AbstractContextManager
from hashlib import sha256
from itertools import count
from typing import Any

from isal import isal_zlib as zlib
from neo4j import ManagedTransaction

from textkin_graphstore.connection import Store
from textkin_graphstore.fence import fenced
from textkin_graphstore.work.jobs import fail_job, job_uid, lease_ms
from textkin_schema.jobs import (
    MAX_ATTEMPTS,
    QUEUES,
    STEP_TRAITS,
    STEPS,
    Claim,
    Outcome,
    PartName,
    Step,
)
from textkin_schema.keys import uid
from textkin_schema.progress import Progress
from textkin_schema.records.ingest import IngestReport

#: These steps only close a job, and use up none of its turns.
CLOSING_STEPS = ("drift", "finish")
_RESULTS_PER_READ = 100
# A claim gives up when others have just taken this many parts before it.
_RIVALS = 32

_LOCK = """
MATCH (j:Textkin {uid: $job})
SET j.lock = true REMOVE j.lock
RETURN j.kind AS kind, j.step AS step
"""
_ADD = """
MATCH (j:Textkin {uid: $job})
MERGE (p:Textkin {uid: $uid})
ON CREATE SET p:Part, p.step = $step, p.number = $number
MERGE (j)-[:HAS_PART]->(p)
WITH p WHERE NOT (coalesce(p.checksum = $checksum, false) AND p.state = 'done')
SET p.state = 'held', p.attempts = 0, p.checksum = $checksum, p.payload = $payload
"""
_DROP_UNSENT = """
MATCH (:Textkin {uid: $job})-[:HAS_PART]->(p) WHERE p.number >= coalesce($counts[p.step], 0)
DETACH DELETE p
"""
_SENT = "MATCH (j:Textkin {uid: $job}) SET j.sent = $sent, j.rows = $rows"
_BEGIN_STEP = """
MATCH (j:Textkin {uid: $job})
WITH j, [(j)-[:HAS_PART]->(p {step: $step}) | p] AS parts
WITH j, parts, [p IN parts WHERE p.state <> 'done'] AS open
SET j.step = $step, j.parts = size(parts), j.parts_done = size(parts) - size(open),
    j.progress = null, j.next = 0, j.again = []
FOREACH (p IN open | SET p.state = 'waiting')
RETURN [p IN open | p.number]
"""
_END_JOB = """
MATCH (j:Textkin {uid: $job})
SET j.state = 'done', j.result = $result, j.ended = datetime()
WITH j
MATCH (j)-[:HAS_PART]->(p {step: 'finish'})
DETACH DELETE p
"""
# Workers take a project's jobs in any order, except that none overtakes the writing of texts.
_MAY_START = """
NOT EXISTS { MATCH (earlier:Job:Textkin {project: j.project, local: false})
             WHERE earlier.created < j.created AND earlier.state IN ['queued', 'running']
               AND earlier.step IN ['write', 'remove'] AND NOT j.local }
"""
_CLAIM = """
MATCH (j:Textkin {uid: $job})
SET j.lock = true REMOVE j.lock
WITH j WHERE j.state IN ['queued', 'running'] AND MAY_START
MATCH (p:Textkin {uid: $uid})
WHERE (p.state = 'waiting' AND coalesce(p.not_before, 0) <= timestamp()) OR p.token = $token
SET p.attempts = p.attempts + CASE p.state WHEN 'waiting' THEN 1 ELSE 0 END
SET p.state = 'running', p.token = $token,
    p.lease_until = datetime.realtime().epochMillis + $lease, j.state = 'running',
    j.attempts = CASE WHEN j.attempts > p.attempts THEN j.attempts ELSE p.attempts END,
    j.next = CASE WHEN j.next > p.number THEN j.next ELSE p.number + 1 END,
    j.again = [number IN j.again WHERE number <> p.number],
    j.turns = [at IN range(0, size($is_turn) - 1) |
               CASE WHEN $is_turn[at] THEN datetime.realtime().epochMillis
                    ELSE coalesce(j.turns[at], 0) END]
RETURN p.payload
""".replace("MAY_START", _MAY_START)
# Only progress needs the job's lock, so a worker that is paused with it stops no other's heart.
_RENEW = """
MATCH (j:Textkin {uid: $job})
FOREACH (_ IN $progress | SET j.lock = true REMOVE j.lock)
WITH j
MATCH (p:Textkin {uid: $uid})
SET p.lock = true REMOVE p.lock
WITH j, p WHERE j.state = 'running' AND p.token = $token
SET p.lease_until = datetime.realtime().epochMillis + $lease
FOREACH (progress IN $progress | SET j.progress = progress)
RETURN p.number
"""
_FINISH = """
MATCH (j:Textkin {uid: $job, state: 'running'}), (p:Textkin {uid: $uid, token: $token})
SET p.state = 'done', p.result = $result, p.output = $output, j.parts_done = j.parts_done + 1
REMOVE p.payload, p.token
RETURN j.parts_done = j.parts
"""
_RELEASE = """
MATCH (j:Textkin {uid: $job})
SET j.lock = true REMOVE j.lock
WITH j
MATCH (p:Textkin {uid: $uid, token: $token})
SET p.lock = true REMOVE p.lock
WITH j, p WHERE NOT $only_expired OR p.lease_until < timestamp()
SET p.state = CASE WHEN p.attempts < $most THEN 'waiting' ELSE 'spent' END,
    p.not_before = timestamp() + p.attempts * $pause
REMOVE p.token
WITH j, p
SET j.state = CASE WHEN j.state <> 'running' THEN j.state
                   WHEN EXISTS { (j)-[:HAS_PART]->({state: 'running'}) } THEN 'running'
                   ELSE 'queued' END,
    j.again = coalesce(j.again, []) + p.number
RETURN p.state
"""
_LIKELY = """
MATCH (j:Textkin {uid: $job})
RETURN j.step, [number IN coalesce(j.again, []) + coalesce(j.next, 0) WHERE number < j.parts]
"""
_IN_STATE = """
MATCH (j:Job:Textkin) WHERE j.state IN ['queued', 'running']
  AND CASE WHEN $job IS NULL THEN NOT j.local ELSE j.id = $job END
  AND ($states <> ['waiting'] OR MAY_START)
MATCH (j)-[:HAS_PART]->(p)
WHERE p.state IN $states AND ($steps IS NULL OR p.step IN $steps)
  AND (p.state <> 'running' OR p.lease_until < timestamp())
  AND coalesce(p.not_before, 0) <= timestamp()
RETURN j.id AS job, p.step AS step, p.number AS number, p.token AS token
ORDER BY j.created, p.number LIMIT $limit
""".replace("MAY_START", _MAY_START)
_WORKED_ON = """
RETURN EXISTS { (:Textkin {uid: $job})-[:HAS_PART]->({state: 'running'}) }
"""
_CLAIMED = "MATCH (p:Textkin {uid: $uid, token: $token}) RETURN p.number"
_RESULTS = """
UNWIND $uids AS uid
MATCH (p:Textkin {uid: uid}) WHERE p.state = 'done'
RETURN p.result ORDER BY p.number
"""
_OUTPUT = "MATCH (p:Textkin {uid: $uid}) RETURN CASE p.state WHEN 'done' THEN p.output END"
_RETRY = """
MATCH (j:Textkin {uid: $job})
SET j.lock = true REMOVE j.lock
WITH j WHERE j.state IN ['failed', 'cancelled'] AND j.step IS NOT NULL
WITH j, [(j)-[:HAS_PART]->(p {step: j.step}) WHERE p.state <> 'done' | p] AS open
WHERE size(open) > 0
SET j.state = 'queued', j.cancel = false, j.attempts = 0, j.local = $local, j.owner = $owner,
    j.lease_until = timestamp() + $lease, j.next = 0, j.again = []
REMOVE j.error, j.error_is_input, j.ended
FOREACH (p IN open | SET p.state = 'waiting', p.attempts = 0, p.token = null, p.not_before = 0)
RETURN j.id
"""


def add_part(store: Store, part: PartName, payload: bytes) -> None:
    """A part that is done already, with the same payload, stays done."""
    store.write(_ADD, **_addition(part, payload))


def seal_job(
    store: Store,
    job: str,
    counts: dict[Step, int],
    sent: IngestReport | None,
    rows: int | None = None,
) -> list[PartName]:
    """Close a job's input at this many parts a step, and return the parts that can start."""

    def seal(tx: ManagedTransaction) -> list[PartName]:
        locked = tx.run(_LOCK, job=job_uid(job)).single(strict=True)
        if locked["step"]:
            return []
        tx.run(_DROP_UNSENT, job=job_uid(job), counts=counts)
        tx.run(_SENT, job=job_uid(job), sent=sent and sent.model_dump_json(), rows=rows)
        return _begin_first_with_work(tx, job, STEPS[locked["kind"]])

    return store.transact(seal)


def claim_part(store: Store, part: PartName) -> Claim | None:
    """Return None if the part is not there to be taken, as when its message comes twice."""
    token, queue = secrets.token_hex(8), STEP_TRAITS[part.step].queue
    is_turn = [one == queue and part.step not in CLOSING_STEPS for one in QUEUES]
    found = store.write(_CLAIM, **_keys(part), token=token, lease=lease_ms(store), is_turn=is_turn)
    return Claim(part, token, zlib.decompress(found[0][0])) if found else None


def claim_next(store: Store, job: str, steps: Container[Step] | None = None) -> Claim | None:
    """Claim the job's first waiting part, if it has one in any of these steps."""

    def candidates() -> Iterator[PartName]:
        for step, numbers in store.read(_LIKELY, job=job_uid(job)):
            yield from (PartName(job, step, number) for number in numbers)
        yield from waiting_parts(store, job, _RIVALS)

    wanted = (part for part in candidates() if steps is None or part.step in steps)
    return next(filter(None, (claim_part(store, part) for part in wanted)), None)


def renew_part(store: Store, claim: Claim, progress: Progress | None) -> bool:
    """Extend the lease. Return False if the job has ended or another worker has the part."""
    # A step of many parts is measured by those that are done.
    shown = [json.dumps(progress)] if progress and STEP_TRAITS[claim.part.step].single else []
    keys, lease = _keys(claim.part), lease_ms(store)
    return bool(store.renew(_RENEW, **keys, token=claim.token, lease=lease, progress=shown))


def is_claimed(store: Store, claim: Claim) -> bool:
    return bool(store.read(_CLAIMED, uid=_keys(claim.part)["uid"], token=claim.token))


def claimed(claim: Claim) -> AbstractContextManager[None]:
    """Let the block's writes commit only while the claim stands."""
    return fenced(_keys(claim.part)["uid"], claim.token)


def finish_part(store: Store, claim: Claim, outcome: Outcome) -> list[PartName]:
    """Record the result. The last part of a step begins the next one, whose parts are returned."""
    part = claim.part
    results = {"result": outcome.result, "output": zlib.compress(outcome.output, 1)}

    def finish(tx: ManagedTransaction) -> list[PartName]:
        steps = STEPS[tx.run(_LOCK, job=job_uid(part.job)).single(strict=True)["kind"]]
        later = steps[steps.index(part.step) + 1 :]
        last = tx.run(_FINISH, _keys(part) | results, token=claim.token).value()
        if last != [True]:
            return []
        if not later:
            tx.run(_END_JOB, job=job_uid(part.job), result=outcome.result.decode())
            return []
        for number, payload in enumerate(outcome.next_parts):
            tx.run(_ADD, _addition(PartName(part.job, later[0], number), payload))
        return _begin_first_with_work(tx, part.job, later)

    return store.transact(finish)


def release_part(store: Store, claim: Claim, cause: str, *, only_expired: bool = False) -> bool:
    """End a failed attempt. Return whether the part may be tried again; if not, the job fails."""
    keys = _keys(claim.part) | {"token": claim.token}
    # A pause gives a passing fault time to pass. A lease that has run out was pause enough.
    pause = 0 if only_expired else lease_ms(store) // 6
    found = store.write(_RELEASE, **keys, most=MAX_ATTEMPTS, only_expired=only_expired, pause=pause)
    states = [record[0] for record in found]
    if states == ["spent"]:
        _give_up(store, claim.part, cause)
    return states == ["waiting"]


def release_expired(store: Store) -> list[PartName]:
    """Take parts back from workers that have gone silent, and return those to send again."""
    cause = "its worker stopped answering, as when it is killed, is paused or runs out of memory"
    again = []
    for part, token in _in_state(store, None, ["running", "spent"], 1000):
        if token is None:
            # Whoever released it died before it could fail the job.
            _give_up(store, part, cause)
        elif release_part(store, Claim(part, token, b""), cause, only_expired=True):
            again.append(part)
    return again


def waiting_parts(store: Store, job: str, limit: int = 2**31 - 1) -> list[PartName]:
    return [part for part, _ in _in_state(store, job, ["waiting"], limit)]


def waiting_for_workers(store: Store, steps: list[Step], limit: int) -> list[PartName]:
    """List the waiting parts of these steps, the oldest first."""
    return [part for part, _ in _in_state(store, None, ["waiting"], limit, steps)]


def is_being_worked_on(store: Store, job: str) -> bool:
    return bool(store.read(_WORKED_ON, job=job_uid(job))[0][0])


def part_output(store: Store, part: PartName) -> tuple[bool, bytes | None]:
    """Return whether the part exists, and its output if it is done."""
    found = store.read(_OUTPUT, uid=_keys(part)["uid"])
    return bool(found), zlib.decompress(found[0][0]) if found and found[0][0] else None


def step_results(store: Store, job: str, step: Step) -> Iterator[bytes]:
    """Yield the results of a finished step, in the order of its parts."""
    for start in count(0, _RESULTS_PER_READ):
        uids = [_keys(PartName(job, step, start + at))["uid"] for at in range(_RESULTS_PER_READ)]
        found = store.read(_RESULTS, uids=uids)
        yield from (record[0] for record in found)
        if len(found) < len(uids):
            return


def retry_job(store: Store, job: str, local: bool, owner: str) -> bool:
    """Let a failed or cancelled job go on from where it stopped, and return whether it can."""
    return bool(
        store.write(_RETRY, job=job_uid(job), local=local, owner=owner, lease=lease_ms(store))
    )


def _give_up(store: Store, part: PartName, cause: str) -> None:
    fail_job(
        store,
        part.job,
        f"Gave up on {part} after {MAX_ATTEMPTS} attempts. The last one failed thus: "
        f"{cause.rstrip('.')}. Once that is mended, run `textkin jobs retry {part.job}`.",
    )


def _begin_first_with_work(tx: ManagedTransaction, job: str, steps: list[Step]) -> list[PartName]:
    for step in steps:
        if STEP_TRAITS[step].single:
            tx.run(_ADD, _addition(PartName(job, step, 0), b""))
        if numbers := tx.run(_BEGIN_STEP, job=job_uid(job), step=step).single(strict=True)[0]:
            return [PartName(job, step, number) for number in sorted(numbers)]
    return []


def _in_state(
    store: Store, job: str | None, states: list[str], limit: int, steps: list[Step] | None = None
) -> list[tuple[PartName, str | None]]:
    found = store.read(_IN_STATE, job=job, states=states, steps=steps, limit=limit)
    return [(PartName(r["job"], r["step"], r["number"]), r["token"]) for r in found]


def _keys(part: PartName) -> dict[str, Any]:
    return {"job": job_uid(part.job), "uid": uid("part", part.job, part.step, part.number)}


def _addition(part: PartName, payload: bytes) -> dict[str, Any]:
    return _keys(part) | {
        "step": part.step,
        "number": part.number,
        "checksum": sha256(payload).hexdigest(),
        "payload": zlib.compress(payload, 1),
    }
