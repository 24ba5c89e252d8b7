"""Times whole commands, from process start to exit, and watches their memory."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from textkin import Settings
from textkin_graphstore.server import launcher

_SAMPLE_SECONDS = 0.25


@dataclass(frozen=True)
class Bench:
    """A bench is a folder to work in, with a store of its own that starts empty and stopped."""

    folder: Path

    @property
    def settings(self) -> Settings:
        return Settings(home=self.folder / "home")

    def environment(self, extra: Mapping[str, str] | None = None) -> dict[str, str]:
        return {**os.environ, "TEXTKIN_HOME": str(self.settings.home), **(extra or {})}

    def textkin(self, *arguments: str, env: Mapping[str, str] | None = None) -> dict[str, float]:
        return self.time([sys.executable, "-m", "textkin", *arguments], env)

    def peer(self, train: str, texts: str) -> dict[str, float]:
        script = Path(__file__).with_name("peer.py")
        # It is spared a look at the hub, which textkin does not take either.
        return self.time(
            [sys.executable, str(script), train, texts, "peer.csv"], {"HF_HUB_OFFLINE": "1"}
        )

    def time(self, command: Sequence[str], env: Mapping[str, str] | None) -> dict[str, float]:
        """Return the seconds, and the peak resident memory in GB, alone and with Neo4j."""
        peak = peak_with_store = 0
        settings, start, busy = self.settings, time.perf_counter(), _busy_seconds()
        with psutil.Popen(
            command, cwd=self.folder, env=self.environment(env), stdout=sys.stderr
        ) as process:
            while True:
                with suppress(psutil.Error):
                    own = process.memory_info().rss
                    store = launcher.status(settings).memory_bytes or 0
                    peak, peak_with_store = max(peak, own), max(peak_with_store, own + store)
                with suppress(psutil.TimeoutExpired):
                    status = process.wait(_SAMPLE_SECONDS)
                    break
        if status:
            raise subprocess.CalledProcessError(status, command)
        times = {"seconds": time.perf_counter() - start, "busy": _busy_seconds() - busy}
        return times | {"gb": peak / 1e9, "gb with store": peak_with_store / 1e9}


def _busy_seconds() -> float:
    """Return the time that all the machine's cores have worked for."""
    times = psutil.cpu_times()
    return times.user + times.system


@contextmanager
def empty_bench() -> Iterator[Bench]:
    with tempfile.TemporaryDirectory(prefix="textkin-benchmark-") as folder:
        bench = Bench(Path(folder))
        try:
            yield bench
        finally:
            launcher.stop(bench.settings)
