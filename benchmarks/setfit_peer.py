"""Runs SetFit, the baseline that a user who can wait would write.

python setfit_peer.py TRAIN.csv TEXTS.csv OUT.csv
"""

import csv
import math
import sys
from pathlib import Path

from datasets import Dataset
from peer import read
from setfit import SetFitModel, Trainer, TrainingArguments

# The SetFit paper's pairs for each text, and its batch.
_ITERATIONS, _BATCH = 20, 16
# Only a set with over 200 labels reaches this.
_MOST_STEPS = 500


def main(train: str, texts: str, out: str) -> None:
    known = [{"text": row["text"], "label": row["label"]} for row in read(train) if row["label"]]
    steps = min(math.ceil(2 * _ITERATIONS * len(known) / _BATCH), _MOST_STEPS)
    arguments = TrainingArguments(
        batch_size=_BATCH,
        num_iterations=_ITERATIONS,
        max_steps=steps,
        save_strategy="no",
        report_to="none",
        show_progress_bar=False,
    )
    model = SetFitModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    Trainer(model=model, args=arguments, train_dataset=Dataset.from_list(known)).train()
    rows = read(texts)
    guesses = model.predict([row["text"] for row in rows])
    with Path(out).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([*row.values(), g] for row, g in zip(rows, guesses, strict=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
