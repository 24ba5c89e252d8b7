"""A stand-in for TAGME on loopback, which links a fixed set of phrases."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

TOKEN = "mock-token-4711"
#: What is said of each phrase. "rho" is 0.6 unless it is given.
PAGES = {
    "new york": {"id": 1, "title": "New York City", "abstract": "A city on the Hudson."},
    "nyc": {"id": 1, "title": "New York City", "abstract": "A city on the Hudson."},
    "paris": {"id": 2, "title": "Paris", "abstract": "The capital of France."},
    "bank": {"id": 3, "title": "Bank", "abstract": "It keeps money.", "rho": 0.3},
    "gone": {"id": 4},
    "acme": {"id": 5, "title": "Acme"},
}


class TagmeMock(ThreadingHTTPServer):
    """A fault is an HTTP status, "hang", "drop" or "garbage"."""

    def __init__(self, pages):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/tagme/tag"
        self.token = TOKEN
        self.pages = pages
        #: The texts of all requests, and of those that were answered in full.
        self.asked, self.answered = [], []
        #: One for each of the next requests. None lets a request through.
        self.faults = []
        #: The fault of every request after those.
        self.lasting_fault = None
        self.retry_after = "0"
        self.delay = 0
        self.busy = self.busiest = 0
        self.lock, self.closing = threading.Lock(), threading.Event()

    @property
    def environment(self):
        return {"TEXTKIN_TAGME_URL": self.url, "TEXTKIN_TAGME_TOKEN": self.token}

    def annotate(self, text, with_abstracts):
        annotations = []
        for phrase, page in self.pages.items():
            for found in re.finditer(rf"\b{re.escape(phrase)}\b", text, re.IGNORECASE):
                place = {"spot": found[0], "start": found.start(), "end": found.end()}
                annotations.append({"rho": 0.6, "link_probability": 0.9, **place, **page})
                if not with_abstracts:
                    annotations[-1].pop("abstract", None)
        return annotations


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        mock = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        with mock.lock:
            mock.asked.append(form["text"])
            fault = mock.faults.pop(0) if mock.faults else mock.lasting_fault
            mock.busy += 1
            mock.busiest = max(mock.busiest, mock.busy)
        mock.closing.wait(None if fault == "hang" else mock.delay)
        with mock.lock:
            mock.busy -= 1
        if form.get("gcube-token") != mock.token:
            fault = 401
        if fault is None:
            mock.answered.append(form["text"])
            annotations = mock.annotate(form["text"], form.get("include_abstract") == "true")
            self._send(200, json.dumps({"annotations": annotations, "lang": form["lang"]}))
        elif fault not in ("hang", "drop"):
            # Error pages often repeat the request, token and all.
            self._send(200 if fault == "garbage" else fault, f"<html>{form}</html>")

    def _send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body.encode())))
        self.send_header("Retry-After", self.server.retry_after)
        self.send_header("Location", self.server.url)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def tagme_mock(pages=PAGES) -> Iterator[TagmeMock]:
    with TagmeMock(pages) as mock:
        threading.Thread(target=mock.serve_forever, args=[0.01]).start()
        try:
            yield mock
        finally:
            mock.closing.set()
            mock.shutdown()
