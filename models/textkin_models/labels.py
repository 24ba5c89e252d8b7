"""Gathers a corpus's labels, and checks that they are something to learn from."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from textkin_models.cleaning.cleaner import Cleaner
from textkin_schema.corpus import Corpus, Listing
from textkin_schema.errors import InputError
from textkin_schema.examples import Examples, Text
from textkin_schema.keys import label_key
from textkin_schema.options.training import TrainOptions

logger = logging.getLogger("textkin.models")

#: A class with fewer labelled texts than this is named in a warning.
THIN = 5
#: A class with this many labelled texts needs its name to find it no others.
ENOUGH_WITHOUT_NAME = 20
_NAMED_AT_MOST = 20
_WORD_BREAK = re.compile(r"_+|(?<=[a-z]{2})(?=[A-Z][a-z])")

LabelledTexts = Sequence[tuple[Text, list[str]]]


class Prompt(NamedTuple):
    """What the encoder reads of a class's name."""

    text: str
    #: The class was added by its name and has few labelled texts, so the name must find it some.
    seeds: bool


@dataclass(frozen=True)
class TrainingSet:
    """The classes, and the labelled texts that a model learns them from."""

    names: list[str]
    examples: Examples
    #: The texts of a dev file, if the method stops early.
    dev: Examples | None
    #: The classes that are learnt from their names too, with their descriptions.
    descriptions: dict[str, str]

    @property
    def multi_label(self) -> bool:
        return bool((self.examples.classes.sum(axis=1) > 1).any())

    def holders(self, corpus: Corpus) -> list[int | None]:
        """Return the uid of each example's text. That of a dev file has none."""
        uids = defaultdict(list)
        for (uid, labels), text in zip(
            corpus.labels.items(), corpus.read([*corpus.labels]), strict=True
        ):
            uids[text, tuple(labels)].append(uid)
        examples = zip(self.examples.texts, self.examples.classes, strict=True)
        copies = (uids[text, tuple(compress(self.names, row))] for text, row in examples)
        return [left.pop(0) if left else None for left in copies]

    @property
    def prompts(self) -> list[Prompt]:
        added = self.descriptions
        return [Prompt(prompt_for(name, added.get(name, "")), name in added) for name in self.names]

    @property
    def warnings(self) -> list[str]:
        warnings, examples, added = [], self.examples, self.descriptions
        sizes = dict(zip(self.names, examples.classes.sum(axis=0), strict=True))
        if bare := [name for name in added if not sizes[name]]:
            warnings.append(
                "These labels have no labelled text, so they are learnt from their names, and how "
                f"well is not measured: {_listed(bare)}. `textkin suggest` picks texts to label."
            )
        if thin := [f"{name} ({n})" for name, n in sizes.items() if n < THIN and name not in added]:
            warnings.append(
                f"These classes have fewer than {THIN} labelled texts, and will be hard to "
                f"recognise: {_listed(thin)}."
            )
        versions = set(zip(examples.texts, map(np.ndarray.tobytes, examples.classes), strict=True))
        if disputed := sum(count > 1 for count in Counter(text for text, _ in versions).values()):
            warnings.append(
                f"{disputed:,} text(s) occur under more than one label, and are learnt under each."
            )
        return warnings


def prompt_for(name: str, description: str) -> str:
    spelt = " ".join(_WORD_BREAK.split(name)).strip() or name
    return f"{spelt}: {description}" if description else spelt


def gather_labels(
    corpus: Corpus, options: TrainOptions, added: Mapping[str, str], dev: LabelledTexts | None
) -> TrainingSet:
    """Read the labelled texts. `added` has the descriptions of labels that were added by name."""
    names, descriptions = classes_of(corpus, options, added)
    train = list(zip(corpus.read(list(corpus.labels)), corpus.labels.values(), strict=True))
    watched = None
    if dev is not None:
        read = Cleaner(corpus.cleaning).read
        dev = [(text._replace(body=read(text.body)), labels) for text, labels in dev]
        train, dev = _with_dev(train, _respelt(dev, names), options)
        watched = Examples.of(dev, names) if dev else None
    if several := sum(len(set(labels)) > 1 for _, labels in train):
        logger.info("%d text(s) have several labels, so the model can give several.", several)
    return TrainingSet(names, Examples.of(train, names), watched, descriptions)


def classes_of(
    listing: Listing, options: TrainOptions, added: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """Return the names of the classes, and the descriptions of those that have few texts yet."""
    sizes = Counter(name for labels in listing.labels.values() for name in labels)
    thin = {name: said for name, said in added.items() if sizes[name] < ENOUGH_WITHOUT_NAME}
    if not options.encodes_texts:
        _refuse_bare_names([name for name in thin if not sizes[name]], len(sizes))
        thin = {}
    names = sorted({*sizes, *thin})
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
    return names, thin


def _refuse_bare_names(bare: list[str], other_classes: int) -> None:
    fault = f"Only --method hgat, with an encoder, can learn from a name alone: {_listed(bare)}."
    if bare and other_classes < 2:
        raise InputError(f"{fault} Use that, or label some texts.")
    if bare:
        logger.warning("%s The model will not give these labels.", fault)


def _with_dev(
    train: list[tuple[Text, list[str]]], dev: LabelledTexts, options: TrainOptions
) -> tuple[list[tuple[Text, list[str]]], LabelledTexts]:
    """Return the texts to learn from, and those to stop early by."""
    if not options.recipe.fit.patience:
        logger.info("%s does not stop early, so it learns from the dev texts too.", options.method)
        known = {text for text, _ in train}
        return train + [pair for pair in dev if pair[0] not in known], []
    bodies = {text.body for text, _ in dev}
    apart = [pair for pair in train if pair[0].body not in bodies]
    if len({name for _, labels in apart for name in labels}) < 2:
        raise InputError("The dev file holds the project's own labelled texts. Give it others.")
    if both := len(train) - len(apart):
        logger.warning("%d labelled text(s) are in the dev file too, and are not learnt.", both)
    return apart, dev


def _respelt(dev: LabelledTexts, names: Sequence[str]) -> LabelledTexts:
    """Spell the dev texts' labels as the project does, and drop those that it lacks."""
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
