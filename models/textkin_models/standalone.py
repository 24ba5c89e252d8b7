"""Trains a model on texts in memory, with no Neo4j and no job.

It runs the code that a worker runs, on a graph that stays in arrays, and gives the same answers.
"""

from collections.abc import Mapping, Sequence
from importlib import import_module

from textkin_models.classifier import Classifier
from textkin_models.cleaning.corpus import cleaned, cleaned_again
from textkin_models.encoder import files
from textkin_models.encoder.embedder import Embedder
from textkin_models.labels import gather_labels
from textkin_models.learner import Learner
from textkin_models.resources import Resources
from textkin_models.text.language import SAMPLE, default_encoder
from textkin_models.training import Training
from textkin_schema.corpus import Corpus
from textkin_schema.errors import InputError
from textkin_schema.examples import Text
from textkin_schema.options.training import NO_ENCODER, TrainOptions
from textkin_schema.settings import Settings, load_settings

Labels = str | Sequence[str] | None


def train(
    texts: Sequence[str | Text],
    labels: Sequence[Labels],
    options: TrainOptions | None = None,
    *,
    label_names: Mapping[str, str] | None = None,
    resources: Resources | None = None,
) -> Classifier:
    """Build the graph of all the texts, and learn from those whose label is not None.

    `resources` can bring an encoder with cached vectors, and takes the place of `options.encoder`.
    """
    options = options or TrainOptions()
    if options.recipe.tunes:
        raise InputError("Tuning the encoder needs a project to keep it in. Use textkin.Project.")
    corpus = cleaned(raw := _as_given(texts, labels), options.recipe.graph.clean)
    resources = resources or default_resources(corpus, options)
    if options.encodes_texts and resources.embedder:
        corpus = cleaned_again(raw, corpus, resources.embedder.unit_vectors)
    training_set = gather_labels(corpus, options, label_names or {}, None)
    learner = learner_in_memory(corpus, options, resources, training_set.prompts)
    training = Training(corpus, training_set, learner, options, resources.settings)
    training.log_warnings()
    model, info, arrays = training.train()
    return Classifier(model, info, arrays["lines"], corpus.cleaning)


def corpus_of(texts: Sequence[str | Text], labels: Sequence[Labels], clean: bool = False) -> Corpus:
    return cleaned(_as_given(texts, labels), clean)


def _as_given(texts: Sequence[str | Text], labels: Sequence[Labels]) -> Corpus:
    if len(texts) != len(labels):
        raise InputError(f"There are {len(texts):,} texts and {len(labels):,} labels.")
    given = [text if isinstance(text, Text) else Text(text) for text in texts]
    names = ([one] if one and isinstance(one, str) else one or [] for one in labels)
    return Corpus.of(given, names)


def learner_in_memory(
    corpus: Corpus, options: TrainOptions, resources: Resources, prompts: Sequence[str | None] = ()
) -> Learner:
    """Build a method's graph in arrays. Each method's package has a `learner` module for this."""
    method = import_module(f"textkin_models.{options.recipe.family}.learner")
    learner: Learner = method.learner_in_memory(corpus, options, resources, prompts)
    return learner


def default_resources(
    corpus: Corpus, options: TrainOptions, settings: Settings | None = None
) -> Resources:
    """Fetch the encoder that the options name, or else one that suits the texts' language."""
    settings = settings or load_settings()
    if options.encoder == NO_ENCODER or not options.recipe.uses_encoder:
        return Resources(settings)
    name = options.encoder or default_encoder(list(corpus.bodies(corpus.sample(SAMPLE))))
    ref, cache = files.resolve(name), settings.cache
    folder = files.locate(ref, cache) or files.unpack(ref, files.pack(ref.name), cache)
    return Resources(settings, Embedder(ref, lambda: folder, settings))
