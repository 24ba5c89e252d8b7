"""The step that checks a training before any work is done, and settles on its encoder."""

import logging

import numpy as np

from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.corpus.texts import Listing
from textkin_graphstore.model import trained
from textkin_models.hgat.memory import USUAL_WIDTH, Demand, largest_batch
from textkin_schema.errors import InputError
from textkin_schema.jobs import Job, Outcome
from textkin_schema.keys import label_key
from textkin_schema.options.hgat import HASHTAGS, HgatRecipe
from textkin_schema.options.training import NO_ENCODER
from textkin_schema.payloads import ENCODER
from textkin_schema.records.encoder import EncoderRef
from textkin_workers.encoding import pin_encoder, unencoded
from textkin_workers.steps.labels import class_names, names_to_start_from

logger = logging.getLogger("textkin.workers")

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
        from textkin_models.text.language import ENGLISH_ENCODER, default_encoder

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
