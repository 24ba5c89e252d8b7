"""Loads what a training needs while its caller waits for Neo4j to start and to store texts."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module

_SLOW_IMPORTS = (
    "torch",
    "textkin_workers.steps.plan",
    "textkin_workers.steps.train",
    "sklearn.cluster",
    "sklearn.linear_model",
    "gensim.models",
)


@contextmanager
def warming_up() -> Iterator[None]:
    """Load as much as the block leaves time for. A fault shows when the module is really needed.

    The block must do no maths: SciPy would find torch half imported. No loading outlasts it.
    """
    loader = ThreadPoolExecutor(1, "textkin-warming")
    try:
        loader.submit(_load_language_identifier)
        for module in _SLOW_IMPORTS:
            loader.submit(import_module, module)
        yield
    finally:
        loader.shutdown(cancel_futures=True)


def _load_language_identifier() -> None:
    from textkin_models.text.language import language_identifier

    language_identifier()
