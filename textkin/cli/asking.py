"""Asks before something is destroyed."""

import sys

import typer

from textkin.cli.terminal import clear_progress, visible
from textkin_schema.errors import InputError


def agrees(consequence: str, yes: bool) -> bool:
    if yes:
        return True
    if not sys.stdin.isatty():
        raise InputError(f"{consequence} Nothing was changed. Pass --yes to go on.")
    clear_progress()
    return typer.confirm(f"{visible(consequence)} Go on?", err=True)


def confirm(consequence: str, yes: bool) -> None:
    if not agrees(consequence, yes):
        raise InputError("That was declined, so nothing was changed.")
