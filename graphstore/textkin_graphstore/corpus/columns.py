"""Spells a file's other columns as properties of a Text node, for people to query.

textkin itself reads only `extra`, which has them all as JSON.
"""

import json
import re
from collections.abc import Mapping

#: textkin sets these on a Text or finds any node by them, or did so in format 1.
OWN = (
    *("uid", "key", "alias", "project", "graph", "id", "body", "digest", "position", "extra"),
    *("sources", "says", "called", "unlabelled", "target_says", "target_unlabelled"),
    *("added_by", "changed_by", "reworded"),
)
_PREFIX = "column_"
# A name that has the prefix already gets it again, so that no two columns share a property.
_TAKEN = re.compile(f"(?:{_PREFIX})*(?:{'|'.join(OWN)})")
_LONGEST_NAME = 200


def column_properties(cells: Mapping[str, object]) -> dict[str, str | None]:
    """Return `extra` and a property for each cell. Neo4j cannot take every name for one."""
    plain = {
        _PREFIX + name if _TAKEN.fullmatch(name) else name: str(cell)
        for name, cell in cells.items()
        if 0 < len(name) <= _LONGEST_NAME and "\0" not in name
    }
    return {**plain, "extra": json.dumps(cells, ensure_ascii=False) if cells else None}
