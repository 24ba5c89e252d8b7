"""Makes a gazetteer of WordNet's words once, and then keeps it in the cache."""

import contextlib
import logging
import uuid
from pathlib import Path

from textkin_models.entities.gazetteer import Gazetteer
from textkin_models.entities.wordnet_files import FILES, MORE_FILES, WordNetFiles
from textkin_models.entities.wordnet_nouns import Nouns
from textkin_models.entities.wordnet_words import adjectives_and_verbs
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.progress import report_progress
from textkin_schema.settings import Settings

logger = logging.getLogger("textkin.models")

#: Raise this when the rules or the stop words change, so that cached gazetteers are made again.
_RULES_VERSION = 3


def wordnet_gazetteer(
    settings: Settings, common_nouns: bool, more_words: bool = False
) -> Gazetteer:
    """List WordNet's named things and compound nouns, and with `common_nouns` all its nouns.

    `more_words` adds the adjectives and verbs that are not linked as nouns.
    """
    files = WordNetFiles(settings)
    kind = ("nouns" if common_nouns else "names") + "-and-more" * more_words
    fingerprint = files.fingerprint(FILES + MORE_FILES * more_words)
    path = settings.cache / f"wordnet-{kind}-{_RULES_VERSION}-{fingerprint}.gazetteer"
    with contextlib.suppress(OSError, TextkinError):
        return Gazetteer.from_bytes(path.read_bytes())
    report_progress("Reading WordNet")
    try:
        gazetteer = Nouns(files).gazetteer(common_nouns)
        if more_words:
            gazetteer = Gazetteer.merge([gazetteer, adjectives_and_verbs(files)])
    except InputError:
        raise
    except (ValueError, LookupError) as error:
        raise files.damaged(f"a line is not in WordNet's format ({error})") from error
    _save(path, gazetteer.to_bytes())
    return gazetteer


def _save(path: Path, data: bytes) -> None:
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        logger.warning("Could not keep WordNet's entities in %s: %s.", path.parent, error.strerror)
        with contextlib.suppress(OSError):
            partial.unlink()
