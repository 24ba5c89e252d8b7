"""Checks the labels and texts that a person has typed."""

from collections.abc import Iterable, Mapping

from textkin_schema.errors import InputError
from textkin_schema.keys import label_key
from textkin_schema.limits import MAX_LABEL_CHARS, MAX_TEXT_CHARS

_NAMED_AT_MOST = 20


def names_today(
    learnt: Iterable[str], renamed: Mapping[str, str | None], texts: Mapping[str, int]
) -> dict[str, str]:
    """Map a label's key to its current name, for a file that may be older than a rename.

    An old name that texts have again, according to the counts in `texts`, keeps its new meaning.
    """
    today = {name: renamed.get(name) or name for name in learnt}
    older = {label_key(then): now for then, now in today.items()}
    again = {label_key(name): name for name in texts if texts[name] and label_key(name) in older}
    return older | again | {label_key(now): now for now in today.values()}


def learnt_name(name: str, learnt: Iterable[str], renamed: Mapping[str, str | None]) -> str:
    """Return a model's own name for a label, which may have been renamed since."""
    then = {label_key(now): old for old, now in renamed.items() if now}
    own = {label_key(one) for one in learnt}
    key = label_key(checked_name(name))
    return name if key in own else then.get(key, name)


def checked_name(name: str) -> str:
    """Validate a label's name, and strip it as a file's cell would be."""
    if not isinstance(name, str) or not 0 < len(name.strip()) <= MAX_LABEL_CHARS:
        raise InputError(f"A label's name must be a text of 1 to {MAX_LABEL_CHARS} characters.")
    return storable(name).strip()


def checked_text(text: object) -> str:
    if not isinstance(text, str) or len(text) > MAX_TEXT_CHARS:
        raise InputError(f"A text must be a string of at most {MAX_TEXT_CHARS:,} characters.")
    return storable(text)


def storable(text: str) -> str:
    """Refuse lone surrogates, which Python makes of bytes from a terminal in another encoding."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{text!r} is not valid Unicode. Set the terminal to UTF-8.") from None
    return text


def stored_name(
    name: str, known: Iterable[str], holder: str = "project", what: str = "label"
) -> str:
    """Return a label or a column as its holder spells it, and refuse an unknown one."""
    key = label_key(checked_name(name))
    names = {label_key(one): one for one in known}
    if key not in names:
        listed = [*names.values()][:_NAMED_AT_MOST] + ["..."] * (len(names) > _NAMED_AT_MOST)
        raise InputError(
            f"There is no {what} {name!r}. The {holder} has: {', '.join(listed) or 'none'}."
        )
    return names[key]
