"""The keyword arguments that several verbs share, each defined once.

Python takes them as `**arguments: Unpack[...]`, and the command line and the HTTP bodies are built
from them. This module is imported for `--help`, so it must import nothing heavy.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias, TypedDict

from pydantic import ValidationError

from textkin.files.formats import FORMATS
from textkin_schema.errors import InputError
from textkin_schema.options.abstain import AbstainOptions
from textkin_schema.options.training import PRESETS, TrainOptions
from textkin_schema.rows import ReadOptions

StrPath: TypeAlias = str | os.PathLike[str]
#: A source is a file or a folder, or texts, records, columns, a data frame or a dataset.
Source: TypeAlias = StrPath | Iterable[object]
#: Labels are given as one name, as several, or as descriptions by name.
LabelNames: TypeAlias = str | Iterable[str] | Mapping[str, str | None]


@dataclass(frozen=True)
class Flag:
    """How an argument is spelt outside Python."""

    #: The flag's name, followed by its metavar if it takes a value.
    usage: str
    help: str
    #: The type of the typed value. A list means that the flag can be repeated.
    takes: Any = str
    default: object = None
    #: Whether the HTTP API takes this training argument. One that can name a file must not say so.
    over_http: bool = False


def one_of(choices: Iterable[str]) -> str:
    *others, last = choices
    return f"{', '.join(others)} or {last}"


# Variants such as hgat-paper are listed after the methods that they vary.
_METHODS = one_of(sorted(PRESETS, key=lambda name: "-" in name))
_ENCODERS = "A Hugging Face name, a folder, none, or auto: the best. Default: as before."
_ENTITIES = "wordnet, phrases, capitals, tagme, none, auto or a file. Default: as before."
_LINK = "Link texts that share its values, or none. Default: as before."
_USUAL = TrainOptions()


class TrainArgs(TypedDict, total=False):
    """The arguments that say how to train.

    An argument that `TrainRequest` does not know by name changes the method's setting of the same
    name. So a new flag needs a line here and a field in the method's recipe.
    """

    method: Annotated[str, Flag("--method NAME", f"{_METHODS}.", str, _USUAL.method, True)]
    effort: Annotated[
        str, Flag("--effort LEVEL", "high tries larger and tuned encoders.", str, "normal", True)
    ]
    encoder: Annotated[str | None, Flag("--encoder NAME", _ENCODERS, over_http=True)]
    seed: Annotated[int, Flag("--seed N", "Seeds the training.", int, _USUAL.seed, True)]
    options: Annotated[
        Mapping[str, object] | None,
        Flag("--set NAME=VALUE", "Change a setting of the method.", list[str], over_http=True),
    ]
    dev: Annotated[Source | None, Flag("--dev FILE", "Labelled texts to stop the training by.")]
    link: Annotated[
        str | Sequence[str] | None,
        Flag("--link COLUMN", _LINK, list[str], over_http=True),
    ]
    entities: Annotated[
        StrPath | Sequence[StrPath] | None, Flag("--entities SOURCE", _ENTITIES, list[str])
    ]
    entity_vectors: Annotated[
        StrPath | None,
        Flag("--entity-vectors FILE", "Entities' vectors, in word2vec format, or none."),
    ]
    label_names: Annotated[
        LabelNames | None,
        Flag(
            "--label-names A,B,...",
            "Start these labels from their names, with no labelled text.",
            list[str],
        ),
    ]
    evaluate: Annotated[
        bool, Flag("--no-evaluate", "Leave out cross-validation.", bool, False, True)
    ]


class ThresholdArgs(TypedDict, total=False):
    """The arguments that set the lowest score at which a label is given."""

    min_score: Annotated[
        float | None, Flag("--min-score S", "Give no label that scores less, from 0 to 1.", float)
    ]
    target_precision: Annotated[
        float | None,
        Flag("--target-precision P", "Set that line so that this share of labels is right.", float),
    ]


class AbstainArgs(ThresholdArgs, total=False):
    """The arguments that say when to abstain, and how many runners-up to give."""

    abstain_far: Annotated[
        bool,
        Flag("--abstain-far", "Give no label to texts far from everything labelled.", bool, False),
    ]
    top: Annotated[int, Flag("--top N", "Give the N - 1 runners-up too.", int, 1)]


class VolumeArgs(ThresholdArgs, total=False):
    """The arguments that say which texts count as routed, and where their dates are."""

    date_column: Annotated[
        str | None, Flag("--date-column C", "The column with the dates. Default: detected.")
    ]


class ReadArgs(TypedDict, total=False):
    """The arguments that say how to read a source. Whatever is left out is detected."""

    text_column: Annotated[
        str | int | Sequence[str | int] | None,
        Flag(
            "--text-column C",
            "The column with the texts, by name or number. Repeat it to join several.",
            list[str],
        ),
    ]
    label_column: Annotated[
        str | int | Sequence[str | int] | None,
        Flag(
            "--label-column C",
            "The column with the labels. Repeat it if each class has a 0/1 column.",
            list[str],
        ),
    ]
    also_predict: Annotated[
        str | int | Sequence[str | int] | None,
        Flag("--also-predict C", "A further label column, which gets its own model.", list[str]),
    ]
    id_column: Annotated[
        str | int | None, Flag("--id-column C", "The column with the ids, or none.")
    ]
    #: Only the commands that can do without labels have a flag for this, and they declare it.
    no_labels: bool
    label_separator: Annotated[
        str | None, Flag("--label-separator S", "Between labels in a cell. Default: detected.")
    ]
    missing_label: Annotated[
        str | Sequence[str] | None,
        Flag(
            "--missing-label MARK",
            "A cell that means no label, or '' for none. Default: NA, NULL and the like.",
            list[str],
        ),
    ]
    format: Annotated[str | None, Flag("--format F", f"{one_of(FORMATS)}. Default: detected.")]
    encoding: Annotated[str | None, Flag("--encoding E", "Such as cp1252. Default: detected.")]
    delimiter: Annotated[str | None, Flag("--delimiter D", "Between cells. Default: detected.")]
    quoted: Annotated[
        bool | None, Flag("--quoted/--unquoted", "Whether quotes enclose cells.", bool)
    ]
    header: Annotated[
        bool | None, Flag("--header/--no-header", "Whether a row names the columns.", bool)
    ]
    sheet: Annotated[str | None, Flag("--sheet NAME", "The sheet of a workbook.")]


class TrainReadArgs(TrainArgs, ReadArgs):
    """The arguments of `train`, where those for reading apply to `dev`."""


class ClassifyArgs(AbstainArgs, ReadArgs):
    """The arguments of `classify` and `classify_to`."""


class EvaluateArgs(ThresholdArgs, ReadArgs):
    """The arguments of `evaluate`."""


class RunArgs(TrainArgs, AbstainArgs, ReadArgs):
    """The arguments of `run`."""


def flags_of(group: type) -> dict[str, Flag]:
    hints = group.__annotations__.items()
    return {name: flag for name, hint in hints for flag in getattr(hint, "__metadata__", ())}


def split(arguments: Mapping[str, object], group: type) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the arguments that belong to the group, and the rest."""
    rest = dict(arguments)
    return {name: rest.pop(name) for name in group.__annotations__ if name in rest}, rest


def abstain_options(
    arguments: Mapping[str, object], group: type = AbstainArgs
) -> tuple[AbstainOptions, dict[str, Any]]:
    """Check the arguments that say when to abstain, and return them apart from the rest."""
    given, rest = split(arguments, group)
    return AbstainOptions.checked(given), rest


def read_options(reading: Mapping[str, object]) -> ReadOptions:
    try:
        return ReadOptions.model_validate(reading)
    except ValidationError as error:
        fault = error.errors()[0]
        known = ", ".join(ReadArgs.__annotations__)
        raise InputError(f"{fault['loc'][0]}: {fault['msg']}. The options are: {known}.") from None


def source_choice(typed: object) -> int | Literal["new"] | None:
    """Check an `as_source`, which the command line and HTTP give as a string."""
    if typed is None:
        return None
    if typed == "new":
        return "new"
    if re.fullmatch(r"[0-9]{1,9}", str(typed)):
        return int(str(typed))
    raise InputError(f"--as-source takes a source's number, or new, but got {typed!r:.60}.")
