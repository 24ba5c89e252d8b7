"""Sets out the runs of `advice`."""

import numpy as np

from benchmarks.advice import SETS
from benchmarks.results import Results, markdown, spread

#: Each part's figures, with their titles.
_ROWS = {
    "calibration": {
        "peer error": "Calibration error, encoder + LR",
        "raw error": "Calibration error, raw scores",
        "error": "Calibration error",
        "precision": "Precision at a target of 0.9",
        "coverage": "Coverage there",
    },
    "novelty": {
        "top score": "AUROC, encoder + LR's top score",
        "nearest": "AUROC, distance to the nearest labelled text",
        "ours": "AUROC, novelty",
        "strays flagged": "Texts of those classes flagged as far, %",
        "others flagged": "Other texts flagged, %",
    },
    "suggestions": {
        "random": "At random",
        "uncertainty": "Uncertainty sampling",
        "ours": "suggest",
    },
    "names": {"cosine": "The nearest name by cosine", "ours": "--label-names"},
    "audit": {"cleanlab": "cleanlab on encoder + LR", "ours": "audit"},
}


def tables(results: Results) -> str:
    def row(part: str, figure: str) -> list[str]:
        runs = np.array([results.over_seeds(f"{part} {name}", figure) for name in SETS])
        digits = 3 if part == "calibration" else 1
        return [
            _ROWS[part][figure],
            *(spread(r, digits=digits) for r in [*runs, runs.mean(axis=0)]),
        ]

    found = [
        f"{part.capitalize()}\n\n{markdown(['', *SETS, 'mean'], [row(part, f) for f in figures])}"
        for part, figures in _ROWS.items()
    ]
    if "explain speed" in results:
        spent = results["explain speed"]
        found.append(
            f"classify takes {spent['classify']:.0f} ms, explain {spent['explain']:.0f} ms."
        )
    return "\n\n".join(found)
