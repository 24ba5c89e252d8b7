"""Gives the models a project's encoders and their vectors, and keeps tuned ones while in use."""

from functools import partial
from pathlib import Path

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.caches import Annotations, Vectors
from textkin_graphstore.graph import graphs
from textkin_graphstore.model import uploads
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
    if ref.local and uploads.needs_files(store, project, ref):
        packed = files.pack(ref.name)
        # Unpacking checks the files against the version, before they are stored for good.
        files.unpack(ref, packed, store.settings.cache)
        uploads.write_files(store, project, ref, packed)
    return ref


def planned_encoder(store: Store, job: Job) -> EncoderRef | None:
    """Return the encoder that the job's `plan` step settled on."""
    return ENCODER.load(next(step_results(store, job.id, "plan")))


def embedder_for(store: Store, project: str, ref: EncoderRef) -> Embedder:
    def locate() -> Path:
        cache = store.settings.cache
        found = files.locate(ref, cache)
        return found or files.unpack(ref, uploads.read_files(store, project, ref), cache)

    return Embedder(ref, locate, store.settings, Vectors(store, project, ref.identity))


def resources_for(store: Store, project: str, ref: EncoderRef | None) -> Resources:
    embedder = embedder_for(store, project, ref) if ref else None
    uploaded = partial(uploads.read_upload, store, project)
    return Resources(store.settings, embedder, uploaded, Annotations(store, project))


def adopt_tuned(
    store: Store, project: str, folder: str, base: EncoderRef, keep: bool
) -> EncoderRef:
    """Make a saved encoder loadable. One that is not to be kept stays on this machine."""
    inherited = {"name": f"{base.name}, tuned", "prefix": base.prefix}
    ref = files.resolve(folder).model_copy(update=inherited)
    # The encoder is recorded first, so that whatever an interruption leaves is found and deleted.
    missing = uploads.needs_files(store, project, ref, tuned=True)
    packed = files.pack(folder)
    files.unpack(ref, packed, store.settings.cache)
    if keep and missing:
        uploads.write_files(store, project, ref, packed)
    return ref


def tuned_graphs(store: Store, project: str) -> set[str]:
    tuned = uploads.tuned_encoders(store, project)
    found = graphs.published_graphs(store, project) if tuned else []
    return {graph.id for graph in found if graph.encoder in tuned}


def forget_tuned(store: Store, project: str) -> None:
    """Take a project's tuned encoders out of this machine's cache."""
    for ref in uploads.tuned_encoders(store, project):
        files.forget(ref, store.settings.cache)


def delete_unused_tuned(store: Store, project: str) -> None:
    """Delete the tuned encoders that no graph uses, with their vectors, while no training runs."""
    if not (tuned := uploads.tuned_encoders(store, project)):
        return
    used = {graph.encoder for graph in graphs.published_graphs(store, project)}
    for ref in tuned:
        if ref not in used:
            Vectors(store, project, ref.identity).forget()
            files.forget(ref, store.settings.cache)
            uploads.delete_encoder(store, project, ref)
