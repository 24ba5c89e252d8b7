"""PathWalk's settings."""

from typing import Literal

from textkin.schema.option_groups import AnswerOptions, Groups, Options, Stopping


class DigraphOptions(Options):
    """These shape the word digraph, so changing one builds a new graph."""


class WalkRecipe(Groups):
    family: Literal["pathwalk"] = "pathwalk"
    graph: DigraphOptions = DigraphOptions()
    fit: Stopping = Stopping(patience=10, held_back=0.1)
    answer: AnswerOptions = AnswerOptions()


WALK_PRESETS: dict[str, WalkRecipe] = {}
