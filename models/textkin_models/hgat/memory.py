"""Estimates what a training needs, to size its batches or to refuse it before it starts."""

from dataclasses import dataclass

from textkin_models.hgat.sizing import hidden_for
from textkin_models.memory import budget_bytes
from textkin_schema.errors import InputError
from textkin_schema.options.hgat import HgatRecipe
from textkin_schema.settings import Settings

#: This width, that of both default encoders, is assumed until the encoder has been loaded.
USUAL_WIDTH = 384
SMALLEST_BATCH = 32

# Python, its libraries and an encoder take this much.
_FIXED_BYTES = 1.3e9
_BYTES_PER_TEXT = 500
_BYTES_PER_STORED_EDGE = 30
# A trained edge has indices, attention and their gradients.
_BYTES_PER_TRAINED_EDGE = 140
_WORDS_PER_TEXT = 12


@dataclass(frozen=True)
class Demand:
    """The size of a training, from which its peak memory is estimated."""

    texts: int
    classes: int
    width: int
    recipe: HgatRecipe

    def bytes_for(self, batch: int) -> float:
        """Estimate the peak memory when a step trains on this many texts and all that they read."""
        graph, hidden = self.recipe.graph, self.recipe.network.hidden or hidden_for(self.classes)
        edges = 1 + graph.neighbours + graph.topics_per_text + _WORDS_PER_TEXT + len(graph.link)
        held = _BYTES_PER_TEXT + 4 * self.width + _BYTES_PER_STORED_EDGE * edges
        # At worst, each text has a value of its own in a linked column.
        held += 4 * self.width * len(graph.link)
        layers = self.recipe.network.layers
        scored = 4 * ((layers - 1) * hidden + 3 * self.classes)
        *receivers, senders = (
            min(self.texts, batch * (1 + graph.neighbours) ** hops) for hops in range(1, layers + 1)
        )
        step = senders * 4 * (self.width + 4 * hidden) + sum(receivers) * (
            _BYTES_PER_TRAINED_EDGE * edges + 4 * 6 * (hidden + self.classes)
        )
        return _FIXED_BYTES + self.texts * (held + scored) + step


def largest_batch(demand: Demand, settings: Settings) -> int | None:
    """Return the most texts that a step can train on, or None for all of them.

    It depends on the machine's size and not on what is free just now, so a retry trains alike.
    """
    budget = budget_bytes(settings)
    if demand.bytes_for(demand.texts) <= budget:
        return None
    batch = SMALLEST_BATCH
    if (needed := demand.bytes_for(batch)) > budget:
        raise InputError(
            f"Training on {demand.texts:,} texts needs about {needed / 1e9:.1f} GB of memory, and "
            f"{budget / 1e9:.1f} GB may be used. Use a larger machine, raise TEXTKIN_MEMORY_GB, or "
            "store fewer texts and classify the rest as new ones."
        )
    while demand.bytes_for(2 * batch) <= budget:
        batch *= 2
    return batch
