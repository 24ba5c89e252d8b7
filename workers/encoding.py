"""The steps that settle on an encoder and give every body its vector."""

import logging
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from textkin.analysis import encoder_files
from textkin.graphstore import encoders, projects, texts, trained
from textkin.graphstore.connection import Store
from textkin.graphstore.texts import Listing
from textkin.graphstore.vectors import Vectors
from textkin.schema.encoder import EncoderRef
from textkin.schema.errors import InputError
from textkin.schema.hgat_options import HASHTAGS, GraphOptions, HgatRecipe
from textkin.schema.jobs import Job, Outcome
from textkin.schema.keys import body_digest, label_key, normalise
from textkin.schema.options import NO_ENCODER
from textkin.schema.payloads import ENCODER, TO_ENCODE, ToEncode
from textkin.workers.feeding import TEXTS_PER_PART
from textkin.workers.labels import class_names, names_to_start_from
from textkin.workers.memory import USUAL_WIDTH, Demand, largest_batch

if TYPE_CHECKING:
    from textkin.analysis.encoder import Encoder

logger = logging.getLogger(__name__)

_LANGUAGE_SAMPLE = 400


def plan(store: Store, job: Job, payload: bytes) -> Outcome:
    listing = texts.list_texts(store, job.project)
    # Refuse now what training would refuse after the encoding.
    classes, recipe = 2, job.options.train.recipe
    if job.kind not in ("suggest", "audit"):
        added = names_to_start_from(store, job.project, listing, job.options.train)
        classes = len(class_names(listing, added))
    if not isinstance(recipe, HgatRecipe):
        return Outcome(ENCODER.dump(None))
    largest_batch(Demand(len(listing.uids), classes, USUAL_WIDTH, recipe), store.settings)
    _check_linked(store, job.project, recipe.graph.link)
    ref = job.options.encoder or _choose(store, job, listing)
    parts = unencoded(store, job.project, ref, listing, recipe.graph)
    return Outcome(ENCODER.dump(ref), tuple(parts))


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
    from textkin.analysis.encoder import Encoder
    from textkin.models.device import choose_device

    return Encoder(folder, str(choose_device(device)), precision)


def _check_linked(store: Store, project: str, linked: tuple[str, ...]) -> None:
    columns = projects.extra_columns(store, project)
    for column in linked:
        if column != HASHTAGS and label_key(column) not in map(label_key, columns):
            raise InputError(
                f"No text has a value in a column {column!r} to link. Beside their ids, texts "
                f"and labels they have: {', '.join([*columns, HASHTAGS])}."
            )


def _choose(store: Store, job: Job, listing: Listing) -> EncoderRef | None:
    name = job.options.train.encoder
    if name == NO_ENCODER:
        return None
    if name is None:
        from textkin.analysis.language import ENGLISH_ENCODER, default_encoder

        # In the order of their hashes: a fair sample, and the same one each time.
        first = np.unique(listing.digests, return_index=True)[1][:_LANGUAGE_SAMPLE]
        name = default_encoder([body for _, body in texts.read_texts(store, listing.uids[first])])
        language = "English" if name == ENGLISH_ENCODER else "not all English"
        logger.info("The texts are %s, so the encoder is %s.", language, name)
        for last in trained.list_models(store, job.project)[-1:]:
            if (earlier := last.encoder.name if last.encoder else NO_ENCODER) != name:
                logger.warning(
                    "Model %d had another. To keep it, pass --encoder %s.", last.number, earlier
                )
    return pin_encoder(store, job.project, name)
