"""The command line. Commands import their work when they run, so that --help answers at once."""

import atexit
import gc
import signal
import sys
import threading

import typer

from textkin.cli.commands import (
    advice,
    db,
    explore,
    groups,
    jobs,
    labels,
    models,
    projects,
    texts,
    verbs,
    volumes,
    web,
)
from textkin.cli.flags import StrictGroup
from textkin.cli.terminal import reporting, show_error
from textkin.installation import naming_what_is_missing, release
from textkin_schema.errors import InputError, TextkinError

app = typer.Typer(
    cls=StrictGroup,
    help="Label short texts from a few examples. Start with: textkin run FILE",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (verbs.run, verbs.ingest, verbs.train, verbs.classify, verbs.evaluate):
    app.command()(command)
for advising in (advice.explain, advice.suggest, advice.audit, groups.drift, web.report, web.serve):
    app.command()(advising)
for reading in (volumes.volumes, explore.cypher, explore.export, explore.status, explore.neighbors):
    app.command()(reading)
for upkeep in (projects.backup, projects.restore, explore.doctor, jobs.worker):
    app.command()(upkeep)
app.add_typer(groups.app, name="discover")
app.add_typer(labels.app, name="labels")
app.add_typer(texts.app, name="texts")
app.add_typer(models.app, name="models")
app.add_typer(projects.app, name="projects")
app.add_typer(jobs.app, name="jobs")
app.add_typer(db.app, name="db")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"textkin {release()}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    # Servers keep a log of their own. Every other command reports on the terminal until it ends.
    if context.invoked_subcommand not in ("serve", "worker"):
        context.with_resource(reporting())


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that arrives in a finaliser, and the command would go on."""
    if issubclass(lost.exc_type, KeyboardInterrupt):
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(lost)


def _skip_last_collection() -> None:
    # triton, which PyTorch may import, prints a list of its objects if they outlive the collection.
    if "triton" not in sys.modules:
        gc.freeze()


def main() -> None:
    # The libraries bring a million objects that never die. Python would walk them again and again
    # as they load, and once more as it ends.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)
    sys.unraisablehook = _repeat_lost_interrupt
    # Leave as on Ctrl-C, so that temporary files go and the job is marked as interrupted.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with naming_what_is_missing():
            app(prog_name="textkin")
    except Exception as error:
        # Ctrl-C can stop a library halfway, so that it fails as it cleans up.
        if _follows_interrupt(error):
            sys.exit(130)
        if not isinstance(error, TextkinError):
            raise
        show_error(str(error))
        sys.exit(2 if isinstance(error, InputError) else 1)


def _follows_interrupt(error: BaseException | None) -> bool:
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None
