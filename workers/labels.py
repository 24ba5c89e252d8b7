"""Checks that a project's labels are something to learn from."""

from collections import Counter

import numpy as np

from textkin.graphstore.texts import Listing
from textkin.schema.arrays import Ints, Labelled
from textkin.schema.errors import InputError

#: A class with fewer labelled texts than this is named in a warning.
THIN = 5
_NAMED_AT_MOST = 20


def count_labels(listing: Listing) -> dict[str, int]:
    """Labelled texts by label, in the order of the names."""
    counts = Counter(name for names in listing.labels.values() for name in names)
    if not counts:
        raise InputError(
            f"None of the project's {len(listing.uids):,} texts has a label, so there is nothing "
            "to learn from. Fill in a `label` column for some rows, or name it with --label-column."
        )
    if several := [names for names in listing.labels.values() if len(names) > 1]:
        raise InputError(
            f"{len(several):,} of the texts have several labels, such as {several[0]}, and a model "
            "learns one label a text. If that is one label's name, pass --label-separator ''."
        )
    if len(counts) == 1:
        raise InputError(
            f"Every labelled text has the label {next(iter(counts))!r}, so there is nothing to "
            "tell apart. Label some texts of at least one other class."
        )
    return dict(sorted(counts.items()))


def thin_class_warnings(counts: dict[str, int]) -> list[str]:
    thin = [f"{name} ({texts})" for name, texts in counts.items() if texts < THIN]
    if not thin:
        return []
    more = f" and {len(thin) - _NAMED_AT_MOST:,} more" if len(thin) > _NAMED_AT_MOST else ""
    return [
        f"These classes have fewer than {THIN} labelled texts, and will be hard to recognise: "
        f"{', '.join(thin[:_NAMED_AT_MOST])}{more}."
    ]


def disagreement_warnings(labelled: Labelled) -> list[str]:
    pairs = np.unique(np.column_stack([labelled.nodes, labelled.classes.argmax(axis=1)]), axis=0)
    disputed = int((np.unique(pairs[:, 0], return_counts=True)[1] > 1).sum())
    return [f"{disputed:,} text(s) occur under more than one label, and are learnt under each."] * (
        disputed > 0
    )


def labelled_nodes(listing: Listing, names: list[str], nodes: Ints) -> Labelled:
    """`nodes` stand for the labelled texts in the listing's order, which the result forgets."""
    column = {name: place for place, name in enumerate(names)}
    classes = np.zeros((len(nodes), len(names)), bool)
    for row, labels in enumerate(listing.labels.values()):
        classes[row, [column[name] for name in labels]] = True
    return Labelled(nodes, classes).take(np.lexsort((classes.argmax(axis=1), nodes)))
