"""Gathers a project's labels, and checks that they are something to learn from."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.corpus.texts import Listing
from textkin_graphstore.model.uploads import read_upload
from textkin_models.hgat.naming import ENOUGH_WITHOUT_NAME
from textkin_schema.errors import InputError
from textkin_schema.examples import Examples, Text
from textkin_schema.keys import label_key
from textkin_schema.options.training import TrainOptions
from textkin_schema.payloads import LABELLED

logger = logging.getLogger("textkin.workers")

#: A class with fewer labelled texts than this is named in a warning.
THIN = 5
_NAMED_AT_MOST = 20
_WORD_BREAK = re.compile(r"_+|(?<=[a-z]{2})(?=[A-Z][a-z])")

_Labelled = list[tuple[Text, list[str]]]


def names_to_start_from(
    store: Store, project: str, listing: Listing, options: TrainOptions
) -> dict[str, str]:
    """The labels that were added by name and still have few texts, with their descriptions."""
    sizes = Counter(name for labels in listing.labels.values() for name in labels)
    added = projects.label_descriptions(store, project)
    thin = {name: said for name, said in added.items() if sizes[name] < ENOUGH_WITHOUT_NAME}
    if options.encodes_texts:
        return thin
    if bare := [name for name in thin if not sizes[name]]:
        fault = (
            f"Only --method hgat, with an encoder, can learn from a name alone: {_listed(bare)}."
        )
        if len(sizes) < 2:
            raise InputError(f"{fault} Use that, or label some texts.")
        logger.warning("%s The model will not give these labels.", fault)
    return {}


def prompts(names: Sequence[str], descriptions: Mapping[str, str]) -> list[str | None]:
    """For each class, what the encoder reads of its name, if it starts from that."""
    spelt = {name: " ".join(_WORD_BREAK.split(name)).strip() or name for name in descriptions}
    said = {name: f"{spelt[name]}: {d}" if d else spelt[name] for name, d in descriptions.items()}
    return [said.get(name) for name in names]


def class_names(listing: Listing, added: Iterable[str]) -> list[str]:
    names = sorted({name for labels in listing.labels.values() for name in labels}.union(added))
    if not names:
        raise InputError(
            f"None of the project's {len(listing.uids):,} texts has a label, so there is nothing "
            "to learn from. Fill in a `label` column for some rows, or name it with --label-column."
            " `textkin suggest` picks texts worth labelling, and --label-names starts without any."
        )
    if len(names) == 1:
        raise InputError(
            f"The project's only label is {names[0]!r}, so there is nothing to "
            "tell apart. Label some texts of at least one other class."
        )
    return names


def gather(
    store: Store, project: str, listing: Listing, names: Sequence[str], options: TrainOptions
) -> tuple[Examples, Examples | None]:
    """The texts to learn from, and those of the dev file if the method stops early."""
    found = texts.load_with_attributes(store, list(listing.labels), options.recipe.linked_columns)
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


def warnings_for(examples: Examples, names: Sequence[str], added: Collection[str]) -> list[str]:
    warnings = []
    sizes = dict(zip(names, examples.classes.sum(axis=0), strict=True))
    if bare := [name for name in added if not sizes[name]]:
        warnings.append(
            f"These labels have no labelled text, so they are learnt from their names, and how "
            f"well is not measured: {_listed(bare)}. `textkin suggest` picks texts to label."
        )
    if thin := [f"{name} ({n})" for name, n in sizes.items() if n < THIN and name not in added]:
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
