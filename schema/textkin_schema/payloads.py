"""These payloads go into the parts of a job and come out of them. They all travel as JSON."""

from itertools import repeat
from typing import Annotated, Any, Generic, NamedTuple, Self, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter

from textkin_schema.answers import Answers, AnswerStream
from textkin_schema.cleaning import Cleaning
from textkin_schema.examples import Attributes, Text
from textkin_schema.options.hgat import GraphOptions
from textkin_schema.records.encoder import EncoderChoice, EncoderRef
from textkin_schema.records.ingest import IngestReport
from textkin_schema.records.reports import ClassifyReport, Contest, GraphInfo, RunReport
from textkin_schema.rows import Prediction

T = TypeVar("T")


class IncomingText(NamedTuple):
    """An incoming text is a row of the input, on its way to the store."""

    line: int
    id: str
    #: A row with no body only changes the labels and columns of a text that is already stored.
    body: str | None
    labels: list[str]
    extra: dict[str, Any]
    position: int
    #: The caller found the row's text stored under this other id.
    handle: str | None = None
    #: A refused row changes nothing, but still stands for its text when others are removed.
    refused: bool = False
    #: These are the labels in each further label column that the file has.
    targets: tuple[tuple[str, list[str]], ...] = ()


class Outline(NamedTuple):
    """An outline is what serves to find a stored text without its id."""

    handle: str
    digest: int
    extra: dict[str, Any]


class Question(NamedTuple):
    """A question is a text to classify."""

    id: str
    text: str
    #: The fault says why the text's row could not be read.
    fault: str | None = None
    attributes: Attributes = ()


class Plan(NamedTuple):
    """A plan has the texts' encoder, and how the labels chose it if they did."""

    encoder: EncoderRef | None
    choice: EncoderChoice | None = None
    #: The job learns from the texts before this position, whatever is ingested while it runs.
    end: int | None = None
    #: This graph is to be built in parts.
    graph: GraphOptions | None = None

    @property
    def cleaning_encoder(self) -> EncoderRef | None:
        """Return the encoder that the cleaning may consult. Cleaning comes before any choice."""
        return self.choice.candidates[0].encoder if self.choice else self.encoder


class ToEncode(NamedTuple):
    """These stored texts still need vectors from this encoder."""

    encoder: EncoderRef
    uids: list[int]
    cleaning: Cleaning | None = None


class Outlined(NamedTuple):
    """An outlined graph is published under this fingerprint, once its texts have been linked."""

    info: GraphInfo
    fingerprint: str


class Answer(NamedTuple):
    """An answer is as much of a prediction as is needed to look for drift."""

    id: str
    text: str
    #: This label has the highest score, whether or not it was given.
    best: str
    score: float
    #: These labels were given, with these scores.
    labels: dict[str, float]
    novelty: float | None

    @classmethod
    def of(cls, one: Prediction) -> Self:
        given = {name: one.scores[name] for name in one.labels}
        return cls(one.id, one.text, *next(iter(one.scores.items())), given, one.novelty)


class Tally(ClassifyReport):
    """A part's counts come with a sample of its answers, if the job looks for drift."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    #: The answers are those for the readable texts among this many.
    drawn: int = 0
    answers: list[Answer] = Field([])
    #: This has a row of float16 for each answer, if the model reads texts with an encoder.
    features: bytes = b""


class Codec(Generic[T]):
    """A codec turns one type of payload into JSON and back."""

    def __init__(self, adapter: TypeAdapter[T]) -> None:
        self._adapter = adapter

    def dump(self, value: T) -> bytes:
        return self._adapter.dump_json(value)

    def load(self, data: bytes) -> T:
        return self._adapter.validate_json(data)


class _QuestionsCodec:
    """Pydantic takes several times as long over a named tuple as over a plain one."""

    _plain = Codec(
        TypeAdapter(
            list[tuple[str, str, str | None, Attributes]], config=ConfigDict(cache_strings=False)
        )
    )

    def dump(self, questions: list[Any]) -> bytes:
        return self._plain.dump(questions)

    def load(self, data: bytes) -> list[Question]:
        return list(map(tuple.__new__, repeat(Question), self._plain.load(data)))


def answers_in(output: bytes) -> AnswerStream:
    """Read the output of a part that classified. In format 1 it is a list of predictions."""
    return _PREDICTIONS.load(output) if output.startswith(b"[") else [Answers.from_json(output)]


TEXTS = Codec(TypeAdapter(list[IncomingText]))
WRITTEN = Codec(TypeAdapter(IngestReport))
# A job that format 1 stored has its encoder, or null, in place of a plan.
_AS_PLAN = BeforeValidator(lambda stored: stored if isinstance(stored, list) else [stored])
PLAN: Codec[Plan] = Codec(TypeAdapter(Annotated[Plan, _AS_PLAN]))
TO_ENCODE = Codec(TypeAdapter(ToEncode))
OUTLINED = Codec(TypeAdapter(Outlined))
SHARE = Codec(TypeAdapter(int))
LINKED = Codec(TypeAdapter(dict[str, int]))
QUESTIONS = _QuestionsCodec()
LABELLED = Codec(TypeAdapter(list[tuple[Text, list[str]]]))
UIDS = Codec(TypeAdapter(list[int]))
_PREDICTIONS = Codec(TypeAdapter(list[Prediction]))
CONTEST: Codec[Contest | None] = Codec(TypeAdapter(Contest | None))
TALLY = Codec(TypeAdapter(Tally))
REPORT = Codec(TypeAdapter(RunReport))
