"""A real server in a thread, and a client that follows its jobs."""

import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn

from tests.team import wait_until
from textkin import Settings
from textkin.web import serving
from textkin.web.access import server_token


class Api(httpx.Client):
    def __init__(self, address, token=None):
        """Without a token, this takes the one that the tests' home keeps. An empty one is none."""
        token = server_token(Settings()) if token is None else token
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=address, headers=headers, timeout=300, trust_env=False)

    def read(self, path, **params):
        response = self.get(path, params=params)
        assert response.status_code == 200, response.text
        return response.json()

    def ended(self, started):
        assert started.status_code == 202, started.text
        while (job := self.read(f"/api/jobs/{started.json()['id']}"))["state"] in (
            "queued",
            "running",
        ):
            time.sleep(0.1)
        return job

    def finish(self, started):
        job = self.ended(started)
        assert job["state"] == "done", job["error"]
        return job["result"]


@contextmanager
def running(app):
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
    with serving.listen("127.0.0.1", 0) as listener:
        address = serving.address_of(listener)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        wait_until(lambda: server.started or not thread.is_alive())
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()
