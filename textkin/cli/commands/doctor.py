"""The doctor command, which checks what textkin needs."""

import typer

import textkin
from textkin.cli import flags
from textkin.cli.terminal import present


def doctor(json: flags.Json = False) -> None:
    """Check Java, the store, the broker, the encoder, disk space and the GPU."""
    checks, lines = textkin.diagnose(), []
    for check in checks:
        lines.append(f"{check.state:<8} {check.name:<8} {check.found}")
        if check.remedy:
            lines.append(f"{'':<17} {check.remedy}")
    present({"checks": checks}, lines, json)
    raise typer.Exit(int(any(check.state == "failed" for check in checks)))
