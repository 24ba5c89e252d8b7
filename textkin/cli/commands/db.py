"""The db commands, which look after the Neo4j server that textkin manages."""

from typing import Annotated

import typer

from textkin.cli import flags
from textkin.cli.commands import web
from textkin.cli.terminal import show, show_json

app = typer.Typer(help="Start, stop or look at the managed Neo4j.", no_args_is_help=True)


@app.command()
def start(
    cut_log: Annotated[
        bool, typer.Option("--cut-log", help="Give up the writes after damage in its log.")
    ] = False,
    json: flags.Json = False,
) -> None:
    """Start the server. Other commands do so when they need it."""
    _act("start", json, cut_log=cut_log)


@app.command()
def stop(json: flags.Json = False) -> None:
    """Stop the server. Its data stays."""
    _act("stop", json)


@app.command()
def status(
    credentials: Annotated[
        bool, typer.Option("--credentials", help="Show its user and password, for other tools.")
    ] = False,
    json: flags.Json = False,
) -> None:
    """Say whether the server is running, and where."""
    _act("status", json, credentials)


@app.command()
def browser(port: web.Port = 0, no_open: web.NoOpen = False) -> None:
    """Open Neo4j Browser on the managed server, and keep both up until Ctrl-C."""
    from textkin.web import neo4j_browser, serving
    from textkin_graphstore import startup
    from textkin_graphstore.server.browser import browser_jar
    from textkin_schema.settings import load_settings

    settings = load_settings()
    with startup.kept_up(settings) as login, serving.listen("127.0.0.1", port) as ours:
        app = neo4j_browser.browser_app(browser_jar(settings), login)
        address = serving.address_of(ours) + neo4j_browser.start_page(login)
        password = login.password and login.password.get_secret_value()
        web.announce(
            address,
            no_open,
            f"Neo4j Browser is at {address}",
            f"Sign in as {login.user} with the password {password}",
            "Unlike `textkin cypher`, it can change and delete what is stored.",
        )
        serving.run(app, ours)


def _act(action: str, json: bool, with_credentials: bool = False, cut_log: bool = False) -> None:
    from textkin_graphstore import startup
    from textkin_graphstore.server import launcher
    from textkin_schema.settings import load_settings

    settings = load_settings()
    if action == "start":
        found = startup.start(settings, cut_log)
    else:
        found = launcher.stop(settings) if action == "stop" else launcher.status(settings)
    facts = found.model_dump(mode="json")
    # A password that the user has set is theirs to know, and is never shown.
    if with_credentials and found.state == "running":
        login = launcher.credentials(settings)
        facts |= {
            "user": login.user,
            "password": login.password and login.password.get_secret_value(),
        }
    if json:
        return show_json(facts)
    if found.memory_bytes:
        facts["memory"] = f"{facts.pop('memory_bytes') / 2**20:,.0f} MB"
    if found.idle_minutes is not None:
        facts["idle_minutes"] = f"{found.idle_minutes:.0f}"
    show(f"{name.replace('_', ' ')}: {value}" for name, value in facts.items() if value is not None)
