"""Stores a model's 2-D map as positions alone, so its texts and labels are always current."""

from textkin_graphstore import blobs
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.relabelling import current_names
from textkin_graphstore.corpus.texts import LABELS
from textkin_graphstore.model import trained
from textkin_graphstore.projects import scoped
from textkin_schema.arrays import Floats, Ints
from textkin_schema.records.overview import MapPoint, TextMap
from textkin_schema.records.reports import ModelInfo

_BLOB = "map"
_TEXTS = f"""
UNWIND range(0, size($uids) - 1) AS row
MATCH (t:Textkin {{uid: $uids[row]}}) WHERE t:Text
RETURN collect([row, t.id, left(t.body, 300), {LABELS}])
"""


def write_map(
    store: Store, project: str, model: int, uids: Ints, places: Floats, classes: Ints
) -> None:
    arrays = {"uids": uids, "places": places, "classes": classes}
    blobs.replace_arrays(store, trained.model_uid(store, project, model), _BLOB, arrays)


def read_map(store: Store, project: str, model: ModelInfo) -> TextMap | None:
    """Return the model's map, or None if it has not been drawn."""
    owner = trained.model_uid(store, project, model.number)
    if not blobs.has_blob(store, owner, _BLOB):
        return None
    arrays = blobs.read_arrays(store, owner, _BLOB)
    renamed = current_names(store, project, model.number)
    names = [renamed.get(name) or name for name in model.labels]
    places, classes = arrays["places"].astype(float).round(4).tolist(), arrays["classes"].tolist()
    texts = store.read(_TEXTS, **scoped(project), uids=arrays["uids"].tolist())[0][0]
    points = [
        MapPoint(
            id=text_id,
            text=body,
            x=places[row][0],
            y=places[row][1],
            labels=labels,
            predicted=names[classes[row]],
        )
        for row, text_id, body, labels in texts
    ]
    return TextMap(model=model.number, points=points)
