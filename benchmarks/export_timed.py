"""Times a fresh process that answers one text and then many, for `benchmarks/export.py`.

python export_timed.py export|peer STARTED
"""

import json
import pickle
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def export() -> Callable[[list[str]], Any]:
    from textkin import ExportedModel

    return ExportedModel("exported").predict_proba


def peer() -> Callable[[list[str]], Any]:
    from sentence_transformers import SentenceTransformer

    name, prompt, head = pickle.loads(Path("peer.pickle").read_bytes())
    encode = SentenceTransformer(name).encode
    return lambda texts: head.predict_proba(encode(texts, prompt=prompt, normalize_embeddings=True))


def main(who: str, started: str) -> None:
    first, *texts = json.loads(Path("texts.json").read_bytes())
    predict = {"export": export, "peer": peer}[who]()
    predict([first])
    ready, used = time.time(), time.process_time()
    scores = predict(texts)
    figures = {
        "first": ready - float(started),
        "first cpu": used,
        "rate": len(texts) / (time.time() - ready),
        "rate cpu": len(texts) / (time.process_time() - used),
    }
    Path(f"{who}.json").write_text(json.dumps([figures, scores.tolist()]))


if __name__ == "__main__":
    main(*sys.argv[1:])
