"""Lists the encoders that the labels choose from, and fetches those that can be had."""

import hashlib
import logging
from dataclasses import dataclass
from typing import Self

from textkin_models.encoder import files
from textkin_models.encoder.precision import with_precision
from textkin_models.text.language import (
    ENGLISH_ENCODER,
    GRANITE_MULTILINGUAL,
    MULTILINGUAL_ENCODER,
    SAMPLE,
    default_encoder,
)
from textkin_schema.corpus import Corpus
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.options.training import TrainOptions
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.settings import Settings

logger = logging.getLogger("textkin.models")

#: The first candidate for a language is the best on average.
FOR_ENGLISH = (
    "intfloat/e5-small-v2",
    ENGLISH_ENCODER,
    "ibm-granite/granite-embedding-small-english-r2",
)
FOR_MANY_LANGUAGES = (GRANITE_MULTILINGUAL, MULTILINGUAL_ENCODER)
#: High effort adds this one.
_LARGE_FOR_ENGLISH = ("sentence-transformers/all-mpnet-base-v2",)


@dataclass(frozen=True)
class Candidates:
    """The names or folders of the encoders to choose from."""

    #: The first is the default.
    names: tuple[str, ...]
    #: Whether each pair is a candidate too, as a joined view. The default is then first + last.
    joined: bool = False
    #: This many of the last names are downloaded only if the others fail the labels.
    in_reserve: int = 0
    #: These give each encoder its number format. With none, it is float32.
    settings: Settings | None = None

    @classmethod
    def of(cls, corpus: Corpus, options: TrainOptions, settings: Settings) -> Self:
        """Return those that the settings name, or else those for the corpus's languages."""
        high = options.recipe.high_effort
        if settings.encoder_names:
            return cls(settings.encoder_names, high, settings=settings)
        if default_encoder(list(corpus.bodies(corpus.sample(SAMPLE)))) == ENGLISH_ENCODER:
            return cls(FOR_ENGLISH + _LARGE_FOR_ENGLISH * high, high, settings=settings)
        # The second is twice as large as the first, and better only on opinions.
        return cls(FOR_MANY_LANGUAGES, high, in_reserve=0 if high else 1, settings=settings)

    @property
    def fingerprint(self) -> str:
        named = self.settings.precision if self.settings else "auto"
        offered = repr((self.names, self.joined)) + ("" if named == "auto" else named)
        return hashlib.sha256(offered.encode()).hexdigest()

    def fetch(self, wanted: int, current: EncoderRef | None = None) -> list[EncoderRef]:
        """Pin those on this machine, and download others until there are as many as `wanted`.

        The project's own encoder counts as being here, and keeps its revision and its format.
        """
        members = current.members if current else ()
        own = {ref.name: ref for ref in members if ref.name in self.names and not ref.local}
        found: dict[str, EncoderRef] = {}
        missed, faults, online = [], [], True
        for name in self.names:
            needed = len({*found.values(), *own.values()}) < wanted
            try:
                ref = own.get(name) or files.resolve(name, offline=not (needed and online))
                if self.settings:
                    ref = with_precision(ref, self.settings, [one.identity for one in members])
                found.setdefault(ref.identity, ref)
            except TextkinError as fault:
                if needed:
                    missed.append(name)
                    faults.append(fault)
                    # With no network, each further attempt might wait for its own timeout.
                    online &= isinstance(fault, InputError)
        if not found:
            raise faults[0]
        if missed:
            logger.warning("Training goes on without %s. %s", ", ".join(missed), faults[0])
        return list(found.values())
