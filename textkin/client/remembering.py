"""Says what a project's models remember of its data, for the next training or file."""

from collections.abc import Collection

from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.model import trained
from textkin_models.text.language import ENGLISH_ENCODER
from textkin_schema.options.hgat import ENTITY_SOURCES, FORMER_DEFAULTS
from textkin_schema.options.training import NO_ENCODER, PRESETS
from textkin_schema.records.description import DATA_SETTINGS, Description
from textkin_schema.rows import ReadOptions
from textkin_schema.scope import MAIN, scope, target_of

#: This flag undoes each part of a description.
_CLEARING = {
    "link": "--link none",
    "entities": "--entities auto",
    "entity_vectors": "--entity-vectors none",
    "encoder": "--encoder auto",
}


def reading_for(store: Store, project: str, model: int | None, asked: ReadOptions) -> ReadOptions:
    """Read the columns that a model was trained on, unless others are asked for."""
    known = {"known_targets": projects.targets(store, project)}
    return asked.preferring(trained.find_model(store, project, model).text_columns).model_copy(
        update=known
    )


def for_labels(store: Store, project: str, asked: ReadOptions) -> ReadOptions:
    """Take as a file's labels only those of the column that the call is about."""
    own = {
        "known_targets": projects.targets(store, project),
        "labels_of": target_of(project) or None,
    }
    return asked.model_copy(update=own)


def last_description(store: Store, project: str) -> Description:
    # A target begins as the main column is described, and so shares its graph.
    models = trained.list_models(store, project) or trained.list_models(store, scope(project, MAIN))
    if not models:
        return Description()
    if (newest := models[-1]).description:
        return newest.description
    # A model of format 1 shows only what it used itself.
    ref, settings = newest.encoder, newest.recipe.settings()
    name = ref.name if ref else NO_ENCODER if newest.recipe.uses_encoder else None
    return Description(
        **{part: settings[part] for part in DATA_SETTINGS if part in settings},
        vectors_cut=not set(settings.get("entities", ())) & set(ENTITY_SOURCES),
        # The English encoder was the default, so nobody is taken to have chosen it.
        encoder=None if name == ENGLISH_ENCODER else name,
        stored_encoder=ref if ref and ref.local else None,
    )


def renewed_defaults(store: Store, project: str) -> dict[str, object]:
    """Return today's values of the defaults that the newest model has, if it is of format 1."""
    for newest in trained.list_models(store, project)[-1:]:
        if newest.description is None and newest.recipe.encodes_texts:
            then, now = newest.recipe.settings(), PRESETS[newest.method].settings()
            return {name: now[name] for name, old in FORMER_DEFAULTS.items() if then[name] == old}
    return {}


def notice_of_kept(description: Description, kept: Collection[str]) -> str | None:
    """Name the parts, among those `kept`, that are not the default."""
    usual = Description()
    names = [n for n in _CLEARING if n in kept and getattr(description, n) != getattr(usual, n)]
    if not names:
        return None
    flags = (
        f"--{name.replace('_', '-')} {_shown(name, value)}"
        for name in names
        for held in [getattr(description, name)]
        for value in ([held] if isinstance(held, str) else held)
    )
    clearing = " ".join(_CLEARING[name] for name in names)
    return f"Kept from the last training: {' '.join(flags)}. To undo that, pass {clearing}."


def _shown(name: str, value: str) -> str:
    """Leave out an uploaded file's digest."""
    return (value.rpartition("#")[0] or value) if name.startswith("entit") else value
