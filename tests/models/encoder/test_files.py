import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from textkin_models.encoder.files import locate, pack, resolve, unpack
from textkin_schema.errors import InputError, TextkinError

MODULES = [
    {"path": "", "type": "sentence_transformers.models.Transformer"},
    {"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
]
PLAIN = {"config.json": b"{}", "tokenizer.json": b"[]", "model.safetensors": bytes(3 * 2**20)}
NEEDED = PLAIN | {"modules.json": json.dumps(MODULES).encode(), "1_Pooling/config.json": b"{ }"}
SPARE = dict.fromkeys(
    ["pytorch_model.bin", "tf_model.h5", "onnx/config.json", "train.py", "customers.json"], b"x"
)
PICKLED = {"config.json": b"{}", "tokenizer.json": b"[]", "pytorch_model.bin": b"x"}
FIRST, SECOND = "1" * 40, "2" * 40
NAME = "sentence-transformers/tiny"

# huggingface_hub reads its address and its cache folder at import, so each call gets a process.
PROGRAM = """
import logging, sys
from pathlib import Path
from textkin_models.encoder.files import locate, resolve
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.errors import TextkinError
for source in ("textkin", "textkin.progress"):
    logging.getLogger(source).addHandler(logging.StreamHandler(sys.stdout))
logging.getLogger("textkin").setLevel("DEBUG")
name, *pin = sys.argv[1:]
try:
    ref = EncoderRef(name=name, revision=pin[0], local=False) if pin else resolve(name)
    print(ref.identity, locate(ref, Path("cache")).name)
except TextkinError as error:
    print(type(error).__name__, error)
"""


class HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests.append((self.command, self.path))
        path = self.path.partition("?")[0].replace("/main", f"/{hub.main}")
        if path.startswith(f"/api/models/{NAME}/revision/"):
            commit = path.rpartition("/")[2]
            siblings = [{"rfilename": file} for file in hub.files]
            self.reply(200, json.dumps({"id": NAME, "sha": commit, "siblings": siblings}).encode())
        elif path.startswith(f"/{NAME}/resolve/"):
            commit, _, file = path.removeprefix(f"/{NAME}/resolve/").partition("/")
            if file == hub.broken:
                self.reply(400, b"")
            elif file in hub.files:
                self.reply(200, hub.files[file], commit)
            else:
                self.reply(404, b"", commit, "EntryNotFound")
        else:
            self.reply(404, b"", error="RepoNotFound")

    def do_HEAD(self):
        self.do_GET()

    def reply(self, status, body, commit="", error=""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", commit)
        self.send_header("X-Error-Code", error)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.requests, server.files, server.main, server.broken = [], NEEDED | SPARE, FIRST, None
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def ask(hub, tmp_path):
    def run(*arguments, port=hub.server_port):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{port}",
            "HF_HOME": str(tmp_path / "hub"),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "no_proxy": "127.0.0.1",
        }
        command = [sys.executable, "-c", PROGRAM, *arguments]
        done = subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=60
        )
        assert done.stderr == ""
        return done.stdout

    return run


def write(folder, files):
    for file, content in files.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_bytes(content)
    return str(folder)


@pytest.mark.parametrize("needed", [NEEDED, PLAIN], ids=["with modules", "plain transformer"])
def test_only_needed_files_are_downloaded_and_only_once(hub, ask, needed):
    hub.files = needed | SPARE
    output = ask("tiny")
    assert f"Downloading the encoder {NAME}" in output
    assert "3 of 3" in output
    fetched = {path.split("/", 5)[5] for _, path in hub.requests if "/resolve/" in path}
    assert fetched == {*needed, "modules.json"}
    hub.requests.clear()
    assert ask("tiny") == f"{NAME}@{FIRST} {FIRST}\n"
    assert hub.requests == []


def test_a_pinned_revision_is_fetched_after_main_moves(hub, ask):
    hub.main = SECOND
    assert ask(NAME).endswith(f"@{SECOND} {SECOND}\n")
    assert ask(NAME, FIRST).endswith(f"@{FIRST} {FIRST}\n")


def test_a_broken_download_is_finished_next_time(hub, ask):
    hub.broken = "modules.json"
    assert "TextkinError" in ask(NAME)
    hub.broken = None
    output = ask(NAME)
    assert "Downloading" in output
    assert output.endswith(f"{FIRST}\n")


def test_no_network_at_first_use(ask):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        output = ask("tiny", port=closed.getsockname()[1])
    assert output.startswith("TextkinError")
    assert "Connect to the network" in output


def test_an_unknown_name(ask):
    assert ask("nonesuch").startswith("InputError The encoder 'nonesuch' is neither a folder")


def test_pickled_weights_are_refused_before_any_download(hub, ask):
    hub.files = PICKLED
    assert "only in pickled files" in ask(NAME)
    assert not any("/resolve/" in path for _, path in hub.requests)


@pytest.mark.parametrize(
    "name", ["", "./no/such", "/no/such", "~nobody-here/x", "../" * 3000], ids=range(5)
)
def test_a_missing_folder(name):
    with pytest.raises(InputError, match="no encoder folder"):
        resolve(name)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "config.json is missing"),
        (PICKLED, "pickled"),
        (PICKLED | {"model.safetensors.index.json": b'{"weight_map": {"w": "w.bin"}}'}, "pickled"),
        (PLAIN | {"modules.json": NEEDED["modules.json"]}, "1_Pooling.config.json is missing"),
        (PLAIN | {"modules.json": b"{"}, "damaged"),
        (PLAIN | {"modules.json": b'[{"path": "", "type": "own.Module"}]'}, "code of its own"),
    ],
)
def test_an_unusable_folder(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        resolve(write(tmp_path, files))


def test_identity_follows_the_model_files_alone(tmp_path):
    identity = resolve(write(tmp_path / "a", NEEDED)).identity
    assert resolve(write(tmp_path / "b", NEEDED | SPARE)).identity == identity
    for file in ("model.safetensors", "tokenizer.json", "1_Pooling/config.json"):
        assert resolve(write(tmp_path / "c", NEEDED | {file: b"changed"})).identity != identity


def test_a_folder_is_packed_and_unpacked(tmp_path):
    name = write(tmp_path / "model", NEEDED | SPARE)
    ref, files, cache = resolve(name), pack(name), tmp_path / "cache"
    shutil.rmtree(name)
    assert locate(ref, cache) is None
    folder = unpack(ref, files, cache)
    assert folder == unpack(ref, files, cache) == locate(ref, cache)
    assert pack(str(folder)) == files == NEEDED
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("model.safetensors", "checksum"),
        ("../config.json", "no encoder should have"),
        ("a\\..\\config.json", "no encoder should have"),
        ("modeling.py", "no encoder should have"),
    ],
)
def test_altered_files_are_not_unpacked(tmp_path, file, message):
    ref = resolve(write(tmp_path / "model", NEEDED))
    with pytest.raises(TextkinError, match=message):
        unpack(ref, NEEDED | {file: b"x"}, tmp_path / "cache")
    assert not (tmp_path / "cache").exists()
