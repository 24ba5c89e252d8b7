"""The routes that start a job. Each answers 202 with the job, which `/api/jobs` then follows."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Query, UploadFile

from textkin.client import verbs
from textkin.client.preview import preview
from textkin.client.requests import TrainRequest
from textkin.files.table import open_table
from textkin.stored_project import checked_project_name
from textkin.web import bodies
from textkin.web.bodies import JobStatus
from textkin.web.faults import StrictRoute, without_paths
from textkin.web.files import collected_warnings, uploaded
from textkin.web.service import Existing, Name, Served
from textkin_schema.options.abstain import AbstainOptions
from textkin_schema.options.training import TrainOptions
from textkin_schema.rows import ReadOptions, StoredText

_ROWS_PREVIEWED, _ROWS_LOOKED_AT = 6, 500

router = APIRouter(prefix="/api", route_class=StrictRoute)
# What an empty body means.
_AS_BEFORE, _PLAIN = bodies.Train(), bodies.Evaluate()
_USUAL, _NEWEST = bodies.Survey(), bodies.OfModel()
Reading = Annotated[bodies.Reading, Query()]


@router.post("/preview", tags=["Texts"])
def preview_file(service: Served, file: UploadFile, reading: Reading) -> bodies.Preview:
    """What an ingest would understand of the file. Nothing is stored."""
    upload = uploaded(file, reading.read_options(), service.settings, need_text=False)
    with collected_warnings() as warnings, upload as table:
        first = [row for row in islice(table.rows(), _ROWS_LOOKED_AT) if not row.fault]
        labelled = [row for row in first if row.labels][: _ROWS_PREVIEWED // 2]
        others = [row for row in first if row not in labelled][: _ROWS_PREVIEWED - len(labelled)]
        rows = [
            StoredText(id=row.id or "", text=row.text or "", labels=[*row.labels], extra=row.extra)
            for row in sorted(labelled + others, key=lambda row: row.line)
        ]
        report = preview(table)
    said = [without_paths(warning, service.settings) for warning in warnings]
    return bodies.Preview(report=report, rows=rows, warnings=said)


@router.post("/projects/{project}/ingest", status_code=202, tags=["Texts"])
def ingest_file(service: Served, name: Name, file: UploadFile, reading: Reading) -> JobStatus:
    """Add and update a file's texts and labels. A project that is not there is made."""
    name, how = checked_project_name(name), reading.read_options()
    with uploaded(file, how, service.settings, need_text=False) as table:
        return service.submit(verbs.ingest(service.store, name, table, how, sync=False))


@router.post("/projects/{project}/texts", status_code=202, tags=["Texts"])
def ingest_texts(service: Served, name: Name, body: bodies.Ingest) -> JobStatus:
    """As `ingest`, for texts in JSON."""
    name = checked_project_name(name)
    records = [one.columns | one.model_dump(exclude={"columns"}) for one in body.texts]
    how = ReadOptions(text_column="text", label_column="labels", id_column="id")
    with open_table(records, how) as table:
        return service.submit(verbs.ingest(service.store, name, table, how, sync=False))


@router.post("/projects/{project}/train", status_code=202, tags=["Models"])
def train(service: Served, name: Existing, body: bodies.Train = _AS_BEFORE) -> JobStatus:
    """Train the next model. `options` are the settings of `textkin train --set`."""
    asked = {key: value for key, value in body if value is not None and key != "classify"}
    if body.method is None:
        return service.submit(verbs.retrain(service.store, name, asked, body.classify))
    request = TrainRequest(verbs.with_changes(TrainOptions.of(body.method), **asked))
    return service.submit(verbs.train(service.store, name, request, body.classify))


@router.post("/projects/{project}/evaluate", status_code=202, tags=["Models"])
def evaluate(service: Served, name: Existing, body: bodies.Evaluate = _PLAIN) -> JobStatus:
    """Cross-validate a model's settings on the labels as they are now."""
    caution = AbstainOptions(min_score=body.min_score, target_precision=body.target_precision)
    return service.submit(verbs.cross_validate(service.store, name, body.model, caution))


@router.post("/projects/{project}/batch", status_code=202, tags=["Answers"])
def classify_batch(
    service: Served,
    name: Existing,
    asked: Annotated[bodies.Batch, Query()],
    file: UploadFile | None = None,
) -> JobStatus:
    """Classify a file's texts. With no file: the unlabelled texts, whose answers are recorded."""
    store, how = service.store, asked.read_options()
    options = asked.model, None, asked.caution()
    if file is None:
        verb = verbs.classify(store, name, None, how, *options, labelled_too=asked.labelled_too)
        return service.submit(verb)
    with uploaded(file, how, service.settings, need_text=True) as table:
        verb = verbs.classify(store, name, table.rows(), how, *options, resumable=False)
        return service.submit(verb)


@router.post("/projects/{project}/suggest", status_code=202, tags=["Advice"])
def suggest(service: Served, name: Existing, body: bodies.Survey = _USUAL) -> JobStatus:
    """Pick the texts to label next. It needs no labels and no model."""
    return service.submit(verbs.survey(service.store, name, "suggest", **dict(body)))


@router.post("/projects/{project}/audit", status_code=202, tags=["Advice"])
def audit(service: Served, name: Existing, body: bodies.Survey = _USUAL) -> JobStatus:
    """Find doubtful labels, near-duplicates, and groups of texts that fit no label."""
    return service.submit(verbs.survey(service.store, name, "audit", **dict(body)))


@router.post("/projects/{project}/map", status_code=202, tags=["Advice"])
def draw_map(service: Served, name: Existing, body: bodies.OfModel = _NEWEST) -> JobStatus:
    """Lay out a sample of the texts by a model's embeddings. The map is kept with the model."""
    return service.submit(verbs.draw_map(service.store, name, body.model))
