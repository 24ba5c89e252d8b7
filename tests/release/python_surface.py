"""Describes the documented Python interface, and finds what a later version breaks of it."""

import inspect
import re
import types
import typing

from pydantic import BaseModel

import textkin

METHODS = {
    "Project": "run ingest preview train classify classify_to evaluate explain suggest audit "
    "report subgraph cypher neighbors status export backup submit",
    "Project.labels": "list count add descriptions rename merge delete",
    "Project.texts": "list get relabel delete",
    "Project.models": "list compare pin unpin delete export",
    "Projects": "list get delete restore",
    "Jobs": "list get wait cancel retry result",
    "FastModel": "predict scores classify_to",
    "TextkinClassifier": "fit predict predict_proba score",
}
CONSTRUCTORS = ["Project", "Projects", "Jobs", "FastModel", "TextkinClassifier"]
#: A `**` parameter that does not list its keys stands for these, and for no other keyword.
READING = (
    "text_column label_column id_column no_labels label_separator format encoding delimiter "
    "quoted header sheet"
)
#: This takes the place of a default that the signature does not show.
UNSEEN = "..."
RECORD = re.compile(r"@\w+")


def describe():
    """Return each call's parameters and result, and the fields of each record that is reached."""
    records, calls = {}, {}
    for name in CONSTRUCTORS:
        calls[name] = _parameters(getattr(textkin, name).__init__)
    functions = {"diagnose": textkin.diagnose} | {
        f"{owner}.{name}": getattr(_class_of(owner), name)
        for owner, names in METHODS.items()
        for name in names.split()
    }
    for name, function in functions.items():
        calls[name] = _parameters(function)
        # These return the objects of other libraries, or the estimator itself.
        if not re.fullmatch(r"Project\.subgraph|FastModel\.scores|TextkinClassifier\..*", name):
            calls[name]["returns"] = _spelt(_annotation(function, "return"), records)
    return {"calls": calls, "records": dict(sorted(records.values()))}


def broken_calls(released, current):
    """Yield a line for each way in which a call that used to work would now fail or differ."""
    for name, old in released["calls"].items():
        new = current["calls"][name]
        before, now = old["positional"].split(), new["positional"].split()
        if now[: len(before)] != before:
            yield f"{name} took {before} by position, and now takes {now}."
        before, now = _defaults(old), _defaults(new)
        for key, default in before.items():
            if key not in now:
                yield f"{name} no longer takes {key}."
            elif default and now[key] != default and not _both_optional(default, now[key]):
                yield f"{name} had {key}={default}, and now has {now[key] or 'no default'}."
        yield from (f"{name} now needs {key}." for key in now if key not in before and not now[key])


def broken_records(released, current):
    """Yield a line for each result or field that is gone or has another type.

    Records are paired by where they are found, so their classes can be renamed.
    """
    pending = [
        (name, call["returns"], current["calls"][name]["returns"])
        for name, call in released["calls"].items()
        if "returns" in call
    ]
    seen = set()
    while pending:
        place, before, now = pending.pop()
        if RECORD.sub("@", before) != RECORD.sub("@", now):
            yield f"{place} was {before}, and is now {now}."
            continue
        for old, new in set(zip(RECORD.findall(before), RECORD.findall(now), strict=True)) - seen:
            seen.add((old, new))
            pending += [
                (f"{old}.{field}", spelt, current["records"][new].get(field, "missing"))
                for field, spelt in released["records"][old].items()
            ]


def _class_of(owner):
    name, _, part = owner.partition(".")
    found = getattr(textkin, name)
    if not part:
        return found
    attribute = getattr(found, part)
    return _annotation(getattr(attribute, "fget", None) or attribute.func, "return")


def _annotation(function, name):
    """Resolve one annotation alone, since others may name what only a type checker imports."""
    function = inspect.unwrap(function)
    holder = types.SimpleNamespace(__annotations__={name: function.__annotations__.get(name)})
    return typing.get_type_hints(holder, function.__globals__)[name]


def _parameters(function):
    positional, keywords = [], []
    for name, parameter in inspect.signature(function).parameters.items():
        if name == "self":
            continue
        if parameter.kind is parameter.VAR_POSITIONAL:
            positional.append("*")
        elif parameter.kind is parameter.VAR_KEYWORD:
            keywords += _unpacked(_annotation(function, name))
        else:
            if parameter.kind is not parameter.KEYWORD_ONLY:
                positional.append(name)
            if parameter.kind is not parameter.POSITIONAL_ONLY:
                required = parameter.default is parameter.empty
                keywords.append(name if required else f"{name}={parameter.default!r}")
    return {"positional": " ".join(positional), "keywords": " ".join(keywords)}


def _unpacked(annotation):
    if typing.get_origin(annotation) is not typing.Unpack:
        return [f"{key}={UNSEEN}" for key in READING.split()]
    (keys,) = typing.get_args(annotation)
    optional = (f"{key}={UNSEEN}" for key in sorted(keys.__optional_keys__))
    return [*sorted(keys.__required_keys__), *optional]


def _defaults(call):
    return {key: value for key, _, value in (k.partition("=") for k in call["keywords"].split())}


def _both_optional(before, now):
    return bool(now) and UNSEEN in (before, now)


def _spelt(annotation, records):
    """Spell a type without aliases or bounds, and add the records in it to `records`."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return _spelt(arguments[0], records)
    if origin is typing.Literal:
        return type(arguments[0]).__name__
    if origin in (typing.Union, types.UnionType):
        choices = dict.fromkeys(_spelt(choice, records) for choice in arguments)
        return " | ".join(sorted(choices, key=lambda choice: RECORD.sub("@", choice)))
    if origin:
        return f"{origin.__name__}[{', '.join(_spelt(item, records) for item in arguments)}]"
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return _record(annotation, records)
    return {type(None): "None", ...: "..."}.get(annotation) or annotation.__name__


def _record(model, records):
    if model not in records:
        name, fields = f"@{model.__name__}", {}
        while name in dict(records.values()):
            name += "_"
        records[model] = name, fields
        for key, field in model.model_fields.items():
            fields[key] = _spelt(field.annotation, records)
    return records[model][0]
