"""What a training can be told. docs/methods.md explains each setting."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from textkin.schema.errors import InputError

Method = Literal["hgat"]
#: In place of an encoder's name: use TF-IDF.
NO_ENCODER = "none"


class _Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def _checked(cls, values: Mapping[str, object]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = (f"{e['loc'][-1]}={e['input']}: {e['msg']}" for e in error.errors())
            raise InputError(f"A setting is wrong. {'; '.join(faults)}.") from None


class GraphOptions(_Options):
    """These shape the graph, so changing one builds a new graph."""

    neighbours: int = Field(15, ge=0, le=100)
    topics: int = Field(20, ge=0, le=500)
    topics_per_text: int = Field(2, ge=1, le=20)
    words: bool = True
    #: With more distinct texts than this, the nearest are found approximately.
    exact_up_to: int = Field(50_000, ge=0)


class NetworkOptions(_Options):
    """The defaults depart from the paper's Eq. 2-9 in the last two options."""

    hidden: int = Field(64, ge=1, le=4096)
    dropout: float = Field(0.5, ge=0, lt=1)
    #: λ of Eq. 8: how far node attention may move the graph's own weights.
    fusion: float = Field(0.4, ge=0, le=1)
    orphans: bool = True
    input_scale: float = Field(4.0, gt=0, le=1000)
    #: One transform for all node types, which must then share a feature space.
    shared_projection: bool = True
    #: Scale each type's message by its attention, and count the self-loop as a type of its own.
    weigh_types: bool = True


class FitOptions(_Options):
    learning_rate: float = Field(0.01, gt=0, le=10)
    #: None means 1 / labels.
    weight_decay: float | None = Field(None, ge=0, le=1000)
    steps: int = Field(60, ge=1, le=100_000)
    #: Texts in one step. None means all of them, or as many as memory allows.
    batch_size: int | None = Field(None, ge=1)
    self_training_rounds: int = Field(3, ge=0, le=5)
    self_training_steps: int = Field(25, ge=1, le=100_000)
    #: The share of an answer that comes from the similar texts' answers.
    smoothing: float = Field(0.4, ge=0, le=1)


class Recipe(_Options):
    graph: GraphOptions = GraphOptions()
    network: NetworkOptions = NetworkOptions()
    fit: FitOptions = FitOptions()

    def changed(self, settings: Mapping[str, object]) -> Self:
        """Apply `--set NAME=VALUE` pairs, whose names do not say which group they belong to."""
        groups = self.model_dump()
        homes = {name: group for group in groups.values() for name in group}
        for name, value in settings.items():
            if name not in homes:
                choices = ", ".join(sorted(homes))
                raise InputError(f"There is no setting {name!r}. Choose from: {choices}.")
            homes[name][name] = value
        return self._checked(groups)


PRESETS: dict[str, Recipe] = {"hgat": Recipe()}


class TrainOptions(_Options):
    method: Method = "hgat"
    #: None means one that suits the texts' language.
    encoder: str | None = None
    seed: int = Field(0, ge=0, lt=2**32)
    recipe: Recipe = Recipe()
    evaluate: bool = True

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
        recipe = PRESETS[method].changed(options or {})
        asked = {"method": method, "encoder": encoder, "seed": seed, "evaluate": evaluate}
        return cls._checked(asked | {"recipe": recipe})
