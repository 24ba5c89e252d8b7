"""Tells the whole product from textkin-runtime, which has only what an exported model needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from textkin_schema.errors import TextkinError


def is_whole() -> bool:
    return find_spec("textkin_graphstore") is not None


def release() -> str:
    from importlib.metadata import version  # The import is slow, and few commands need it.

    return version("textkin" if is_whole() else "textkin-runtime")


@contextmanager
def naming_what_is_missing() -> Iterator[None]:
    """Say what to install if textkin-runtime is asked for more than it has."""
    try:
        yield
    except ModuleNotFoundError as error:
        if is_whole():
            raise
        raise TextkinError(
            f"This needs {error.name}, which textkin-runtime does not bring. With its extra "
            "`commands` it runs `classify --exported` and `serve --exported`, and with `sklearn` a "
            "pickled TextkinClassifier. For anything else, install textkin in its place."
        ) from None
