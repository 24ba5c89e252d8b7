"""These records count a project's texts by class and by date, for those who act on them."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, computed_field

Period = Literal["day", "week", "month", "year"]


class Volume(BaseModel):
    """A volume counts texts. Each has a person's labels, or else the model's, or else none."""

    texts: int = 0
    #: People labelled this many texts. Of the others, the model gave a label to those `routed`.
    labelled: int = 0
    routed: int = 0
    #: These count the texts of each label, the largest first, and the routed ones among them.
    labels: dict[str, int] = {}
    routed_labels: dict[str, int] = {}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def share_routed(self) -> float | None:
        """Return the share of the texts that no person labelled, if there are any."""
        return self.routed / (self.texts - self.labelled) if self.texts > self.labelled else None


class PeriodVolume(Volume):
    """This is the volume of the day, week, month or year that begins at `start`."""

    start: date


class Volumes(Volume):
    """This is the volume of a whole project, with its course over a column of dates."""

    model: int
    #: The model gave no label with a lower score.
    min_score: float | None
    #: These columns hold dates. There is no course without one.
    date_columns: list[str]
    date_column: str | None = None
    period: Period | None = None
    #: This counts the texts that the course leaves out, since they have no date.
    undated: int = 0
    course: list[PeriodVolume] = []
    notes: list[str] = []
