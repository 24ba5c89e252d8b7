"""Defines when a model gives no answer, and what it says beside one."""

from typing import Self

from pydantic import Field

from textkin_schema.options.groups import Options

MOST_LABELS_SHOWN = 100

#: These are the reasons to abstain. The last is only a flag, unless `abstain_far` is set.
NO_CONTENT = "no letters, digits or emoji"
LOW_SCORE = "low score"
FAR = "far from everything labelled"
#: A text is far if this share of texts like the labelled ones lie nearer.
FAR_ABOVE = 0.97
NO_KNOWN_WORD = "no known word"
UNREAD_LANGUAGE = "a language that the encoder cannot read"


class AbstainOptions(Options):
    """The options that say when to give no label, and how many runners-up to show."""

    #: A label with a lower score is not given.
    min_score: float | None = Field(None, ge=0, le=1)
    #: The threshold is set so that this share of the labels given should be right.
    target_precision: float | None = Field(None, gt=0, le=1)
    abstain_far: bool = False
    #: An answer comes with one runner-up fewer than this.
    top: int = Field(1, ge=1, le=MOST_LABELS_SHOWN)

    @property
    def has_threshold(self) -> bool:
        return self.min_score is not None or self.target_precision is not None

    @classmethod
    def of(cls, **given: object) -> Self:
        return cls.checked(given)


NO_ABSTAINING = AbstainOptions()
