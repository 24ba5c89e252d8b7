"""Gathers a project's labels, and checks that they are something to learn from."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from textkin.graphstore import texts
from textkin.graphstore.connection import Store
from textkin.graphstore.texts import Listing
from textkin.graphstore.uploads import read_upload
from textkin.schema.errors import InputError
from textkin.schema.examples import Examples, Text
from textkin.schema.keys import label_key
from textkin.schema.options import TrainOptions, linked_columns
from textkin.schema.payloads import LABELLED

logger = logging.getLogger(__name__)

#: A class with fewer labelled texts than this is named in a warning.
THIN = 5
_NAMED_AT_MOST = 20

_Labelled = list[tuple[Text, list[str]]]


def class_names(listing: Listing) -> list[str]:
    names = sorted({name for labels in listing.labels.values() for name in labels})
    if not names:
        raise InputError(
            f"None of the project's {len(listing.uids):,} texts has a label, so there is nothing "
            "to learn from. Fill in a `label` column for some rows, or name it with --label-column."
        )
    if len(names) == 1:
        raise InputError(
            f"Every labelled text has the label {names[0]!r}, so there is nothing to "
            "tell apart. Label some texts of at least one other class."
        )
    return names


def gather(
    store: Store, project: str, listing: Listing, options: TrainOptions
) -> tuple[Examples, Examples | None]:
    """The texts to learn from, and those of the dev file if the method stops early."""
    names = class_names(listing)
    found = texts.as_seen(store, list(listing.labels), linked_columns(options.recipe))
    train = [(text, listing.labels[key]) for key, text in found]
    if options.dev is None:
        return Examples.of(train, names), None
    dev = _respelt(LABELLED.load(read_upload(store, project, options.dev)), names)
    if not options.recipe.fit.patience:
        logger.info("%s does not stop early, so it learns from the dev texts too.", options.method)
        known = {text for text, _ in train}
        return Examples.of(train + [pair for pair in dev if pair[0] not in known], names), None
    bodies = {text.body for text, _ in dev}
    apart = [pair for pair in train if pair[0].body not in bodies]
    if len({name for _, labels in apart for name in labels}) < 2:
        raise InputError("The dev file holds the project's own labelled texts. Give it others.")
    if len(apart) < len(train):
        both = len(train) - len(apart)
        logger.warning("%d labelled text(s) are in the dev file too, and are not learnt.", both)
    return Examples.of(apart, names), Examples.of(dev, names)


def warnings_for(examples: Examples, names: Sequence[str]) -> list[str]:
    warnings = []
    sizes = zip(names, examples.classes.sum(axis=0), strict=True)
    if thin := [f"{name} ({size})" for name, size in sizes if size < THIN]:
        warnings.append(
            f"These classes have fewer than {THIN} labelled texts, and will be hard to recognise: "
            f"{_listed(thin)}."
        )
    versions = set(zip(examples.texts, map(np.ndarray.tobytes, examples.classes), strict=True))
    if disputed := sum(count > 1 for count in Counter(text for text, _ in versions).values()):
        warnings.append(
            f"{disputed:,} text(s) occur under more than one label, and are learnt under each."
        )
    return warnings


def _respelt(dev: _Labelled, names: Sequence[str]) -> _Labelled:
    """Without the labels that the project lacks, which no model could give."""
    name_of = {label_key(name): name for name in names}
    unknown = {name for _, labels in dev for name in labels if label_key(name) not in name_of}
    respelt = [
        (text, [name_of[label_key(name)] for name in labels if name not in unknown])
        for text, labels in dev
    ]
    kept = [(text, labels) for text, labels in respelt if labels]
    if not kept:
        raise InputError(
            f"The dev file's labels ({_listed(unknown)}) are not the project's ({_listed(names)})."
        )
    if unknown:
        logger.warning("The project lacks these labels of the dev file: %s.", _listed(unknown))
    return kept


def _listed(names: Iterable[str]) -> str:
    ordered = sorted(names)
    more = f" and {len(ordered) - _NAMED_AT_MOST:,} more" if len(ordered) > _NAMED_AT_MOST else ""
    return ", ".join(ordered[:_NAMED_AT_MOST]) + more
