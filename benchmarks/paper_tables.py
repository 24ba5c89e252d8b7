"""Sets the runs of `paper` beside the published figures, and plots them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks import published
from benchmarks.paper import (
    DIFFERENCES,
    DIFFERING,
    HOPS,
    MORE_SEEDS,
    PLOTTED,
    SAMPLE_SIZES,
    SAMPLINGS,
    SETS,
    SWEEPS,
    SWEPT,
    VARIANTS,
    sweep_key,
)
from benchmarks.results import Results, markdown, spread
from benchmarks.splits import SEEDS

_AXES = {
    "shots": "Labels a class",
    "topics": "Topics",
    "topics_per_text": "P, topics a text",
    "fusion": "λ",
}


def tables(results: Results) -> str:
    def row(
        title: str, key: str, figure: str = "accuracy", seeds: Sequence[int] = SEEDS
    ) -> list[str]:
        return [title, *(spread(results.over_seeds(f"{key} {n}", figure, seeds)) for n in SETS)]

    def gains(key: str, over: str, name: str, seeds: Sequence[int] = SEEDS) -> list[float]:
        ours, other = (results.over_seeds(f"{k} {name}", "accuracy", seeds) for k in (key, over))
        return np.subtract(ours, other).tolist()

    header, plain = ["", *SETS], "paper No attention"
    transductive = [
        row("**hgat-paper**", "paper", seeds=MORE_SEEDS),
        *published.rows(published.TABLE_2),
        row("**hgat-paper**, macro-F1", "paper", "macro-F1", MORE_SEEDS),
        *published.rows(published.TABLE_2_F1, ", macro-F1"),
    ]
    attended = [gains("paper", plain, name, MORE_SEEDS) for name in SETS]
    attention = [
        row("No attention", plain, seeds=MORE_SEEDS),
        ["Gain from both attentions", *(spread(own, "+") for own in attended)],
    ]
    differences = [
        [title, *(spread(gains(f"paper {title}", "paper", name), "+") for name in DIFFERING)]
        for title in DIFFERENCES
    ]
    inductive = [
        *(row(f"As printed, hops={hops}", f"paper alone {hops}") for hops in range(3)),
        row("As printed, hops=2, joint", "paper joint 2"),
        *published.rows(published.TABLE_3),
        row("As printed, hops=2, macro-F1", "paper alone 2", "macro-F1"),
        *published.rows(published.TABLE_3_F1, ", macro-F1"),
    ]
    variants = [row(title, f"paper {title}") for title in VARIANTS]
    variants.append(row("No encoder", "paper no encoder"))
    return "\n\n".join(
        [
            "Table 2: all texts stored",
            markdown(header, transductive),
            "Table 5: attention and variants",
            markdown(header, attention + variants + published.rows(published.TABLE_5)),
            f"Attention's gain over all sets: {spread(np.mean(attended, 0).tolist(), '+', 2)}",
            "Differences from the preset",
            markdown(["", *DIFFERING], differences),
            "Table 3: new texts",
            markdown(header, inductive),
        ]
    )


def plot(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((15, 5.5), layout="constrained")
    for name, swept, panels in zip(PLOTTED, SWEPT, figure.subplots(2, 6), strict=True):
        curves = _curves(name, swept).items()
        for axes, (title, (places, lines)) in zip(panels, curves, strict=True):
            for label, keys in lines.items():
                runs = np.array([results.over_seeds(key, "accuracy") for key in keys])
                spots = range(len(places))
                axes.errorbar(spots, runs.mean(1), runs.std(1, ddof=1), fmt="o-", label=label)
            axes.set_xticks(range(len(places)), list(map(str, places)))
            axes.set_xlabel(title)
            if len(lines) > 1:
                axes.legend(fontsize="small")
        panels[0].set_ylabel("Accuracy, %")
    figure.savefig(path, dpi=80)


def _curves(name: str, swept: str) -> dict[str, tuple[Sequence[float], Mapping[str, list[str]]]]:
    """Return each axis's values and the results along each line, by the axis's title."""
    hops = {way: [f"paper {way} {n} {name}" for n in HOPS] for way in ("alone", "joint")}
    samples = {how: [f"paper {how} {n} {name}" for n in SAMPLE_SIZES] for how in SAMPLINGS}
    samples["none"] = [f"paper unsampled {name}"] * len(SAMPLE_SIZES)
    sweeps = {
        f"{_AXES[setting]} ({swept})": (
            values,
            {"": [sweep_key(swept, setting, v) for v in values]},
        )
        for setting, values in SWEEPS.items()
    }
    return {
        f"Hops ({name})": (HOPS, hops),
        f"Sample size ({name})": (SAMPLE_SIZES, samples),
        **sweeps,
    }
