"""Gives the models a project's encoders and their vectors, and keeps tuned ones while in use."""

from functools import partial
from pathlib import Path

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.caches import Annotations, Vectors, all_vectors
from textkin_graphstore.graph import graphs
from textkin_graphstore.model import trained, uploads
from textkin_graphstore.work.parts import step_results
from textkin_models.encoder import files
from textkin_models.encoder.embedder import Embedder
from textkin_models.encoder.joined import view_of
from textkin_models.resources import Resources
from textkin_schema.jobs import Job
from textkin_schema.payloads import PLAN, Plan
from textkin_schema.records.encoder import EncoderRef


def pin_encoder(store: Store, project: str, name: str) -> EncoderRef:
    """Fix the encoder's version and format, and make sure that any worker can get it."""
    # A caller that only submits jobs imports this module, and seldom pins an encoder.
    from textkin_models.encoder.precision import with_precision

    # Vectors in a format that the project has left are still there, so the newest model goes first.
    used = (model.encoder for model in reversed(trained.list_models(store, project)))
    held = [member.identity for ref in used if ref for member in ref.members]
    held += [vectors.encoder for vectors in all_vectors(store, project)]
    return store_encoder(store, project, with_precision(files.resolve(name), store.settings, held))


def in_named_precision(store: Store, project: str, ref: EncoderRef) -> EncoderRef:
    """Give a stored encoder the format that the settings name, if any. Its folder may be gone."""
    if store.settings.precision in ("auto", ref.precision):
        return ref
    from textkin_models.encoder.precision import with_precision

    packed = uploads.read_files(store, project, ref)
    files.unpack(ref, packed, store.settings.cache)
    if uploads.needs_files(store, project, changed := with_precision(ref, store.settings)):
        uploads.write_files(store, project, changed, packed)
    return changed


def store_encoder(store: Store, project: str, ref: EncoderRef) -> EncoderRef:
    """Store the files of an encoder from a folder. Workers fetch other encoders themselves."""
    if ref.local and uploads.needs_files(store, project, ref):
        packed = files.pack(ref.name)
        # Unpacking checks the files against the version, before they are stored for good.
        files.unpack(ref, packed, store.settings.cache)
        uploads.write_files(store, project, ref, packed)
    return ref


def plan_of(store: Store, job: Job) -> Plan:
    """Return what the job's `plan` step settled on."""
    return PLAN.load(next(step_results(store, job.id, "plan")))


def planned_encoder(store: Store, job: Job) -> EncoderRef | None:
    return plan_of(store, job).encoder


def embedder_for(store: Store, project: str, ref: EncoderRef) -> Embedder:
    if ref.parts:
        return view_of(ref, partial(embedder_for, store, project))

    def locate() -> Path:
        cache = store.settings.cache
        found = files.locate(ref, cache)
        return found or files.unpack(ref, uploads.read_files(store, project, ref), cache)

    return Embedder(ref, locate, store.settings, Vectors(store, project, ref.identity))


def resources_for(store: Store, project: str, ref: EncoderRef | None) -> Resources:
    embedder = embedder_for(store, project, ref) if ref else None
    uploaded = partial(uploads.read_upload, store, project)
    return Resources(store.settings, embedder, uploaded, Annotations(store, project))


def store_tuned(store: Store, project: str, ref: EncoderRef, folder: Path) -> None:
    """Keep an encoder that has just been tuned, for as long as a graph uses it."""
    # The encoder is recorded first, so that whatever an interruption leaves is found and deleted.
    missing = uploads.needs_files(store, project, ref, tuned=True)
    packed = files.pack(str(folder))
    files.unpack(ref, packed, store.settings.cache)
    if missing:
        uploads.write_files(store, project, ref, packed)


def tuned_graphs(store: Store, project: str) -> set[str]:
    tuned = uploads.tuned_encoders(store, project)
    found = graphs.published_graphs(store, project) if tuned else []
    return {graph.id for graph in found if graph.encoder and graph.encoder.members[0] in tuned}


def forget_tuned(store: Store, project: str) -> None:
    """Take a project's tuned encoders out of this machine's cache."""
    for ref in uploads.tuned_encoders(store, project):
        files.forget(ref, store.settings.cache)


def delete_unused_tuned(store: Store, project: str) -> None:
    """Delete the tuned encoders that no graph uses, with their vectors, while no training runs."""
    if not (tuned := uploads.tuned_encoders(store, project)):
        return
    views = (graph.encoder for graph in graphs.published_graphs(store, project))
    used = {member for view in views if view for member in view.members}
    for ref in tuned:
        if ref not in used:
            Vectors(store, project, ref.identity).forget()
            files.forget(ref, store.settings.cache)
            uploads.delete_encoder(store, project, ref)
