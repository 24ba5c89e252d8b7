"""Trains a model on texts in memory, with no Neo4j and no job.

It runs the code that a worker runs, on a graph that stays in arrays, and gives the same answers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from textkin_models.classifier import Classifier
from textkin_models.cleaning.corpus import cleaned, cleaned_again
from textkin_models.encoder import files
from textkin_models.encoder.candidates import Candidates
from textkin_models.encoder.choice import choose_encoder
from textkin_models.encoder.embedder import Embedder
from textkin_models.encoder.joined import EmbedderOf, view_of
from textkin_models.encoder.precision import with_precision
from textkin_models.labels import gather_labels
from textkin_models.learner import Learner, learner_in_memory
from textkin_models.resources import Resources
from textkin_models.text.language import SAMPLE, default_encoder
from textkin_models.training import Training
from textkin_schema.corpus import Corpus
from textkin_schema.errors import InputError
from textkin_schema.examples import Text
from textkin_schema.options.hgat import UNTUNED
from textkin_schema.options.training import NO_ENCODER, TrainOptions
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.settings import Settings, load_settings

Labels = str | Sequence[str] | None


def train(
    texts: Sequence[str | Text],
    labels: Sequence[Labels],
    options: TrainOptions | None = None,
    *,
    label_names: Mapping[str, str] | None = None,
    resources: Resources | None = None,
    embedder_of: EmbedderOf | None = None,
) -> Classifier:
    """Build the graph of all the texts, and learn from those whose label is not None.

    `resources` can bring an encoder, which takes the place of `options.encoder` and of any choice.
    `embedder_of` can give each encoder a cache of its vectors.
    """
    options = options or TrainOptions()
    corpus = cleaned(raw := _as_given(texts, labels), options.recipe.graph.clean)
    settings, given = resources.settings if resources else load_settings(), resources
    embedder_of = cache(embedder_of or partial(embedder_in_memory, settings))
    resources = resources or default_resources(corpus, options, settings, embedder_of)
    if options.encodes_texts and resources.embedder:
        corpus = cleaned_again(raw, corpus, resources.embedder.unit_vectors)
    training_set, choice = gather_labels(corpus, options, label_names or {}, None), None
    if options.chooses_encoder and not given:
        candidates = Candidates.of(corpus, options, settings)
        choice = choose_encoder(candidates, training_set.examples, embedder_of)
        resources = Resources(settings, view_of(choice.encoder, embedder_of))

    def adopt(view: EncoderRef, member: EncoderRef, folder: Path) -> Learner:
        files.unpack(member, files.pack(str(folder)), settings.cache)
        tuned = replace(resources, embedder=view_of(view, embedder_of))
        return learner_in_memory(corpus, options, tuned, training_set.prompts)

    plain = options.changed(UNTUNED) if options.recipe.tunes else options
    learner = learner_in_memory(corpus, plain, resources, training_set.prompts)
    training = Training(
        corpus, training_set, learner, options, settings, choice, embedder_of, adopt
    )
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


def default_resources(
    corpus: Corpus,
    options: TrainOptions,
    settings: Settings | None = None,
    embedder_of: EmbedderOf | None = None,
) -> Resources:
    """Fetch the encoder that the options name, or else the default for the texts' language."""
    settings = settings or load_settings()
    if options.encoder == NO_ENCODER or not options.recipe.uses_encoder:
        return Resources(settings)
    if options.chooses_encoder:
        ref = Candidates.of(corpus, options, settings).fetch(1)[0]
    else:
        sample = corpus.bodies(corpus.sample(SAMPLE))
        name = options.encoder or default_encoder(list(sample))
        ref = with_precision(files.resolve(name), settings)
    return Resources(settings, (embedder_of or partial(embedder_in_memory, settings))(ref))


def embedder_in_memory(settings: Settings, ref: EncoderRef) -> Embedder:
    """Return an embedder whose vectors last as long as it does."""
    kept = settings.cache
    folder = files.locate(ref, kept) or files.unpack(ref, files.pack(ref.name), kept)
    return Embedder(ref, lambda: folder, settings)
