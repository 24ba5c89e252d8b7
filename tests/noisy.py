"""A made-up corpus that no model can get all right."""

import random

from tests.corpus import SUBJECTS, THOROUGH

CALIBRATED = THOROUGH | {"evaluate": True}


def noisy(count, labelled=0, seed=0, shares=(1, 1, 1)):
    """Two words in five are of another subject. The labelled texts have even classes."""
    chance, names, records = random.Random(seed), list(SUBJECTS), []
    for number in range(count):
        name = names[number % 3] if number < labelled else chance.choices(names, shares)[0]
        subjects = [name if chance.random() < 0.4 else chance.choice(names) for _ in range(5)]
        text = " ".join(chance.choice(SUBJECTS[subject]) for subject in subjects)
        label = name if number < labelled else ""
        records.append({"id": f"n{number}", "text": text, "label": label, "truth": name})
    return records
