"""Finds and deletes what a text leaves in the store beside its own node."""

import json
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from textkin_graphstore.connection import Store
from textkin_graphstore.members import delete_nodes
from textkin_graphstore.work.jobs import job_uid
from textkin_schema.arrays import Ints
from textkin_schema.keys import uid

_VERSIONS = """
MATCH (t:Textkin)
USING INDEX SEEK t:Textkin(project, position)
WHERE t.project = $project AND t.position >= 0 AND t.id IN $ids
RETURN t.uid, t.id, t.body
"""
_SOURCES = """
UNWIND $uids AS uid
MATCH (t:Textkin {uid: uid})
UNWIND t.sources AS source
RETURN DISTINCT source
"""
_STILL_HELD = """
MATCH (t:Textkin)
USING INDEX SEEK t:Textkin(project, position)
WHERE t.project = $project AND t.position >= 0 AND t.digest IN $digests AND NOT t.id IN $ids
RETURN collect(DISTINCT t.digest)
"""
_JOBS_WITH_PARTS = """
MATCH (j:Job:Textkin {project: $project})
WHERE NOT j.state IN ['queued', 'running'] AND EXISTS { (j)-[:HAS_PART]->() }
RETURN j.id
"""
_FINDINGS = """
MATCH (j:Job:Textkin {project: $project})
WHERE j.kind IN ['suggest', 'audit', 'discover', 'drift'] AND j.result IS NOT NULL
RETURN j.id, j.result
"""
_EVALUATIONS = """
MATCH (j:Job:Textkin {project: $project, kind: 'evaluate'}) WHERE j.result IS NOT NULL
RETURN j.id, j.result
"""
_PARTS = "MATCH (:Textkin {uid: $job})-[:HAS_PART]->(p:Textkin) RETURN p.uid"
_CONTENTS = "MATCH (p:Textkin {uid: $uid}) RETURN p.payload, p.output, p.result"
_JOBS = "MATCH (j:Job:Textkin {project: $project}) RETURN j.id"
_WORDS = "MATCH (j:Textkin {uid: $job}) RETURN j.sent, j.result, j.error, j.notices"
_REWORD = "MATCH (j:Textkin {uid: $job}) SET j += $words"


class JobWords(NamedTuple):
    """These properties of a job can quote a text. All but `error` hold JSON."""

    sent: str | None
    result: str | None
    error: str | None
    notices: list[str]


def versions(store: Store, project: str, ids: Sequence[str]) -> list[tuple[int, str, str]]:
    """Return the uid, id and body of every node with one of these ids, retired or not."""
    return [(t[0], t[1], t[2]) for t in store.read(_VERSIONS, project=project, ids=ids)]


def sources_of(store: Store, uids: Sequence[int]) -> list[int]:
    return [found[0] for found in store.read(_SOURCES, uids=uids)]


def held_by_no_other(store: Store, project: str, digests: Ints, ids: Sequence[str]) -> Ints:
    """Return the digests, among these, that only texts with these ids have."""
    held = store.read(_STILL_HELD, project=project, digests=digests.tolist(), ids=ids)[0][0]
    return np.setdiff1d(digests, np.array(held, np.int64))


def delete_annotations(store: Store, project: str, digests: Ints) -> None:
    delete_nodes(store, [uid("annotation", project, digest) for digest in digests.tolist()])


def ended_jobs_with_parts(store: Store, project: str) -> list[str]:
    return [found[0] for found in store.read(_JOBS_WITH_PARTS, project=project)]


def job_findings(store: Store, project: str) -> dict[str, str]:
    """Map each job whose result quotes texts to that result, as JSON."""
    return {found[0]: found[1] for found in store.read(_FINDINGS, project=project)}


def jobs_with_groups(store: Store, project: str) -> list[str]:
    """List the evaluations whose groups are named by the values of texts in another column."""
    found = store.read(_EVALUATIONS, project=project)
    return [job for job, result in found if json.loads(result)["evaluation"].get("groups")]


def job_contents(store: Store, job: str) -> Iterator[bytes]:
    """Yield the inputs, outputs and results that a job's parts still hold, one at a time."""
    for (part,) in store.read(_PARTS, job=job_uid(job)):
        for *packed, result in store.read(_CONTENTS, uid=part):
            yield from filter(None, [*map(zlib.decompress, filter(None, packed)), result])


def job_words(store: Store, project: str) -> Iterator[tuple[str, JobWords]]:
    for (job,) in store.read(_JOBS, project=project):
        yield from ((job, JobWords(*found)) for found in store.read(_WORDS, job=job_uid(job)))


def reword_job(store: Store, job: str, words: JobWords) -> None:
    store.write(_REWORD, job=job_uid(job), words=words._asdict())
