import pytest

from textkin_schema.payloads import PLAN, Plan
from textkin_schema.records.encoder import Candidate, EncoderChoice, EncoderRef

ENCODER = EncoderRef(name="some/encoder", revision="0" * 40, local=False)


@pytest.mark.parametrize("encoder", [None, ENCODER])
def test_a_format_1_jobs_encoder_is_read_as_its_plan(encoder):
    stored = encoder.model_dump_json().encode() if encoder else b"null"
    assert PLAN.load(stored) == Plan(encoder)


def test_a_plan_is_read_as_it_was_written():
    choice = EncoderChoice(encoder=ENCODER, candidates=[Candidate(encoder=ENCODER)], fingerprint="")
    assert PLAN.load(PLAN.dump(Plan(ENCODER, choice))) == Plan(ENCODER, choice)
