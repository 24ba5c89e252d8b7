"""The routes that start a job. Each answers 202 with the job, which `/api/jobs` then follows."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Form, Query, UploadFile
from pydantic import Json

from textkin.client.feeding import preview
from textkin.client.naming import checked_name
from textkin.client.verbs import Opening
from textkin.files.table import open_reader
from textkin.web import bodies
from textkin.web.bodies import JobStatus
from textkin.web.faults import StrictRoute, without_paths
from textkin.web.files import collected_warnings, upload_reader, uploaded
from textkin.web.service import Existing, Name, Served, Service
from textkin_schema.errors import UnclearError
from textkin_schema.rows import ReadOptions, StoredText
from textkin_schema.scope import scope, target_of

_ROWS_PREVIEWED, _ROWS_LOOKED_AT = 6, 500

router = APIRouter(prefix="/api", route_class=StrictRoute)
# These stand in for an empty body.
_AS_BEFORE, _PLAIN = bodies.Train(), bodies.Evaluate()
_USUAL, _NEWEST, _ALL = bodies.Survey(), bodies.OfModel(), bodies.Counting()


@router.post("/preview", tags=["Texts"])
def preview_file(
    service: Served, file: UploadFile, asked: Annotated[bodies.Previewing, Query()]
) -> bodies.Preview:
    """What an ingest would understand of the file, and do in the `project`. Nothing is stored."""
    # A file of only ids and labels is of no use to a project that has yet to be made.
    is_new = asked.project is not None and not service.views.exists(
        service.views.resolve(asked.project)
    )
    upload, how = upload_reader(file, service.settings, need_text=is_new), asked.read_options()
    arrival, unclear, ways = None, None, {}
    with collected_warnings() as warnings, upload as reader:
        if asked.project is None:
            table = reader.table(how)
        else:
            visitor = service.host.visitor(reader, how, asked.as_source)
            project = service.views.resolve(checked_name(asked.project))
            table, _ = visitor.read_in(project)
            try:
                arrival = visitor.into(project)
            except UnclearError as error:
                unclear, ways = str(error), {str(way): said for way, said in error.ways.items()}
        first = [row for row in islice(table.rows(), _ROWS_LOOKED_AT) if not row.fault]
        labelled = [row for row in first if row.labels][: _ROWS_PREVIEWED // 2]
        others = [row for row in first if row not in labelled][: _ROWS_PREVIEWED - len(labelled)]
        rows = [
            StoredText(id=row.id or "", text=row.text or "", labels=[*row.labels], extra=row.extra)
            for row in sorted(labelled + others, key=lambda row: row.line)
        ]
        if arrival and not is_new:
            report = service.host.verbs(arrival.project).foresee(arrival)
        else:
            report = preview(table)
            report.source = arrival.used(None) if arrival else None
    said = [without_paths(warning, service.settings) for warning in warnings]
    return bodies.Preview(report=report, rows=rows, warnings=said, unclear=unclear, ways=ways)


@router.post("/projects/{project}/ingest", status_code=202, tags=["Texts"])
def ingest_file(
    service: Served,
    name: Name,
    file: UploadFile,
    asked: Annotated[bodies.Upload, Query()],
    then: Annotated[Json[bodies.Then] | None, Form()] = None,
) -> JobStatus:
    """Add and update a file's texts and labels. A project that is not there is made.

    `then` starts more jobs behind this one, which go ahead even if the caller goes away.
    """
    name, how = checked_name(name), asked.read_options()
    verbs, then = service.host.verbs, then or bodies.Then()
    # What would be refused is refused before the first job begins.
    following = [_training(service, name, then.train)] if then.train else []
    if then.classify:
        service.views.model(name, None)
    need_text = then.classify or not service.views.exists(name)
    with upload_reader(file, service.settings, need_text) as reader:
        arrival = service.host.visitor(reader, how, asked.as_source).into(name)
        job = service.host.start(verbs(name).ingest(arrival))
        assert job.sent and job.sent.source and job.sent.source.number
        if then.train and not target_of(name):
            further = [target for target, labels in job.sent.targets.items() if len(labels) > 1]
            following += [_training(service, scope(name, one), then.train) for one in further]
        elif then.classify:
            source = job.sent.source.number, job.options.original, arrival.table
            columns = service.project(name).sources.columns()
            following += [verbs(column).classify_source(*source) for column in columns]
        for opening in following:
            service.host.start(opening)
    return service.status_of(job)


@router.post("/projects/{project}/texts", status_code=202, tags=["Texts"])
def ingest_texts(service: Served, name: Name, body: bodies.Ingest) -> JobStatus:
    """As `ingest`, for texts in JSON."""
    name = checked_name(name)
    records = [one.columns | one.model_dump(exclude={"columns"}) for one in body.texts]
    how = ReadOptions(text_column="text", label_column="labels", id_column="id")
    with open_reader(records) as reader:
        arrival = service.host.visitor(reader, how, body.as_source).into(name)
        return service.submit(service.host.verbs(name).ingest(arrival))


@router.post("/projects/{project}/train", status_code=202, tags=["Models"])
def train(service: Served, name: Existing, body: bodies.Train = _AS_BEFORE) -> JobStatus:
    """Train the next model. `options` are the settings of `textkin train --set`."""
    return service.submit(_training(service, name, body))


def _training(service: Service, name: str, body: bodies.Train) -> Opening:
    asked = {key: value for key, value in body if value is not None and key != "classify"}
    return service.host.verbs(name).retrain(asked, body.classify)


@router.post("/projects/{project}/evaluate", status_code=202, tags=["Models"])
def evaluate(service: Served, name: Existing, body: bodies.Evaluate = _PLAIN) -> JobStatus:
    """Cross-validate a model's settings on the labels as they are now."""
    return service.submit(
        service.host.verbs(name).cross_validate(body.model, body.abstain(), body.by)
    )


