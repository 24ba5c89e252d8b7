"""The flags that several commands share, and the decorators that give a command its flags."""

import functools
import inspect
import operator
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Annotated, Any, TypeVar, is_typeddict

import typer
from typer.core import TyperGroup, TyperOption

from textkin.client.arguments import Flag, TrainArgs, flags_of, one_of
from textkin.files.formats import FORMATS
from textkin_schema.errors import InputError

Command = TypeVar("Command", bound=Callable[..., None])


def text_flag(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


def switch(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


def _option(flag: Flag) -> Any:
    name, _, metavar = flag.usage.partition(" ")
    shown = flag.default is not None
    return typer.Option(name, metavar=metavar or None, help=flag.help, show_default=shown)


_ENDINGS = one_of(f".{format_.endings[0]}" for format_ in FORMATS.values() if format_.writer)

ProjectName = Annotated[
    str | None, text_flag("--project", "NAME", "The project, or PROJECT:COLUMN.")
]
Json = Annotated[bool, switch("--json", "Print one JSON document.")]
Out = Annotated[str | None, text_flag("--out", "FILE", f"Ends in {_ENDINGS}, or is -.")]
Force = Annotated[bool, switch("--force", "Replace a file that is already there.")]
Model = Annotated[int | None, text_flag("--model", "N", "Default: the promoted or newest one.")]
Detach = Annotated[bool, switch("--detach", "Leave the job to the workers, and print its id.")]
Yes = Annotated[bool, switch("--yes", "Do not ask before removing anything.")]
Encoder = Annotated[str | None, _option(flags_of(TrainArgs)["encoder"])]
Set = Annotated[list[str] | None, _option(flags_of(TrainArgs)["options"])]


def pairs(typed: Iterable[str] | None, flag: str, example: str) -> list[tuple[str, str]]:
    parts = [pair.partition("=") for pair in typed or []]
    if wrong := [name for name, equals, _ in parts if not equals]:
        raise InputError(f"{flag} takes NAME=VALUE, as in {flag} {example}, but got {wrong[0]!r}.")
    return [(name, value) for name, _, value in parts]


def settings_in(typed: Iterable[str] | None) -> dict[str, str]:
    given = pairs(typed, "--set", "topics=30")
    return {name.strip().replace("-", "_"): value.strip() for name, value in given}


def _names_in(typed: Iterable[str]) -> list[str] | None:
    return [name for names in typed for name in names.split(",") if name.strip()] or None


#: These turn what was typed into the argument, for the few flags where the two differ.
_PARSERS: dict[str, Callable[[Any], object]] = {
    "options": settings_in,
    "label_names": _names_in,
    "evaluate": operator.not_,
}


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show each parameter that is a group, such as `TrainArgs`, as the flags of that group.

    The command is given the group's arguments as one dictionary.
    """
    signature, groups = inspect.signature(command), {}
    shown: list[inspect.Parameter] = []
    for parameter in signature.parameters.values():
        if is_typeddict(parameter.annotation):
            groups[parameter.name] = flags_of(parameter.annotation)
            shown += (_parameter(*named) for named in groups[parameter.name].items())
        else:
            shown.append(parameter)

    @functools.wraps(command)
    def with_flags(**typed: Any) -> None:
        for group, names in groups.items():
            given = {name: value for name in names if (value := typed.pop(name)) is not None}
            typed[group] = {n: _PARSERS[n](v) if n in _PARSERS else v for n, v in given.items()}
        command(**typed)

    with_flags.__signature__ = signature.replace(parameters=shown)  # type: ignore[attr-defined]
    return with_flags


def _parameter(name: str, flag: Flag) -> inspect.Parameter:
    takes = flag.takes if flag.default is not None else flag.takes | None
    kind, annotation = inspect.Parameter.KEYWORD_ONLY, Annotated[takes, _option(flag)]
    return inspect.Parameter(name, kind, default=flag.default, annotation=annotation)


class StrictGroup(TyperGroup):
    """A strict group refuses a flag that takes one value and is given twice, at any depth."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        resolved = super().resolve_command(ctx, args)
        _refuse_repeats(ctx, *resolved[1:])
        return resolved


def _refuse_repeats(parent: Any, command: Any, typed: list[str]) -> None:
    """The parser would keep the last value without a word. It reports other mistakes later."""
    if command is None:
        return
    context = command.context_class(command, parent=parent, resilient_parsing=True)
    _, rest, given = command.make_parser(context).parse_args(list(typed))
    for flag, count in Counter(given).items():
        if count > 1 and isinstance(flag, TyperOption) and not (flag.multiple or flag.is_flag):
            raise InputError(f"{flag.opts[0]} takes one value, but was given {count} times.")
    if rest and isinstance(command, TyperGroup):
        _refuse_repeats(context, command.get_command(context, rest[0]), rest[1:])


def keep_output_apart(out: str | None, json: bool) -> None:
    if json and out == "-":
        raise InputError("--json and --out - both need standard output. Give --out a file.")


def listing_by_default(app: typer.Typer, name: str = "list") -> Callable[[Command], Command]:
    """Make a function both the group's command of this `name` and what the bare group does."""

    def register(command: Command) -> Command:
        signature = inspect.signature(command)

        def bare(context: typer.Context, **given: Any) -> None:
            if context.invoked_subcommand is None:
                command(**given)
            elif any(given[one] != flag.default for one, flag in signature.parameters.items()):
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
        app.command(name)(command)
        return command

    return register
