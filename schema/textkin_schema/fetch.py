"""Fetches files from a Maven repository, keeping only those that match a known checksum."""

import hashlib
import logging
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock
import httpx

from textkin_schema.errors import InputError, TextkinError
from textkin_schema.progress import report_progress
from textkin_schema.settings import Settings

logger = logging.getLogger("textkin.schema")

PARALLEL_DOWNLOADS = 4
PAUSES = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
LONGEST_PAUSE = 60.0
TIMEOUT = httpx.Timeout(30, connect=8)


@dataclass(frozen=True)
class Artefact:
    """One jar. Its coordinates are group:name:version, with :classifier if it has one."""

    coordinates: str
    size: int
    sha256: str

    @property
    def filename(self) -> str:
        return "-".join(self.coordinates.split(":")[1:]) + ".jar"

    @property
    def repository_path(self) -> str:
        group, name, version = self.coordinates.split(":")[:3]
        return "/".join([*group.split("."), name, version, self.filename])

    def is_in(self, folder: Path) -> bool:
        """Whether the folder holds a true copy."""
        try:
            with (folder / self.filename).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256
        except FileNotFoundError:
            return False


def parse_lock(text: str) -> list[Artefact]:
    """Read lines of `coordinates size sha256`."""
    rows = (line.split() for line in text.splitlines() if line and not line.startswith("#"))
    return [Artefact(coordinates, int(size), sha256) for coordinates, size, sha256 in rows]


def fetch(
    artefacts: Sequence[Artefact],
    name: str,
    settings: Settings,
    *,
    title: str,
    licence: str,
    offline_remedy: str = "",
) -> Path:
    """Return the cache folder `name`, holding the artefacts, and download what it lacks.

    The folder appears only when it is whole. `title` and `licence` are shown to the user, and
    `offline_remedy` is a sentence to add when the repository is out of reach.
    """
    folder = settings.cache / name
    if _is_whole(folder, artefacts):
        return folder
    partial = settings.cache / f"{name}.partial"
    try:
        settings.cache.mkdir(parents=True, exist_ok=True)
        with _locked(settings.cache / f"{name}.lock", title):
            if _is_whole(folder, artefacts):
                return folder
            partial.mkdir(exist_ok=True)
            if folder.exists():
                # Cache cleaners remove single files. What they left need not be fetched again.
                for file in folder.iterdir():
                    file.replace(partial / file.name)
                folder.rmdir()
            missing = [artefact for artefact in artefacts if not artefact.is_in(partial)]
            if missing:
                megabytes = sum(artefact.size for artefact in missing) / 1e6
                message = "Downloading %s (%.0f MB, licence: %s) to %s. This happens once."
                logger.info(message, title, megabytes, licence, folder)
                _Download(settings, partial, title, offline_remedy).run(missing)
            partial.rename(folder)
    except OSError as error:
        raise TextkinError(
            f"Could not save {title} in {settings.cache}: {error.strerror or error}. "
            "Make room there, or set TEXTKIN_CACHE to a folder that you can write to."
        ) from error
    return folder


def _is_whole(folder: Path, artefacts: Sequence[Artefact]) -> bool:
    # Checksums were checked on the way in. Sizes catch later losses at no cost.
    try:
        return all((folder / each.filename).stat().st_size == each.size for each in artefacts)
    except OSError:
        return False


@contextmanager
def _locked(path: Path, title: str) -> Iterator[None]:
    lock = filelock.FileLock(path)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        logger.info("Waiting for another textkin process to download %s.", title)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _repository(settings: Settings) -> httpx.URL:
    if settings.maven_mirror is None:
        from jgo.constants import MAVEN_CENTRAL_URL  # Slow to import, and seldom needed.

        return httpx.URL(MAVEN_CENTRAL_URL)
    try:
        url = httpx.URL(settings.maven_mirror)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError(
            "TEXTKIN_MAVEN_MIRROR is not a web address. "
            "Set it to the root of a Maven repository, as in https://HOST/PATH."
        )
    return url


class TransientError(Exception):
    """A fault that another try may not meet."""

    def __init__(self, cause: str, retry_after: str = "") -> None:
        super().__init__(cause)
        self.pause = min(int(retry_after), LONGEST_PAUSE) if retry_after.isdecimal() else 0