@router.post("/projects/{project}/volumes", status_code=202, tags=["Advice"])
def count_volumes(service: Served, name: Existing, body: bodies.Counting = _ALL) -> JobStatus:
    """Count the texts of each label, the share that the model routes, and both over time."""
    return service.submit(service.host.verbs(name).volumes(**dict(body)))


@router.post("/projects/{project}/batch", status_code=202, tags=["Answers"])
def classify_batch(
    service: Served,
    name: Existing,
    asked: Annotated[bodies.Batch, Query()],
    file: UploadFile | None = None,
) -> JobStatus:
    """Classify a file's texts. With no file: the unlabelled texts, whose answers are recorded."""
    verbs, how = service.host.verbs(name), asked.read_options()
    options = asked.model, None, asked.abstain()
    if file is None:
        return service.submit(verbs.classify(None, how, *options, labelled_too=asked.labelled_too))
    how = how.preferring(service.views.model(name, asked.model).text_columns)
    with uploaded(file, how, service.settings, need_text=True) as table:
        return service.submit(verbs.classify(table.rows(), how, *options, resumable=False))


@router.post("/projects/{project}/suggest", status_code=202, tags=["Advice"])
def suggest(service: Served, name: Existing, body: bodies.Survey = _USUAL) -> JobStatus:
    """Pick the texts to label next. It needs no labels and no model."""
    return service.submit(service.host.verbs(name).survey("suggest", **dict(body)))


@router.post("/projects/{project}/audit", status_code=202, tags=["Advice"])
def audit(service: Served, name: Existing, body: bodies.Survey = _USUAL) -> JobStatus:
    """Find doubtful labels, near-duplicates, and groups of texts that fit no label."""
    return service.submit(service.host.verbs(name).survey("audit", **dict(body)))


@router.post("/projects/{project}/map", status_code=202, tags=["Advice"])
def draw_map(service: Served, name: Existing, body: bodies.OfModel = _NEWEST) -> JobStatus:
    """Lay out a sample of the texts by a model's embeddings. The map is kept with the model."""
    return service.submit(service.host.verbs(name).draw_map(body.model))
