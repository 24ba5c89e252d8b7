"""The worker command, and the commands that look after jobs."""

from enum import StrEnum
from typing import Annotated

import typer

import textkin
from textkin.cli import flags
from textkin.cli.summaries import reports
from textkin.cli.terminal import present

app = typer.Typer(help="List jobs, or wait for, cancel, retry or fetch one.")
JobId = Annotated[str, typer.Argument(metavar="ID")]


class QueueChoice(StrEnum):
    """The queues that a worker can be told to take work from."""

    all = "all"
    cpu = "cpu"
    gpu = "gpu"


def worker(
    queue: Annotated[
        QueueChoice, typer.Option(help="gpu is the work that a GPU speeds up. A CPU can do it too.")
    ] = QueueChoice.all,
    slots: Annotated[int, typer.Option(min=1, max=256, help="Parts to run at once.")] = 1,
    threads: Annotated[
        int | None, typer.Option(min=1, help="Threads of each slot. Default: cores / slots.")
    ] = None,
    ping: Annotated[
        bool, typer.Option("--ping", help="Only check that a worker on this machine answers.")
    ] = False,
) -> None:
    """Run a Celery worker on TEXTKIN_BROKER_URL."""
    from textkin_schema.jobs import QUEUES
    from textkin_workers.queue import service

    if ping:
        return service.ping()
    queues = [name for name in QUEUES if queue in (name, "all")]
    raise typer.Exit(service.serve(queues, slots, threads))


@app.callback(invoke_without_command=True)
def list_jobs(
    context: typer.Context,
    project: flags.ProjectName = None,
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="The most jobs to list.")] = 20,
    json: flags.Json = False,
) -> None:
    if context.invoked_subcommand:
        return
    found = textkin.Jobs().list(project, limit=limit)
    present({"jobs": found}, reports.of_jobs(found), json)


app.command("list", help="List the newest jobs.")(list_jobs)


@app.command()
def wait(job: JobId, json: flags.Json = False) -> None:
    """Show a job's progress until it ends, and then its summary."""
    report = textkin.Jobs().wait(job)
    present(report, reports.of_job(report), json)


@app.command()
def cancel(job: JobId, json: flags.Json = False) -> None:
    """Stop a job."""
    found = textkin.Jobs().cancel(job)
    present(found, reports.of_jobs([found]), json)


@app.command()
def retry(job: JobId, json: flags.Json = False) -> None:
    """Go on with a failed or cancelled job, from where it stopped."""
    found = textkin.Jobs().retry(job)
    present(found, reports.of_jobs([found]), json)


@app.command()
def result(
    job: JobId,
    out: flags.Out = None,
    source: Annotated[
        str | None, typer.Option(metavar="FILE", help="The job's input, to keep its columns.")
    ] = None,
    force: flags.Force = False,
    json: flags.Json = False,
) -> None:
    """Fetch a job's predictions into --out, as often as you like, or only show its summary."""
    flags.keep_output_apart(out, json)
    jobs = textkin.Jobs()
    report = jobs.result(job, out, source=source, force=force) if out else jobs.wait(job)
    present(report, reports.of_job(report), json, out)
