"""Kills or pauses a worker, Redis or Neo4j during a job, and compares it with an undisturbed one.

Run it as `python -m benchmarks.faults`. It starts every process that it signals. Each trial is
saved as it ends, so the command can be stopped and repeated.
"""

import argparse
import json
import random
import re
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import psutil

from benchmarks.results import markdown
from benchmarks.stopwatch import Bench, empty_bench
from tests.corpus import QUICK, made_up, read_csv, rows, stored
from tests.team import Team, signal_all, wait_until
from textkin import Jobs, Project, Settings, TextkinError
from textkin.client import feeding
from textkin_graphstore import startup
from textkin_graphstore.layout import open_store
from textkin_graphstore.server import launcher
from textkin_graphstore.work.jobs import get_job
from textkin_schema.jobs import QUEUES, STEPS, Job
from textkin_workers.queue import broker

LEASE_SECONDS = 3
FAULTS = [(act, victim) for victim in ("worker", "Redis", "Neo4j") for act in ("kill", "pause")]
_RECORDS, _TEXTS_PER_PART = made_up(90), 15
# This only ends a trial that is stuck. A loaded machine takes minutes over the first job.
_PATIENCE_SECONDS = 600
_COUNTS = """
MATCH (p:Project {name: $project})
RETURN p.texts, COUNT { (:Model {project: $project}) },
       COUNT { (:Text {project: $project})-[:PREDICTED]->() }
"""


class Rig:
    """A rig is a Neo4j, a Redis and two workers, which run the same job again and again."""

    def __init__(self, bench: Bench) -> None:
        self._managed, self._folder = bench.settings, bench.folder
        access = launcher.credentials(self._managed)
        assert access.password
        # The workers are told its address, so none of them restarts Neo4j as its own child.
        shared = {
            "neo4j_uri": access.uri,
            "neo4j_password": access.password.get_secret_value(),
            "lease_seconds": str(LEASE_SECONDS),
            "memory_gb": "8",
        }
        self.team = Team(bench.folder, {f"TEXTKIN_{k.upper()}": v for k, v in shared.items()})
        self._settings = Settings.model_validate(
            shared | {"home": self._managed.home, "broker_url": self.team.url}
        )

    def start(self) -> None:
        startup.start(self._managed)
        self.team.start_redis()
        for _ in range(2):
            self.team.start_worker("worker", "--threads", "1")

    def close(self) -> None:
        self.team.close()

    def submit(self) -> Job:
        project = Project(f"trial-{secrets.token_hex(4)}", settings=self._settings)
        with (
            patch.object(feeding, "TEXTS_PER_PART", _TEXTS_PER_PART),
            # Asking who listens takes longer than the job does.
            patch.object(broker, "listening", lambda settings: set(QUEUES)),
        ):
            return project.submit("run", _RECORDS, **QUICK)

    def look(self, job: Job) -> Job:
        return get_job(open_store(self._settings), job.id)

    def await_end(self, job: Job) -> None:
        """Only look, so that it is the workers who put things right."""
        wait_until(lambda: time.sleep(0.2) or self.look(job).ended, _PATIENCE_SECONDS)

    def outcome(self, job: Job) -> tuple[list[object], list[float]]:
        """Return all that must be equal, and the scores, which may differ by rounding."""
        project, out = Project(job.project, settings=self._settings), self._folder / "out.csv"
        report = Jobs(settings=self._settings).result(job.id, out, force=True)
        assert report.ingest and report.model and report.classify
        written = read_csv(out)
        return [
            stored(project),
            rows(project, _COUNTS),
            (report.ingest.read, report.ingest.new, report.ingest.updated, report.ingest.unchanged),
            (report.model.number, report.model.graph.nodes, report.model.graph.edges),
            (report.classify.texts, report.classify.labels),
            [(row["id"], row["predicted_label"]) for row in written],
        ], [float(row["predicted_score"]) for row in written]

    def strike(self, act: str, victim: str, job: Job, seconds: float) -> None:
        if victim == "worker":
            self._strike_worker(act, job)
        elif act == "pause":
            process = psutil.Process(self.team.redis.pid) if victim == "Redis" else self._java()
            with _paused([process]):
                time.sleep(seconds)
        elif victim == "Redis":
            self.team.stop_redis()
            self.team.start_redis()
        else:
            (java := self._java()).kill()
            wait_until(lambda: not java.is_running())
            startup.start(self._managed)

    def _java(self) -> psutil.Process:
        pid = launcher.status(self._managed).pid
        assert pid, "Neo4j is not running"
        return psutil.Process(pid)

    def _strike_worker(self, act: str, job: Job) -> None:
        """Strike the worker that took a part last, with its slot and its training."""
        slots = re.findall(r"\[(\d+)\] Starting part", self.team.log.read_text())[-1:]
        families = [[worker, *worker.children(recursive=True)] for worker in self.team.workers]
        family = max(families, key=lambda family: any(str(p.pid) in slots for p in family))
        if act == "kill":
            signal_all(family, psutil.Process.kill)
            self.team.workers.remove(family[0])
            family[0].wait()
            self.team.start_worker("worker", "--threads", "1")
            return
        # The other worker must finish the job alone. The late attempt then has time to do harm.
        with _paused(family):
            self.await_end(job)
        time.sleep(LEASE_SECONDS / 2)


