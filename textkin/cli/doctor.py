"""doctor: checks what textkin needs."""

import typer

from textkin.cli import flags
from textkin.cli.terminal import reporting, show, show_json


def doctor(json: flags.Json = False) -> None:
    """Check Java, the store, the broker, the encoder, disk space and the GPU."""
    from textkin.doctor import diagnose

    with reporting():
        checks = diagnose()
    if json:
        show_json({"checks": [check.model_dump(mode="json") for check in checks]})
    else:
        for check in checks:
            show([f"{check.state:<8} {check.name:<8} {check.found}"])
            if check.remedy:
                show([f"{'':<17} {check.remedy}"])
    raise typer.Exit(int(any(check.state == "failed" for check in checks)))
