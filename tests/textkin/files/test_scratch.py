import subprocess
import sys
import tempfile

import pytest

from textkin.files.destination import replacing
from textkin_schema.scratch import scratch_folder

WRITER = """
from pathlib import Path
from textkin.files.destination import replacing
from textkin_schema.scratch import scratch_folder

with replacing(Path("theirs"), force=False, ledger=Path("unused")), scratch_folder() as folder:
    (folder / "input").write_text("a text")
    print(flush=True)
    input()
"""


@pytest.mark.slow
def test_the_next_run_clears_what_a_killed_one_left_and_spares_a_living_one(tmp_path, monkeypatch):
    (folder := tmp_path / "work").mkdir()
    (folder / "textkin-notes").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))

    def run():
        with replacing(folder / "ours", force=True, ledger=tmp_path / "ledger"), scratch_folder():
            pass
        return sorted(path.name for path in folder.iterdir())

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER], cwd=folder, **pipes) as writer:
        writer.stdout.readline()
        assert len(run()) == 4
        writer.kill()
        writer.wait()
    assert run() == ["ours", "textkin-notes"]
