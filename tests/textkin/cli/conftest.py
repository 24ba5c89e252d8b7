import secrets
import signal
import sys

import pytest

from tests.corpus import made_up, write_csv
from textkin.cli import main


@pytest.fixture
def name(monkeypatch, tmp_path):
    """A new project, and a working folder with in.csv in it."""
    name = f"cli-{secrets.token_hex(4)}"
    monkeypatch.setenv("TEXTKIN_PROJECT", name)
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "in.csv", made_up())
    return name


@pytest.fixture
def textkin(name, monkeypatch, capsys):
    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["textkin", *arguments])
        handler = signal.getsignal(signal.SIGTERM)
        with pytest.raises(SystemExit) as ended:
            main()
        signal.signal(signal.SIGTERM, handler)
        return (ended.value.code, *capsys.readouterr())

    return call
