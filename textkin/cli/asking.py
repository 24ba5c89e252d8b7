"""Asks before something is destroyed, and says afterwards what was done."""

import sys
from collections.abc import Mapping

import typer

from textkin.cli.terminal import clear_progress, show, show_json, visible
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


def done(sentence: str, facts: Mapping[str, object], json: bool) -> None:
    if json:
        show_json(facts)
    else:
        show([sentence])


def some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
