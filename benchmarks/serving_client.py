"""Starts the HTTP server, and calls it."""

import http.client
import json
import os
import re
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from textkin import Settings

TOKEN = secrets.token_hex()


class Client:
    """A client keeps one connection. A heavier one would take the cores from the server."""

    def __init__(self, port: int, project: str) -> None:
        self.port, self.project = port, project
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)

    def call(self, route: str, body: object = None) -> Any:
        path = route if route.startswith("/") else f"/api/projects/{self.project}/{route}"
        sent = None if body is None else json.dumps(body).encode()
        try:
            headers = {"Content-Type": "application/json", "Authorization": f"Bearer {TOKEN}"}
            self._connection.request("POST" if sent else "GET", path.rstrip("/"), sent, headers)
            response = self._connection.getresponse()
            content = response.read()
        except OSError:
            self._connection.close()
            raise
        if response.status >= 300:
            raise OSError(f"{path}: {response.status} {content[:300]!r}")
        return content.decode() if path == "/metrics" else json.loads(content)

    def fresh(self) -> "Client":
        """The server closes a connection that has been idle for a few seconds."""
        return Client(self.port, self.project)

    def classify(self, text: str) -> None:
        self.call("classify", {"texts": [text]})

    def metric(self, name: str) -> float:
        found = re.search(rf"^textkin_{name} (\S+)", self.fresh().call("/metrics"), re.M)
        assert found
        return float(found[1])


@contextmanager
def serving(settings: Settings) -> Iterator[int]:
    command = [sys.executable, "-m", "textkin", "serve", "--port", "0"]
    environment = os.environ | {"TEXTKIN_HOME": str(settings.home), "TEXTKIN_TOKEN": TOKEN}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as web:
        try:
            port = web.stdout and re.search(r":(\d+)/", web.stdout.readline())
            assert port, "The server did not start."
            yield int(port[1])
        finally:
            web.terminate()


def milliseconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - began)
