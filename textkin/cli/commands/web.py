"""The commands serve and report, which make pages."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import textkin
from textkin.cli import flags
from textkin.cli.terminal import present, reporting, show
from textkin.client.arguments import VolumeArgs

if TYPE_CHECKING:
    from socket import socket

    from textkin_schema.settings import Settings

Port = Annotated[
    int, typer.Option("--port", metavar="N", min=0, max=65535, help="0 takes any that is free.")
]
NoOpen = Annotated[bool, typer.Option("--no-open", help="Do not open a web browser.")]


def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs TEXTKIN_TOKEN.")
    ] = "127.0.0.1",
    port: Port = 8790,
    no_open: NoOpen = False,
    print_token: Annotated[
        bool, typer.Option("--print-token", help="Only print the token that callers need.")
    ] = False,
    exported: Annotated[
        str | None, flags.text_flag("--exported", "FOLDER", "Serve only this model, with no store.")
    ] = None,
    project: flags.ProjectName = None,
) -> None:
    """Serve the web app and the HTTP API, until Ctrl-C."""
    from textkin.web import access, serving
    from textkin_schema.settings import load_settings

    settings = load_settings()
    settings = settings.model_copy(update={"project": project or settings.project})
    access.require_token(settings, host)
    if print_token:
        return show([access.server_token(settings)])
    with serving.listen(host, port) as listener:
        if exported is not None:
            return _serve_exported(Path(exported), settings, listener)
        from textkin_graphstore.server import launcher

        with reporting():
            # Neo4j starts while the rest is imported.
            launcher.launch(settings)
            from textkin.web.app import create_app
            from textkin_graphstore.layout import open_store

            open_store(settings)
        app, address = create_app(settings), serving.address_of(listener)
        with access.opening_page(settings, address) as page:
            announce(
                page,
                no_open,
                f"textkin is at {address} and its API at {address}docs",
                f"To sign a browser in, open {page}",
                "Or give it the output of `textkin serve --print-token` as the password.",
            )
            serving.run(app, listener)


@flags.grouped
def report(
    *,
    out: Annotated[
        str | None, flags.text_flag("--out", "FILE", "Default: PROJECT.report.html.")
    ] = None,
    force: flags.Force = False,
    model: flags.Model = None,
    counting: VolumeArgs,
    project: flags.ProjectName = None,
    json: flags.Json = False,
) -> None:
    """Write one self-contained HTML file with a model's figures, volumes and map."""
    path = textkin.Project(project).report(out, model=model, force=force, **counting)
    present({"output": str(path)}, [f"Wrote {path}."], json)


def _serve_exported(folder: Path, settings: "Settings", listener: "socket") -> None:
    from textkin.web import serving
    from textkin.web.exported import create_exported_app

    app, address = create_exported_app(folder, settings), serving.address_of(listener)
    announce(
        address,
        True,
        f'POST {{"texts": [...]}} to {address}api/classify',
        "Send the output of `textkin serve --print-token` as `Authorization: Bearer TOKEN`.",
    )
    serving.run(app, listener)


def announce(address: str, no_open: bool, *lines: str) -> None:
    """Say where a server is. For a person at a terminal, open it too."""
    show([*lines, "Ctrl-C ends it."])
    sys.stdout.flush()
    if sys.stdout.isatty() and not no_open:
        import threading
        import webbrowser

        # A browser in the terminal would wait for a server that is not serving yet.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
