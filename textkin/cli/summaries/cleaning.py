"""Says what a model has set aside in its texts."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from textkin_schema.cleaning import Wrapping

_NAMES = {
    "markup": "HTML",
    "quotes": "quoted replies",
    "lines": "greetings, signatures or recurring lines",
    "asides": "sentences beside the point",
}


def of_cleaning(set_aside: "Mapping[Wrapping, int]") -> Iterator[str]:
    if set_aside:
        kinds = "; ".join(f"{_NAMES[kind]} in {n:,} text(s)" for kind, n in set_aside.items())
        yield f"The model set aside {kinds}. --set clean=false reads texts as they are."
