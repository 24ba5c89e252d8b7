"""These tests train often, and need only that a model tells the made-up classes apart."""

from tests.corpus import QUICK

TINY = QUICK | {
    "options": QUICK["options"] | {"steps": 15, "topics": 0, "self_training_rounds": 0},
}
