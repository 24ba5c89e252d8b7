"""Lets a group of commands, called with none, list its things."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import typer

from textkin_schema.errors import InputError

Command = TypeVar("Command", bound=Callable[..., None])


def listing_by_default(app: typer.Typer) -> Callable[[Command], Command]:
    """Make a function both the group's `list` command and what the bare group does."""

    def register(command: Command) -> Command:
        signature = inspect.signature(command)

        def bare(context: typer.Context, **given: Any) -> None:
            if context.invoked_subcommand is None:
                command(**given)
            elif any(given[name] != flag.default for name, flag in signature.parameters.items()):
                # A --project that is passed over would send a deletion to the wrong project.
                raise InputError(f"Put the flags after `{context.invoked_subcommand}`.")

        # Typer finds a command's flags in its signature and annotations.
        first = inspect.Parameter(
            "context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context
        )
        with_context = signature.replace(parameters=[first, *signature.parameters.values()])
        bare.__signature__ = with_context  # type: ignore[attr-defined]
        bare.__annotations__ = {"context": typer.Context, **command.__annotations__}
        app.callback(invoke_without_command=True)(bare)
        app.command("list")(command)
        return command

    return register
