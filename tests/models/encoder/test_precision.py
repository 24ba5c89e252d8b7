"""Which number format a new model's encoder gets."""

import json
import shutil

import pytest

from textkin_models.encoder import files, precision
from textkin_models.encoder.candidates import FOR_ENGLISH, FOR_MANY_LANGUAGES, Candidates
from textkin_models.encoder.precision import with_precision
from textkin_schema.records.encoder import PRECISIONS, EncoderRef
from textkin_schema.settings import Settings

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def ref_of(name):
    return EncoderRef(name=name, revision="0" * 40, local=False)


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    monkeypatch.setattr(precision, "saturates", lambda: False)
    monkeypatch.setattr(precision, "device_for", lambda wanted: wanted.replace("auto", "cpu"))


@pytest.mark.parametrize(
    ("device", "saturates", "expected"),
    [("cpu", False, "int8"), ("cpu", True, "float32"), ("cuda:1", False, "float16")],
)
def test_only_textkins_own_encoders_are_rounded_unasked(monkeypatch, device, saturates, expected):
    monkeypatch.setattr(precision, "saturates", lambda: saturates)
    settings = Settings(device=device)
    for name in (*FOR_ENGLISH, *FOR_MANY_LANGUAGES):
        assert with_precision(ref_of(name), settings).precision == expected
    assert with_precision(ref_of("some/other"), settings).precision == "float32"


def test_an_earlier_release_has_float32_and_each_format_has_its_own_vectors():
    old = EncoderRef.model_validate({"name": MINILM, "revision": "0" * 40, "local": False})
    assert (old.precision, old.identity) == ("float32", f"{MINILM}@{'0' * 40}")
    assert len({old.in_precision(one).identity for one in PRECISIONS}) == 3


@pytest.mark.parametrize("own", PRECISIONS)
def test_a_project_keeps_its_format_unless_another_is_named(own):
    current = files.resolve(MINILM).in_precision(own)
    offers = {one: Candidates((MINILM,), settings=Settings(precision=one)) for one in PRECISIONS}
    offers[own + " by default"] = Candidates((MINILM,), settings=Settings())
    for expected, candidates in offers.items():
        assert candidates.fetch(1, current) == [current.in_precision(expected.split()[0])]
    assert len({one.fingerprint for one in offers.values()}) == 4


def test_int8_can_be_asked_of_any_encoder_that_can_be_assembled(tiny_encoder, tmp_path):
    settings, copy = Settings(precision="int8"), shutil.copytree(tiny_encoder, tmp_path / "copy")
    assert with_precision(files.resolve(str(copy)), settings).precision == "int8"
    config = json.loads((copy / "config.json").read_text())
    (copy / "config.json").write_text(json.dumps(config | {"hidden_act": "relu"}))
    assert with_precision(files.resolve(str(copy)), settings).precision == "float32"
