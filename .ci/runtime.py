"""Checks that textkin-runtime, installed alone, gives the labels that the whole product gave.

python runtime.py EXPORTED_FOLDER LABELLED.csv
"""

import csv
import sys
from importlib.util import find_spec
from pathlib import Path

from textkin import ExportedModel

assert not any(map(find_spec, ["torch", "neo4j", "sklearn", "textkin_graphstore"]))
with Path(sys.argv[2]).open(encoding="utf-8-sig", newline="") as file:
    rows = [row for row in csv.DictReader(file) if not row["label"]]
model = ExportedModel(sys.argv[1])
assert rows and model.predict(rows) == [[row["predicted_label"]] for row in rows]
# These are new, so they go through the encoder, the cleaning and the language identifier.
parcel, foreign = model.classify(["<p>My parcel has not arrived</p>", "Wo bleibt meine Sendung?"])
assert parcel.labels == ["delivery"] and foreign.flags
