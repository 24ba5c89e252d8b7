"""Gives the models a project's encoders, with the store as the cache of their vectors."""

from functools import partial
from pathlib import Path

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.annotations import Annotations
from textkin_graphstore.corpus.vectors import Vectors
from textkin_graphstore.model import encoders
from textkin_graphstore.model.uploads import read_upload
from textkin_graphstore.work.parts import step_results
from textkin_models.encoder import files
from textkin_models.encoder.embedder import Embedder
from textkin_models.resources import Resources
from textkin_schema.jobs import Job
from textkin_schema.payloads import ENCODER
from textkin_schema.records.encoder import EncoderRef


def pin_encoder(store: Store, project: str, name: str) -> EncoderRef:
    """Fix the encoder's version, and make sure that any worker can get it."""
    ref = files.resolve(name)
    if ref.local and encoders.needs_files(store, project, ref):
        packed = files.pack(ref.name)
        # Unpacking checks the files against the version, before they are stored for good.
        files.unpack(ref, packed, store.settings.cache)
        encoders.write_files(store, project, ref, packed)
    return ref


def planned_encoder(store: Store, job: Job) -> EncoderRef | None:
    """Return the encoder that the job's `plan` step settled on."""
    return ENCODER.load(next(step_results(store, job.id, "plan")))


def embedder_for(store: Store, project: str, ref: EncoderRef) -> Embedder:
    def locate() -> Path:
        cache = store.settings.cache
        found = files.locate(ref, cache)
        return found or files.unpack(ref, encoders.read_files(store, project, ref), cache)

    return Embedder(ref, locate, store.settings, Vectors(store, project, ref.identity))


def resources_for(store: Store, project: str, ref: EncoderRef | None) -> Resources:
    embedder = embedder_for(store, project, ref) if ref else None
    uploads = partial(read_upload, store, project)
    return Resources(store.settings, embedder, uploads, Annotations(store, project))
