"""The step that gives bodies their vectors."""

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_models.cleaning.cleaner import Cleaner
from textkin_schema.jobs import Job, Outcome
from textkin_schema.payloads import TO_ENCODE
from textkin_workers.encoding import embedder_for


def encode(store: Store, job: Job, payload: bytes) -> Outcome:
    ref, uids, cleaning = TO_ENCODE.load(payload)
    read = Cleaner(cleaning).read
    bodies = [read(body) for _, body in texts.read_texts(store, uids)]
    embedder_for(store, job.project, ref).fill_cache(bodies)
    return Outcome()
