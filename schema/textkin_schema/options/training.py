"""Defines the options of a training, and the presets of all methods."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field

from textkin_schema.errors import InputError
from textkin_schema.options.groups import AnswerOptions, Options
from textkin_schema.options.hgat import HGAT_PRESETS, GraphOptions, HgatRecipe
from textkin_schema.options.pathwalk import WALK_PRESETS, DigraphOptions, WalkRecipe

#: This stands in place of an encoder's name when none is to be used.
NO_ENCODER = "none"
#: This asks for the encoder that the labels choose, whichever was named before.
AUTO_ENCODER = "auto"

Recipe = Annotated[HgatRecipe | WalkRecipe, Field(discriminator="family")]
Family = Literal["hgat", "pathwalk"]
AnyGraphOptions = GraphOptions | DigraphOptions
PRESETS: dict[str, Recipe] = {**HGAT_PRESETS, **WALK_PRESETS}


_NOTHING_TO_TUNE = "--effort high tunes the encoder, so it needs one, and --method hgat or fast."


class TrainOptions(Options):
    """The method, encoder, seed and settings of one training."""

    method: str = "hgat"
    #: None means one that suits the texts' language and their labels.
    encoder: str | None = None
    seed: int = Field(0, ge=0, lt=2**32)
    recipe: Recipe = HgatRecipe()
    evaluate: bool = True
    #: The upload that holds the dev texts.
    dev: str | None = None

    @property
    def encodes_texts(self) -> bool:
        return self.recipe.encodes_texts and self.encoder != NO_ENCODER

    @property
    def chooses_encoder(self) -> bool:
        return self.recipe.encodes_texts and self.encoder is None

    def changed(self, settings: Mapping[str, object]) -> Self:
        return self.model_copy(update={"recipe": self.recipe.changed(settings)})

    @classmethod
    def of(
        cls,
        method: str = "hgat",
        encoder: str | None = None,
        seed: int = 0,
        options: Mapping[str, object] | None = None,
        evaluate: bool = True,
    ) -> Self:
        """Check what a user has asked for."""
        if method not in PRESETS:
            raise InputError(f"There is no method {method!r}. Choose from: {', '.join(PRESETS)}.")
        if "effort" in (options or {}) and "effort" not in PRESETS[method].settings():
            raise InputError(_NOTHING_TO_TUNE)
        recipe = PRESETS[method].changed(options or {})
        encoder = None if encoder == AUTO_ENCODER else encoder
        asked = {"method": method, "encoder": encoder, "seed": seed, "evaluate": evaluate}
        checked = cls.checked(asked | {"recipe": recipe})
        if recipe.high_effort and not checked.encodes_texts:
            raise InputError(_NOTHING_TO_TUNE)
        return checked


def answering(recipe: Recipe, settings: Mapping[str, object]) -> AnswerOptions:
    """Return a trained model's way to answer, with some of it changed."""
    if fixed := sorted(set(settings) - set(type(recipe.answer).model_fields)):
        raise InputError(
            f"Only training can take {', '.join(fixed)}, if it is a setting at all. "
            f"Classifying takes: {', '.join(type(recipe.answer).model_fields)}."
        )
    return recipe.changed(settings).answer if settings else recipe.answer
