"""Writes a trained model, with its graph and its encoder, as a folder or a zip file."""

import shutil
import zipfile
from pathlib import Path

import numpy as np

from textkin.exports.card import model_card
from textkin.exports.folder import ARRAYS, CARD, GRAPH, describe, encoder_folder, new_folder
from textkin_models.classifier import Classifier
from textkin_models.encoder.conversion import converted
from textkin_models.frozen import freeze
from textkin_schema.blobs import pack_arrays
from textkin_schema.progress import report_progress

#: An export keeps only these fields of a model's description. Others can name a user's files.
KEPT = {
    *("number", "method", "created", "seed", "recipe", "device", "graph", "labelled", "labels"),
    *("thresholds", "calibration", "regression_share", "fingerprint", "text_columns", "target"),
}


def write_export(folder: Path, project: str, classifier: Classifier, force: bool = False) -> None:
    info = classifier.info.model_copy(deep=True)
    if encoder := info.graph.encoder:
        info.graph.encoder = encoder.without_paths()
    with new_folder(folder, force) as draft:
        frozen = freeze(classifier.model, info)
        for place, member in enumerate(frozen.embedder.members if frozen.embedder else ()):
            onnx = converted(member.ref, member.locate(), member.settings.cache)
            # Unlike copytree's default, this leaves the cache's permissions behind.
            shutil.copytree(onnx, encoder_folder(draft, place), copy_function=shutil.copyfile)
        report_progress("Writing the model")
        (draft / ARRAYS).write_bytes(pack_arrays({**frozen.arrays, **classifier.to_arrays()}))
        if frozen.blobs:
            blobs = {name: np.frombuffer(data, np.uint8) for name, data in frozen.blobs.items()}
            (draft / GRAPH).write_bytes(pack_arrays(blobs))
        (draft / CARD).write_text(model_card(project, info, frozen), "utf-8")
        describe(draft, project, info.model_dump(mode="json", include=KEPT))


def zip_folder(folder: Path, path: Path) -> None:
    """Put the folder into a zip file. Weights hardly compress, so they are stored as they are."""
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, file.relative_to(folder.parent))
