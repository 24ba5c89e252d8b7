"""Defines what the settings of every method have in common."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from textkin_schema.errors import InputError


class Options(BaseModel):
    """A frozen group of settings, which refuses any that it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, values: Mapping[str, object]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(
                f"A setting is wrong. {'; '.join(map(_fault, error.errors()))}."
            ) from None


class Stopping(Options):
    """The settings for early stopping."""

    #: Stop after this many epochs with no gain on the dev texts. 0 never looks at dev texts.
    patience: int = Field(0, ge=0)
    #: The share of the labels that stands in for a dev file.
    held_back: float = Field(0.25, gt=0, le=0.9)


class AnswerOptions(Options):
    """The settings that need no training, so that `classify` can change them too."""

    #: Whether a multi-label model gives its top label when none passes its threshold.
    at_least_one: bool = True

    def for_calibration(self) -> Self:
        """Return the options under which the model is cross-validated and calibrated."""
        return self


class BaseRecipe(Options):
    """A method's settings, in the groups `graph`, `network`, `fit` and `answer`.

    A setting's name is unique over all groups. The properties tell shared code what the method
    can do, so that it never has to ask which method it is.
    """

    @property
    def linked_columns(self) -> tuple[str, ...]:
        """Return the columns that the model reads beside the text."""
        return ()

    @property
    def uses_encoder(self) -> bool:
        """Say whether training has a use for an encoder, and so picks one when none is named."""
        return False

    @property
    def encodes_texts(self) -> bool:
        """Say whether the texts' features are an encoder's vectors, if there is an encoder."""
        return False

    @property
    def high_effort(self) -> bool:
        """Say whether training may take many times as long, for a little more accuracy."""
        return False

    @property
    def encoder_rates(self) -> tuple[float, ...]:
        """Return the learning rates at which training tries to tune the encoder."""
        return ()

    @property
    def tunes(self) -> bool:
        return bool(self.encoder_rates)

    @property
    def corrects_shares(self) -> bool:
        """Say whether scores are corrected for the classes' shares of the unlabelled texts."""
        return False

    @property
    def blends(self) -> bool:
        """Say whether logistic regression joins in the answers where it is clearly better."""
        return False

    @property
    def distils(self) -> bool:
        """Say whether a student learns from the network, and answers in its place."""
        return False

    def settings(self) -> dict[str, Any]:
        """Return the settings of all groups by name, as JSON values."""
        groups = self.model_dump(mode="json").values()
        return {name: v for group in groups if isinstance(group, dict) for name, v in group.items()}

    def changed(self, settings: Mapping[str, object]) -> Self:
        """Apply `--set NAME=VALUE` pairs, whose names do not say which group they belong to."""
        values = self.model_dump()
        groups = (group for group in values.values() if isinstance(group, dict))
        homes: dict[str, dict[str, Any]] = {name: group for group in groups for name in group}
        for name, value in settings.items():
            if name not in homes:
                choices = ", ".join(sorted(homes))
                raise InputError(f"There is no setting {name!r}. Choose from: {choices}.")
            homes[name][name] = value
        return self.checked(values)


def _fault(error: ErrorDetails) -> str:
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    name = next(part for part in reversed(error["loc"]) if isinstance(part, str))
    return f"{name}={error['input']}: {error['msg']}"