@contextmanager
def _paused(processes: list[psutil.Process]) -> Iterator[None]:
    signal_all(processes, psutil.Process.suspend)
    try:
        yield
    finally:
        signal_all(processes, psutil.Process.resume)


def trial(rig: Rig, seed: int, is_right: Callable[[Job], bool]) -> dict[str, Any]:
    """Strike a moment after a random part of the job has begun. The faults take turns."""
    chance, (act, victim) = random.Random(seed), FAULTS[seed % len(FAULTS)]
    while True:
        job = rig.submit()
        steps = [step for step in STEPS[job.kind] if step not in ("encode", "outline", "link")]
        step = chance.choice(steps)
        done = chance.randrange(len(_RECORDS) // _TEXTS_PER_PART) * (step in ("write", "classify"))
        moment = STEPS[job.kind].index(step), done
        while not (now := rig.look(job)).ended and _place(now) < moment:
            time.sleep(0.02)
        time.sleep(chance.uniform(0, 1 if step == "fit" else 0.1))
        # A job that has ended by now is no trial, so another moment is drawn.
        if not (now := rig.look(job)).ended or now.state != "done":
            break
    began, error = time.monotonic(), None
    try:
        rig.strike(act, victim, job, chance.uniform(0.5, 2) * LEASE_SECONDS)
        rig.await_end(job)
        same = is_right(job)
    except (AssertionError, TextkinError) as fault:
        same, error = False, str(fault)
    return {
        "seed": seed,
        "fault": f"{act} {victim}",
        "step": now.step,
        "same": same,
        "attempts": rig.look(job).attempts,
        "seconds": round(time.monotonic() - began, 1),
        "error": error,
    }


def _place(job: Job) -> tuple[int, int]:
    return STEPS[job.kind].index(job.step) if job.step else 0, job.parts_done


def run_trials(seeds: list[int], saved: Path, deadline: float) -> None:
    with empty_bench() as bench, closing(Rig(bench)) as rig:
        rig.start()
        rig.await_end(calm := rig.submit())
        exact, scores = rig.outcome(calm)

        def is_right(job: Job) -> bool:
            found, their_scores = rig.outcome(job)
            return found == exact and np.allclose(their_scores, scores, rtol=0, atol=1e-3)

        for seed in seeds:
            if time.monotonic() > deadline:
                break
            result = trial(rig, seed, is_right)
            print(line := json.dumps(result), flush=True)
            with saved.open("a") as file:
                file.write(f"{line}\n")
            if not result["same"]:
                saved.with_name(f"faults-{seed}.log").write_text(rig.team.log.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=np.inf, help="begin no trial after this")
    parser.add_argument("--results", type=Path, default=Path(__file__).with_name("results"))
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    (saved := arguments.results / "faults.jsonl").touch()

    def results() -> list[dict[str, Any]]:
        return [json.loads(line) for line in saved.read_text().splitlines()]

    if seeds := sorted(set(range(arguments.trials)) - {result["seed"] for result in results()}):
        run_trials(seeds, saved, time.monotonic() + arguments.seconds)
    tried = Counter(result["fault"] for result in results())
    same = Counter(result["fault"] for result in results() if result["same"])
    again = Counter(result["fault"] for result in results() if result["attempts"] > 1)
    table = [[fault, *(str(count[fault]) for count in (tried, again, same))] for fault in tried]
    print(markdown(["Fault", "Trials", "A part was tried again", "Undisturbed result"], table))
    print(f"\n{same.total()} of {tried.total()} trials gave the undisturbed result.")
    raise SystemExit(same != tried)


if __name__ == "__main__":
    main()
