"""Writes a model's figures and map as one HTML file, which has no script and loads nothing."""

import re
from collections import Counter
from itertools import count
from pathlib import Path

from textkin.client.arguments import StrPath
from textkin.client.palette import palette
from textkin.files.destination import cannot_write, replacing, require_writable
from textkin_graphstore.connection import Store
from textkin_graphstore.model import maps, overview
from textkin_schema.errors import InputError
from textkin_schema.records.reports import Evaluation, ModelInfo
from textkin_schema.records.volumes import Volumes
from textkin_schema.scope import address_of

#: With more labels than this, a list of the mistakes reads better than a grid.
_LARGEST_MATRIX = 30


def report_path(project: str, out: StrPath | None, force: bool, ledger: Path) -> Path:
    """Choose the report's path, and refuse one that cannot be written before any work is done."""
    path = Path(
        re.sub(r"[^\w-]+", "_", address_of(project))[:60] + ".report.html" if out is None else out
    )
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is an HTML file, so end {path} in .html.")
    require_writable(path, force=force, inputs=(), ledger=ledger)
    return path


def write_report(
    store: Store,
    project: str,
    model: ModelInfo,
    volumes: Volumes,
    path: Path,
    force: bool,
    ledger: Path,
) -> None:
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    templates.filters |= {"percent": "{:.1%}".format, "number": "{:,}".format}
    text_map, figures = maps.read_map(store, project, model), model.evaluation
    points = text_map.points if text_map else []
    whole = overview.overview(store, project)
    names = sorted({(point.labels or [point.predicted])[0] for point in points})
    page = templates.get_template("report.html").render(
        project=whole,
        model=model,
        volumes=volumes,
        figures=figures,
        matrix=_matrix(figures) if figures and len(model.labels) <= _LARGEST_MATRIX else None,
        # Labelled texts are drawn last, and so on top.
        points=sorted(points, key=lambda point: bool(point.labels)),
        colours=_colours(names, whole.places),
    )
    try:
        with replacing(path, force=force, ledger=ledger) as file:
            file.write(page.encode())
    except OSError as error:
        raise cannot_write(path, error) from None


def _colours(names: list[str], places: dict[str, int]) -> dict[str, str]:
    """Give each label the colour that it has on the pages, and a deleted one the next free."""
    colours, free = palette(), count(max(places.values(), default=-1) + 1)
    own = (places[name] if name in places else next(free) for name in names)
    return {name: colours[place % len(colours)] for name, place in zip(names, own, strict=True)}


def _matrix(figures: Evaluation) -> dict[str, object]:
    """`cells` has texts by given and predicted label. None stands for no label."""
    cells = Counter({(one.label, one.predicted): one.texts for one in figures.confusions})
    for one in figures.classes:
        cells[one.label, one.label] = round(one.recall.value * one.texts)
    columns = dict.fromkeys([*(one.label for one in figures.classes), *(key[1] for key in cells)])
    return {"cells": cells, "columns": list(columns)}
