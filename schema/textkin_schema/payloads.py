"""What goes into the parts of a job, and what comes out. All of it travels as JSON."""

from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import TypeAdapter

from textkin_schema.examples import Attributes, Text
from textkin_schema.jobs import Claim
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.records.ingest import IngestReport
from textkin_schema.records.reports import ClassifyReport, RunReport
from textkin_schema.rows import Prediction

T = TypeVar("T")


class IncomingText(NamedTuple):
    line: int
    id: str
    #: None only changes the labels and columns of a text that is already there.
    body: str | None
    labels: list[str]
    extra: dict[str, Any]
    position: int


class Question(NamedTuple):
    """A text to classify."""

    id: str
    text: str
    #: Why its row could not be read.
    fault: str | None = None
    attributes: Attributes = ()


class ToEncode(NamedTuple):
    encoder: EncoderRef
    uids: list[int]


class Codec(Generic[T]):
    def __init__(self, adapter: TypeAdapter[T]) -> None:
        self._adapter = adapter

    def dump(self, value: T) -> bytes:
        return self._adapter.dump_json(value)

    def load(self, data: bytes) -> T:
        return self._adapter.validate_json(data)


TEXTS = Codec(TypeAdapter(list[IncomingText]))
WRITTEN = Codec(TypeAdapter(IngestReport))
ENCODER: Codec[EncoderRef | None] = Codec(TypeAdapter(EncoderRef | None))
TO_ENCODE = Codec(TypeAdapter(ToEncode))
QUESTIONS = Codec(TypeAdapter(list[Question]))
LABELLED = Codec(TypeAdapter(list[tuple[Text, list[str]]]))
UIDS = Codec(TypeAdapter(list[int]))
PREDICTIONS = Codec(TypeAdapter(list[Prediction]))
TALLY = Codec(TypeAdapter(ClassifyReport))
CLAIM = Codec(TypeAdapter(Claim))
REPORT = Codec(TypeAdapter(RunReport))
