"""A real Redis and real worker processes, for tests and benchmarks of the queue."""

import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import redis

from textkin import Settings
from textkin_workers.queue import broker


def wait_until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def signal_all(processes, send):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            send(process)


class Team:
    """A team is one Redis and the workers that listen to it. They all write to one log."""

    def __init__(self, folder, environment):
        self.folder, self.port, self.password = folder, free_port(), secrets.token_hex(8)
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"
        self.environment = {**os.environ, **environment, "TEXTKIN_BROKER_URL": self.url}
        self.log = folder / "workers.log"
        self.redis, self.workers = None, []

    def start_redis(self, command=None):
        command = command or ["redis-server", "--save", "", "--requirepass", self.password]
        local = ["--bind", "127.0.0.1", "--port", str(self.port)]
        self.redis = subprocess.Popen(
            [*command, *local], cwd=self.folder, stdout=subprocess.DEVNULL
        )

        def answers():
            with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
                return client.ping()

        wait_until(answers)

    def stop_redis(self):
        self.redis.kill()
        self.redis.wait()

    def start_worker(self, *arguments):
        command = [sys.executable, "-m", "textkin", *(arguments or ["worker"])]
        with self.log.open("a") as log:
            worker = psutil.Popen(
                command, env=self.environment, cwd=self.folder, stdout=log, stderr=log
            )
        self.workers.append(worker)

    def command(self, *arguments):
        """Run a `textkin` command that uses the team's broker."""
        command = [sys.executable, "-m", "textkin", *arguments]
        return subprocess.run(
            command, env=self.environment, cwd=self.folder, capture_output=True, text=True
        )

    def wait_for_workers(self):
        control = broker.celery_app(Settings(broker_url=self.url)).control
        wait_until(lambda: len(control.ping()) == len(self.workers))

    def processes(self):
        """List the workers with their slots and trainings."""
        return [p for worker in self.workers for p in (worker, *worker.children(recursive=True))]

    def trainings(self):
        """List the living children of the workers' slots, whether they train or wait to."""
        found = []
        for slot in (slot for worker in self.workers for slot in worker.children()):
            with suppress(psutil.NoSuchProcess):
                found += [p for p in slot.children() if p.status() != psutil.STATUS_ZOMBIE]
        return found

    @contextmanager
    def frozen(self):
        """Suspend the workers during the block, so that a test can act between two moments."""
        processes = self.processes()
        signal_all(processes, psutil.Process.suspend)
        try:
            yield
        finally:
            signal_all(processes, psutil.Process.resume)

    def kill_workers(self):
        signal_all(self.processes(), psutil.Process.kill)
        while self.workers:
            self.workers.pop().wait()

    def close(self):
        self.kill_workers()
        if self.redis:
            self.stop_redis()
