import hashlib
import json
import logging
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import close_session, constants

from textkin_models.encoder.files import locate, pack, resolve, unpack
from textkin_models.encoder.hub import cached_snapshot
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.progress import progress_of
from textkin_schema.records.encoder import EncoderRef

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


def etag(body):
    return hashlib.sha1(body).hexdigest()


class HubHandler(BaseHTTPRequestHandler):
    """Like some mirrors, this hub cannot list the tree of a commit."""

    def do_GET(self):
        hub = self.server
        hub.requests.append((self.command, self.path))
        path = self.path.partition("?")[0].replace("/main", f"/{hub.main}")
        if path.startswith(f"/api/models/{NAME}/revision/"):
            commit = path.rpartition("/")[2]
            siblings = [{"rfilename": file} for file in hub.files]
            self.reply(200, json.dumps({"id": NAME, "sha": commit, "siblings": siblings}).encode())
            hub.main = hub.next_main or hub.main
        elif path == f"/api/models/{NAME}":
            self.reply(200, json.dumps({"id": NAME, "sha": hub.main}).encode())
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
        self.send_header("ETag", etag(body))
        self.send_header("X-Repo-Commit", commit)
        self.send_header("X-Error-Code", error)
        self.end_headers()
        if self.command == "GET" and not self.path.endswith(f"/{self.server.cut}"):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def use_port(monkeypatch, port):
    """Point huggingface_hub at a port. It read HF_ENDPOINT into these constants at import."""
    address = f"http://127.0.0.1:{port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", address)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    close_session()  # A new session reads the proxy variables again.
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.requests, server.files, server.main = [], NEEDED | SPARE, FIRST
        server.broken = server.cut = server.next_main = None
        use_port(monkeypatch, server.server_port)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
    close_session()


def files_in(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*.*")}


def write(folder, files):
    for file, content in files.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_bytes(content)
    return str(folder)


@pytest.mark.parametrize("needed", [NEEDED, PLAIN], ids=["with modules", "plain transformer"])
def test_only_needed_files_are_downloaded_and_only_once(
    hub, tmp_path, caplog, capfd, monkeypatch, needed
):
    caplog.set_level(logging.INFO, "textkin")
    caplog.handler.setLevel(logging.DEBUG)
    monkeypatch.setattr(logging.getLogger("textkin.progress"), "handlers", [caplog.handler])
    hub.files = needed | SPARE
    ref = resolve("tiny")
    assert ref.identity == f"{NAME}@{FIRST}"
    assert f"Downloading the encoder {NAME}" in caplog.text
    assert list(filter(None, map(progress_of, caplog.records)))[-1][1:] == (3, 3)
    assert capfd.readouterr() == ("", "")
    hub.requests.clear()
    assert resolve("tiny") == ref
    assert files_in(locate(ref, tmp_path)) == needed
    assert hub.requests == []


def test_a_pinned_revision_is_fetched_after_main_moves(hub, tmp_path):
    hub.main = SECOND
    assert resolve(NAME).revision == SECOND
    assert locate(EncoderRef(name=NAME, revision=FIRST, local=False), tmp_path).name == FIRST
    assert resolve(NAME).revision == SECOND


def test_files_of_two_commits_are_never_mixed(hub, tmp_path):
    hub.next_main = SECOND
    with pytest.raises(TextkinError, match="changed during the download"):
        resolve(NAME)
    folder = locate(resolve(NAME), tmp_path)
    assert (folder.name, files_in(folder)) == (SECOND, NEEDED)


@pytest.mark.parametrize("fault", ["broken", "cut"])
@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer_config.json", "modules.json"])
def test_a_failed_download_gives_one_message_and_is_not_trusted(hub, tmp_path, capfd, fault, file):
    hub.files = NEEDED | {"tokenizer_config.json": b"{  }"}
    setattr(hub, fault, file)
    with pytest.raises(TextkinError, match=r"^The encoder .* downloading it .* --encoder\.$"):
        resolve(NAME)
    assert capfd.readouterr() == ("", "")
    assert cached_snapshot(NAME, "main") is cached_snapshot(NAME, FIRST) is None
    setattr(hub, fault, None)
    assert files_in(locate(resolve(NAME), tmp_path)) == hub.files


def test_no_network_at_first_use(hub, monkeypatch):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        use_port(monkeypatch, closed.getsockname()[1])
        with pytest.raises(TextkinError, match="Connect to the network"):
            resolve("tiny")
    assert pauses == []


def test_an_unknown_name(hub):
    with pytest.raises(InputError, match="The encoder 'nonesuch' is neither a folder"):
        resolve("nonesuch")


def test_pickled_weights_are_refused_before_any_download(hub):
    hub.files = PICKLED
    with pytest.raises(InputError, match="only in pickled files"):
        resolve(NAME)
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


SEARCH = "Represent this sentence for searching: "


@pytest.mark.parametrize(
    ("name", "saved", "prefix"),
    [
        ("e5-small-v2", {}, "query: "),
        ("multilingual_E5_base", {"prompts": {"query": "", "document": ""}}, "query: "),
        ("multilingual-e5-large-instruct", {}, "Instruct: Classify the text\nQuery: "),
        ("e5-small/other", {}, ""),
        ("base5-small", {"prompts": None}, ""),
        ("own", {"prompts": {"query": "ask this: ", "passage": "read this: "}}, "ask this: "),
        ("own", {"prompts": {"query": "q: ", "Classification": "sort: "}}, "sort: "),
        ("own", {"prompts": {"query": SEARCH, "document": ""}}, ""),
        ("e5-small", {"prompts": {"own": "its own: "}, "default_prompt_name": "own"}, ""),
    ],
)
def test_a_prefix_comes_from_the_config_or_else_from_the_family(tmp_path, name, saved, prefix):
    files = NEEDED | {"config_sentence_transformers.json": json.dumps(saved).encode()}
    assert resolve(write(tmp_path / name, files)).prefix == prefix