class _Download:
    """Artefacts on their way into one folder. The first lasting fault ends them all."""

    def __init__(self, settings: Settings, folder: Path, title: str, offline_remedy: str) -> None:
        self._repository = _repository(settings)
        self._folder = folder
        self._title = title
        self._offline_remedy = offline_remedy
        self._received: dict[Artefact, int] = {}
        self._has_answered = False
        self._abandoned = threading.Event()

    def run(self, artefacts: Sequence[Artefact]) -> None:
        stage = f"Downloading {self._title}"
        total = sum(artefact.size for artefact in artefacts)
        self._received = dict.fromkeys(artefacts, 0)
        with self._client() as client, ThreadPoolExecutor(PARALLEL_DOWNLOADS) as pool:
            try:
                pending = {pool.submit(self._persist, client, each) for each in artefacts}
                while pending:
                    done, pending = wait(pending, timeout=0.1, return_when=FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    report_progress(stage, sum(self._received.values()), total)
            finally:
                self._abandoned.set()

    def _client(self) -> httpx.Client:
        try:
            # httpx reads SSL_CERT_FILE and the proxy variables by itself.
            return httpx.Client(base_url=self._repository, timeout=TIMEOUT, follow_redirects=True)
        except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
            # The error's own text may quote a proxy's password.
            raise self._failure(
                f"the certificate or proxy settings cannot be used ({type(error).__name__})",
                "Check SSL_CERT_FILE, HTTPS_PROXY and ALL_PROXY.",
            ) from None

    def _persist(self, client: httpx.Client, artefact: Artefact) -> None:
        pauses = iter(PAUSES)
        while not self._abandoned.is_set():
            try:
                return self._save(client, artefact)
            except TransientError as fault:
                pause = next(pauses, None)
                if pause is None:
                    remedy = "Try again later; the files that arrived are kept."
                    raise self._failure(str(fault), remedy) from None
                self._abandoned.wait(max(pause, fault.pause))

    def _save(self, client: httpx.Client, artefact: Artefact) -> None:
        # A file cut short may stay under its own name: the next run checks all that it finds.
        path = self._folder / artefact.filename
        self._received[artefact] = 0
        try:
            with client.stream("GET", artefact.repository_path) as response:
                self._has_answered = True
                self._check_status(response, artefact)
                with path.open("wb") as file:
                    for chunk in response.iter_bytes():
                        file.write(chunk)
                        self._received[artefact] += len(chunk)
                        if self._abandoned.is_set():
                            return
                        if self._received[artefact] > artefact.size:
                            break
        except httpx.RequestError as error:
            raise self._connection_fault(error) from None
        if not artefact.is_in(self._folder):
            path.unlink()
            raise self._failure(
                f"{artefact.filename} does not match its checksum",
                "A proxy, a sign-in page or the mirror may have replaced it.",
            )

    def _check_status(self, response: httpx.Response, artefact: Artefact) -> None:
        cause = f"the answer for {artefact.filename} was HTTP {response.status_code}"
        if response.status_code == httpx.codes.TOO_MANY_REQUESTS or response.is_server_error:
            raise TransientError(cause, response.headers.get("Retry-After", ""))
        if not response.is_success:
            raise self._failure(cause, "Check the address, and that you may read from it.")

    def _connection_fault(self, error: httpx.RequestError) -> Exception:
        cause = f"the connection failed ({error or type(error).__name__})"
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            return self._failure(cause, "Set SSL_CERT_FILE to your network's CA certificates.")
        never_connected = isinstance(
            error, httpx.ConnectError | httpx.TimeoutException | httpx.ProxyError
        )
        if never_connected and not self._has_answered:
            return self._failure(cause, "Check the network, or set HTTPS_PROXY.")
        return TransientError(cause)

    def _failure(self, cause: str, remedy: str) -> TextkinError:
        # The host alone is named, because a mirror's address may hold a password.
        return TextkinError(
            f"Could not download {self._title} from {self._repository.host}: {cause}. {remedy} "
            f"TEXTKIN_MAVEN_MIRROR chooses another repository. {self._offline_remedy}".strip()
        )
