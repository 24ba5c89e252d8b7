"""Makes a classifier from the folder of an exported model."""

from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy

from textkin.exports.folder import ARRAYS, GRAPH, Exported, damaged, encoder_folder
from textkin_models.backends.on_numpy import NUMPY
from textkin_models.classifier import Classifier
from textkin_models.encoder.embedder import ConvertedEmbedder, Embedder
from textkin_models.encoder.joined import view_of
from textkin_models.frozen import ReadBlob, thaw
from textkin_models.resources import Resources
from textkin_schema.cleaning import Cleaning
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.settings import Settings


def load_export(folder: Path, about: Exported, settings: Settings) -> Classifier:
    """Open every file now, so that a later export into the folder cannot mix with this one."""
    info, embedder = about.model, None
    if info.graph.encoder and encoder_folder(folder, 0).name in map(_top_folder, about.files):
        embedder = _embedder(folder, info.graph.encoder, settings)
    try:
        arrays = safetensors.numpy.load_file(folder / ARRAYS)
        resources = Resources(settings, embedder, given_backend=NUMPY)
        model = thaw(info, arrays, _blobs(folder, about), resources)
        return Classifier(model, info, arrays["lines"], Cleaning.among(arrays))
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError):
        raise damaged(folder, "it lacks a part of a model") from None


def _top_folder(name: str) -> str:
    return name.partition("/")[0]


def _blobs(folder: Path, about: Exported) -> ReadBlob:
    if GRAPH not in about.files:
        return dict[str, bytes]().__getitem__
    # The file is mapped, so a blob takes memory only once it is needed.
    graph: Any = safetensors.safe_open(folder / GRAPH, "numpy")
    return lambda name: bytes(graph.get_tensor(name))


def _embedder(folder: Path, ref: EncoderRef, settings: Settings) -> Embedder:
    def member(part: EncoderRef) -> Embedder:
        own = encoder_folder(folder, ref.members.index(part))
        (embedder := ConvertedEmbedder(part, lambda: own, settings)).load()
        return embedder

    return view_of(ref, member)
