"""The steps that build a large graph in parts. A small one is built by the step that needs it."""

from textkin_graphstore.connection import Store
from textkin_schema.jobs import Job, Outcome
from textkin_schema.payloads import LINKED, SHARE
from textkin_workers.corpus import corpus_for
from textkin_workers.encoding import plan_of
from textkin_workers.hgat.building import job_outline, link_part, outline_for_parts


def outline(store: Store, job: Job, payload: bytes) -> Outcome:
    if (options := (planned := plan_of(store, job)).graph) is None:
        return Outcome()
    corpus = corpus_for(store, job, options.link)
    return outline_for_parts(store, job, options, corpus, planned.encoder)


def link(store: Store, job: Job, payload: bytes) -> Outcome:
    if (outlined := job_outline(store, job)) is None:
        # The graph was cleared away while the job stood still. The next step builds another.
        return Outcome(LINKED.dump({}))
    return Outcome(LINKED.dump(link_part(store, job.project, outlined.info, SHARE.load(payload))))
