"""Quick ways to train on made-up records with no store."""

import numpy as np

from tests.corpus import SUBJECTS
from textkin_models.entities.user_list import gazetteer_from_records
from textkin_models.resources import Resources
from textkin_models.standalone import train
from textkin_schema.examples import Text, attributes_in
from textkin_schema.options.training import TrainOptions
from textkin_schema.payloads import Question


def texts_of(records, columns=()):
    return [Text(record["text"], attributes_in(record, columns)) for record in records]


def with_things(settings):
    """The list "things" has the subjects' words, and a peach, which no made-up text mentions."""
    names = [("peach", "fruit"), *((w, name) for name, words in SUBJECTS.items() for w in words)]
    listed = ({"name": word, "description": f"one of the {name}"} for word, name in names)
    things = gazetteer_from_records(enumerate(listed), "things").to_bytes()
    return Resources(settings, upload={"things": things}.__getitem__)


def train_on(records, resources=None, label_names=None, **how):
    options = TrainOptions.of(**how)
    texts = texts_of(records, options.recipe.linked_columns)
    labels = [record["label"].split("|") if record["label"] else None for record in records]
    return train(texts, labels, options, resources=resources, label_names=label_names)


def answers(model, records, **options):
    texts = texts_of(records, model.info.recipe.linked_columns)
    return model.answer([Question("", t.body, None, t.attributes) for t in texts], options)


def scores(model, records, **options):
    return np.array(
        [[a.scores[name] for name in SUBJECTS] for a in answers(model, records, **options)]
    )


def accuracy(model, records, **options):
    found = zip(answers(model, records, **options), records, strict=True)
    return np.mean([answer.labels == [record["truth"]] for answer, record in found])
