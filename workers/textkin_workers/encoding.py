"""The steps that settle on an encoder and give every body its vector."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.corpus.texts import Listing
from textkin_graphstore.corpus.vectors import Vectors
from textkin_graphstore.model import encoders
from textkin_models.encoder import files as encoder_files
from textkin_schema.jobs import TEXTS_PER_PART, Job, Outcome
from textkin_schema.keys import body_digest, normalise
from textkin_schema.options.hgat import GraphOptions
from textkin_schema.payloads import TO_ENCODE, ToEncode
from textkin_schema.records.encoder import EncoderRef

if TYPE_CHECKING:
    from textkin_models.encoder.encoder import Encoder


def encode(store: Store, job: Job, payload: bytes) -> Outcome:
    ref, uids = TO_ENCODE.load(payload)
    bodies = [normalise(body) for _, body in texts.read_texts(store, uids)]
    encoded = load_encoder(store, job.project, ref).encode(bodies)
    digests = np.array([body_digest(body) for body in bodies], np.int64)
    Vectors(store, job.project, ref.identity).write(digests, encoded.vectors, encoded.cut)
    return Outcome()


def unencoded(
    store: Store, project: str, ref: EncoderRef | None, listing: Listing, options: GraphOptions
) -> list[bytes]:
    """Payloads for `encode`, with one text for each body that has no vector yet."""
    if ref is None or options.as_paper:
        return []
    digests, first = np.unique(listing.digests, return_index=True)
    uids = listing.uids[first[~Vectors(store, project, ref.identity).present(digests)]].tolist()
    starts = range(0, len(uids), TEXTS_PER_PART)
    return [TO_ENCODE.dump(ToEncode(ref, uids[at : at + TEXTS_PER_PART])) for at in starts]


def pin_encoder(store: Store, project: str, name: str) -> EncoderRef:
    """Fix the encoder's version, and make sure that any worker can get it."""
    ref = encoder_files.resolve(name)
    if ref.local and encoders.needs_files(store, project, ref):
        files = encoder_files.pack(ref.name)
        # Unpacking checks the files against the version, before they are stored for good.
        encoder_files.unpack(ref, files, store.settings.cache)
        encoders.write_files(store, project, ref, files)
    return ref


def load_encoder(store: Store, project: str, ref: EncoderRef) -> "Encoder":
    settings = store.settings
    return _loaded(encoder_folder(store, project, ref), settings.device, settings.precision)


def encoder_folder(store: Store, project: str, ref: EncoderRef) -> Path:
    cache = store.settings.cache
    return encoder_files.locate(ref, cache) or encoder_files.unpack(
        ref, encoders.read_files(store, project, ref), cache
    )


@lru_cache(maxsize=2)
def _loaded(folder: Path, device: str, precision: str) -> "Encoder":
    # A caller that only submits jobs pins folders through this module, and needs no torch.
    from textkin_models.device import choose_device
    from textkin_models.encoder.encoder import Encoder

    return Encoder(folder, str(choose_device(device)), precision)
