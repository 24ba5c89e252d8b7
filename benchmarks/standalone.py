"""Trains and scores whole models in memory, as `train --dev` and `evaluate FILE` do."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.splits import Row
from benchmarks.vector_cache import DiskEmbedder
from textkin_models.classifier import Classifier
from textkin_models.encoder.candidates import Candidates
from textkin_models.encoder.choice import choose_encoder
from textkin_models.encoder.joined import view_of
from textkin_models.evaluation import metrics
from textkin_models.labels import gather_labels
from textkin_models.learner import Learner
from textkin_models.resources import Resources
from textkin_models.standalone import corpus_of, default_resources, embedder_in_memory
from textkin_models.training import Training
from textkin_schema.corpus import Corpus
from textkin_schema.examples import Text, attributes_in
from textkin_schema.jobs import TEXTS_PER_PART
from textkin_schema.keys import normalise
from textkin_schema.options.training import TrainOptions
from textkin_schema.records.encoder import EncoderChoice, EncoderRef
from textkin_schema.records.reports import Evaluation
from textkin_schema.settings import Settings

Changes = Mapping[str, object]
Figures = dict[str, float]


@dataclass
class Setup:
    """The settings and the cached vectors that all the accuracy runs of one command share."""

    settings: Settings
    vectors: Path
    #: Another encoder and other defaults make a trial quick. No published figure uses them.
    encoder: str | None = None
    defaults: Changes = field(default_factory=dict)
    _embedders: dict[str, DiskEmbedder] = field(default_factory=dict, init=False)

    def options(
        self, method: str, changes: Changes, seed: int = 0, encoder: str | None = None
    ) -> TrainOptions:
        settings = {**self.defaults, **changes}
        return TrainOptions.of(method, encoder or self.encoder, seed, settings, evaluate=False)

    def embedder(self, ref: EncoderRef) -> DiskEmbedder:
        locate = embedder_in_memory(self.settings, ref).locate
        cached = DiskEmbedder(ref, locate, self.settings, root=self.vectors)
        return self._embedders.setdefault(ref.identity, cached)

    def choice(self, known: list[Row], changes: Changes | None = None) -> EncoderChoice | None:
        """Let the labelled rows choose the encoder, as the product does."""
        corpus, options = corpus_with(known, known), self.options("hgat", changes or {})
        if not options.chooses_encoder:
            return None
        examples = gather_labels(corpus, options, {}, None).examples
        return choose_encoder(
            Candidates.of(corpus, options, self.settings), examples, self.embedder
        )

    def resources(
        self, corpus: Corpus, options: TrainOptions, choice: EncoderChoice | None = None
    ) -> Resources:
        """With no choice, this has the encoder that a project without labels gets."""
        if choice:
            return Resources(self.settings, view_of(choice.encoder, self.embedder))
        return default_resources(corpus, options, self.settings, self.embedder)

    def classifier(
        self,
        corpus: Corpus,
        dev: list[Row],
        learner: Learner,
        options: TrainOptions,
        choice: EncoderChoice | None = None,
    ) -> Classifier:
        """Learn from the corpus's labels and the dev rows, and calibrate."""
        labels = gather_labels(corpus, options, {}, labelled_texts(dev) or None)
        training = Training(corpus, labels, learner, options, self.settings, choice, self.embedder)
        model, info, arrays = training.train()
        return Classifier(model, info, arrays["lines"])


def labelled_texts(rows: Iterable[Row], link: Sequence[str] = ()) -> list[tuple[Text, list[str]]]:
    return [
        (Text(normalise(row["text"]), attributes_in(row, link)), row["label"].split("|"))
        for row in rows
    ]


def corpus_with(stored: list[Row], labelled: Iterable[Row], link: Sequence[str] = ()) -> Corpus:
    """Make a corpus of the stored rows, in which only the `labelled` ones keep their labels."""
    labels = {row["id"]: row["label"].split("|") for row in labelled}
    texts = [text for text, _ in labelled_texts(stored, link)]
    return corpus_of(texts, [labels.get(row["id"]) for row in stored])


def evaluate(classifier: Classifier, rows: list[Row]) -> Figures:
    outcomes: Counter[tuple[metrics.Labels, metrics.Labels]] = Counter()
    for start in range(0, len(rows), TEXTS_PER_PART):
        texts, labels = zip(*labelled_texts(rows[start : start + TEXTS_PER_PART]), strict=True)
        for true, answer in zip(labels, classifier.classify(texts), strict=True):
            outcomes[tuple(sorted(true)), tuple(sorted(answer.labels))] += 1
    several = classifier.info.thresholds is not None or any(len(true) > 1 for true, _ in outcomes)
    return figures_of(metrics.evaluate(outcomes, several))


def figures_of(found: Evaluation) -> Figures:
    shares = {"accuracy": found.accuracy.value, "macro-F1": found.macro_f1.value}
    if several := found.multi_label:
        shares |= {
            "micro-P": several.micro_precision,
            "micro-R": several.micro_recall,
            "micro-F1": several.micro_f1.value,
            "macro-P": several.macro_precision,
            "macro-R": several.macro_recall,
        }
    return {name: 100 * share for name, share in shares.items()}
