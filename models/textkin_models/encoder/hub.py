"""Finds an encoder in Hugging Face's cache, or downloads it there."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm  # type: ignore[import-untyped]

from textkin_models.encoder.folder import (
    CONVERT_WEIGHTS,
    MODULES,
    NEEDED_FILE,
    check_folder,
    fault_in,
)
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.progress import awaiting, report_progress

logger = logging.getLogger("textkin.models")

_TIMEOUT_SECONDS = 10
_REFUSED = (401, 403, 404)
_PICKLED_WEIGHTS = (".bin", ".pt", ".pth", ".ckpt", ".pkl")


def cached_snapshot(repository: str, revision: str) -> Path | None:
    """Return the cached folder of this revision if it is whole, without using the network."""
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        modules = try_to_load_from_cache(repository, MODULES, revision=revision)
    except HFValidationError:
        return None
    # Another program may have fetched the transformer without its pooling. So the list of modules
    # must be cached, or else recorded as absent from the repository.
    if modules is None:
        return None
    if not isinstance(modules, str):
        modules = try_to_load_from_cache(repository, "config.json", revision=revision)
    if not isinstance(modules, str) or fault_in(Path(modules).parent):
        return None
    return Path(modules).parent


def download(repository: str, revision: str) -> Path | None:
    """Fetch one commit into the cache. None means that there is no such model for this user."""
    from huggingface_hub import HfApi, errors, hf_hub_download

    try:
        with silenced("huggingface_hub"), awaiting():
            # This call fails at once with no network, where a download would try again and again.
            model = HfApi().model_info(repository, revision=revision, timeout=_TIMEOUT_SECONDS)
            files = _files_to_download(repository, [s.rfilename for s in model.siblings or []])
            message = "Downloading the encoder %s from Hugging Face. This is done once."
            logger.info(message, repository)
            bar = _progress_bar()
            # This records the commit under the revision's name, so an offline run can find it.
            if HfApi().resolve_revision(repository, revision=revision).resolved != model.sha:
                raise OSError("the model changed during the download")
            # `snapshot_download` would need a listing of the commit, which a mirror may lack.
            fetch = partial(hf_hub_download, repository, revision=model.sha, tqdm_class=bar)
            for file in files:
                snapshot = Path(str(fetch(file))).parents[file.count("/")]
            # The list of modules comes last, since `cached_snapshot` trusts no folder without it.
            with suppress(errors.RemoteEntryNotFoundError):
                fetch(MODULES)
    except InputError:
        raise
    except errors.HFValidationError:
        return None
    # The HTTP library under huggingface_hub, and so its errors, differ between releases.
    except Exception as error:
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code in _REFUSED:
            return None
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise TextkinError(
            f"The encoder {repository} is not on this machine, and downloading it from Hugging "
            f"Face failed ({cause}). Connect to the network for this first use, set HF_ENDPOINT "
            "to a mirror, or give a folder that holds the model with --encoder."
        ) from error
    check_folder(snapshot)
    return snapshot


def _files_to_download(repository: str, listed: list[str]) -> list[str]:
    needed = [file for file in listed if NEEDED_FILE.fullmatch(file) and file != MODULES]
    if not any(file.endswith(".safetensors") for file in needed):
        pickled = any(file.endswith(_PICKLED_WEIGHTS) for file in listed)
        fault = CONVERT_WEIGHTS if pickled else "it has no model.safetensors. Choose another"
        raise InputError(f"The encoder {repository} cannot be used: {fault}.")
    return needed


def _progress_bar() -> type[tqdm]:
    """Make a class of bar that draws nothing, and reports the furthest of the hub's bars."""
    # The hub's threads report one at a time in the caller's context, where its job listens.
    furthest, context, lock = 0, copy_context(), threading.Lock()

    class Bar(tqdm):  # type: ignore[misc]
        """This bar draws nothing, and reports a download's progress to textkin."""

        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})

        def update(self, n: float | None = 1) -> None:
            nonlocal furthest
            with lock:
                self.n += int(n or 0)
                if (self.total or 0) > 2**20 and self.n > furthest:
                    furthest, stage = self.n, "Downloading the encoder (MB)"
                    context.run(report_progress, stage, self.n >> 20, int(self.total) >> 20)

    return Bar


@contextmanager
def silenced(*libraries: str) -> Iterator[None]:
    """Mute libraries that log unasked. Import them first, since that sets their levels."""
    levels = {log: log.level for log in map(logging.getLogger, libraries)}
    for log in levels:
        log.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)
