"""No GPU is needed: these tests make PyTorch claim one that is not there."""

import pytest
import torch

from textkin_models.device import choose_device
from textkin_schema.errors import InputError


@pytest.fixture(autouse=True)
def forgetful():
    choose_device.cache_clear()
    yield
    choose_device.cache_clear()


@pytest.fixture
def old_card(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", no_kernel)


def test_auto_passes_over_a_card_that_cannot_compute_and_says_so_once(old_card, caplog):
    assert choose_device("auto") == choose_device("auto") == torch.device("cpu")
    assert caplog.text.count("no kernel image") == 1


def test_such_a_card_is_refused_when_it_is_named(old_card):
    with pytest.raises(InputError, match=r"TEXTKIN_DEVICE is cuda.*no kernel image"):
        choose_device("cuda")


@pytest.mark.parametrize(("has_cuda", "chosen"), [(True, "cuda"), (False, "cpu")])
def test_auto_takes_a_card_that_computes_but_never_mps(monkeypatch, has_cuda, chosen):
    for name in ("ones", "zeros"):
        make = getattr(torch, name)
        monkeypatch.setattr(torch, name, lambda *a, device, make=make, **k: make(*a, **k))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert choose_device("auto").type == chosen
    assert choose_device("mps").type == "mps"
