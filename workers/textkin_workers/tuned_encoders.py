"""Encoders that a job has tuned. Each is kept only while a graph uses it."""

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.vectors import Vectors
from textkin_graphstore.graph import graphs
from textkin_graphstore.model import encoders
from textkin_models.encoder import files as encoder_files
from textkin_schema.records.encoder import EncoderRef


def adopt(store: Store, project: str, folder: str, base: EncoderRef, keep: bool) -> EncoderRef:
    """Make a saved encoder loadable. One that is not to be kept stays on this machine."""
    ref = encoder_files.resolve(folder).model_copy(update={"name": f"{base.name}, tuned"})
    # Recorded first, so that whatever an interruption leaves is found and deleted.
    missing = encoders.needs_files(store, project, ref, tuned=True)
    files = encoder_files.pack(folder)
    encoder_files.unpack(ref, files, store.settings.cache)
    if keep and missing:
        encoders.write_files(store, project, ref, files)
    return ref


def tuned_graphs(store: Store, project: str) -> set[str]:
    tuned = encoders.tuned_encoders(store, project)
    found = graphs.published_graphs(store, project) if tuned else []
    return {graph.id for graph in found if graph.encoder in tuned}


def forget_files(store: Store, project: str) -> None:
    """Take a project's tuned encoders out of this machine's cache."""
    for ref in encoders.tuned_encoders(store, project):
        encoder_files.forget(ref, store.settings.cache)


def delete_unused(store: Store, project: str) -> None:
    """With their vectors. No training may be at work."""
    if not (tuned := encoders.tuned_encoders(store, project)):
        return
    used = {graph.encoder for graph in graphs.published_graphs(store, project)}
    for ref in tuned:
        if ref not in used:
            Vectors(store, project, ref.identity).forget()
            encoder_files.forget(ref, store.settings.cache)
            encoders.delete_encoder(store, project, ref)
