"""A real Redis and real worker processes, for tests and benchmarks of the queue."""

import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import suppress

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


class Team:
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

    def wait_for_workers(self):
        control = broker.celery_app(Settings(broker_url=self.url)).control
        wait_until(lambda: len(control.ping()) == len(self.workers))

    def processes(self):
        """The workers with their slots and trainings."""
        return [p for worker in self.workers for p in (worker, *worker.children(recursive=True))]

    def kill_workers(self):
        processes = self.processes()
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        while self.workers:
            self.workers.pop().wait()

    def close(self):
        self.kill_workers()
        if self.redis:
            self.stop_redis()
