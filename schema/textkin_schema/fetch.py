"""Downloads jars from a Maven repository, and keeps only those that match a known checksum."""

import logging
import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path

import filelock
import httpx

from textkin_schema import network
from textkin_schema.errors import TextkinError
from textkin_schema.progress import awaiting, report_progress
from textkin_schema.settings import Settings

logger = logging.getLogger("textkin.schema")

PARALLEL_DOWNLOADS = 4
_SECONDS_PER_REPORT = 0.1
_TRY_LATER = "Try again later; the files that arrived are kept."
_CUT = (httpx.ReadError, httpx.RemoteProtocolError)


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


def missing_from(folder: Path, artefacts: Sequence[Artefact]) -> list[Artefact]:
    """List the artefacts that the folder lacks. Sizes will do, as only true copies get a name."""
    sizes = {file.name: file.stat().st_size for file in folder.glob("*.jar") if file.is_file()}
    return [artefact for artefact in artefacts if sizes.get(artefact.filename) != artefact.size]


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

    `title` and `licence` are shown to the user, and `offline_remedy` ends the message of a failure.
    """
    folder = settings.cache / name
    try:
        if not missing_from(folder, artefacts):
            return folder
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(settings.cache / f"{name}.lock")
        try:
            held = lock.acquire(timeout=0)
        except filelock.Timeout:
            logger.info("Waiting for another textkin process to download %s.", title)
            with awaiting():
                held = lock.acquire()
        with held, awaiting():
            if missing := missing_from(folder, artefacts):
                megabytes = sum(artefact.size for artefact in missing) / 1e6
                message = "Downloading %s (%.0f MB, licence: %s) to %s. This happens once."
                logger.info(message, title, megabytes, licence, folder)
                _Download(_repository(settings), folder, title, offline_remedy).run(missing)
    except OSError as error:
        raise TextkinError(
            f"Could not save {title} in {settings.cache}: {error.strerror or error}. "
            "Make room there, or set TEXTKIN_CACHE to a folder that you can write to."
        ) from error
    return folder


def _repository(settings: Settings) -> httpx.URL:
    address = settings.maven_mirror
    if address is None:
        # jgo is a dependency for this constant alone, so that no registry's host is written in
        # this repository. It is slow to import.
        from jgo.constants import MAVEN_CENTRAL_URL

        address = MAVEN_CENTRAL_URL
    remedy = "Set it to the root of a Maven repository, as in https://HOST/PATH."
    return network.web_address(address, "TEXTKIN_MAVEN_MIRROR", remedy)


@dataclass
class _Download:
    """Artefacts on their way into one folder. The first lasting fault ends them all."""

    repository: httpx.URL
    folder: Path
    title: str
    offline_remedy: str
    #: This has the most bytes of each artefact that have arrived.
    received: dict[Artefact, int] = field(default_factory=dict)
    stopped: threading.Event = field(default_factory=threading.Event)

    def run(self, artefacts: Sequence[Artefact]) -> None:
        stage, total = f"Downloading {self.title}", sum(artefact.size for artefact in artefacts)
        self.received = dict.fromkeys(artefacts, 0)
        report_progress(stage, 0, total)
        client = network.open_client(self._failure, follow_redirects=True)
        with ThreadPoolExecutor(PARALLEL_DOWNLOADS) as pool, client:
            try:
                pending = {pool.submit(self._save, client, artefact) for artefact in artefacts}
                while pending:
                    ended, pending = wait(pending, _SECONDS_PER_REPORT, FIRST_EXCEPTION)
                    for download in ended:
                        download.result()
                    report_progress(stage, sum(self.received.values()), total)
            finally:
                self.stopped.set()

    def _save(self, client: httpx.Client, artefact: Artefact) -> None:
        import pooch  # Commands that find the cache full are spared this import.

        # pooch's own downloader ignores SSL_CERT_FILE and Retry-After.
        def download(url: str, draft: str, *_: object, **__: object) -> None:
            Path(draft).unlink()  # Only its owner could read the file that pooch made.
            self._get(client, url, artefact, Path(draft))

        pooch.get_logger().setLevel(logging.WARNING)  # It would print a mirror's password.
        url = f"{str(self.repository).rstrip('/')}/{artefact.repository_path}"
        try:
            pooch.retrieve(url, artefact.sha256, artefact.filename, self.folder, None, download)
        except ValueError:
            raise self._replaced(f"{artefact.filename} does not match its checksum") from None

    def _get(self, client: httpx.Client, url: str, artefact: Artefact, draft: Path) -> None:
        # Until something has arrived, a failure to connect means that there is no network.
        online = any(self.received.values())
        retry, pause = network.retry_policy(*([httpx.RequestError] if online else _CUT)), 0.0
        # `retry_request` can neither stream an answer nor be woken from its pause.
        while not self.stopped.wait(pause):
            try:
                return self._stream(client, url, artefact, draft)
            except httpx.HTTPStatusError as error:
                status, headers = error.response.status_code, error.response.headers
                cause = f"the answer for {artefact.filename} was HTTP {status}"
                may_pass = retry.is_retryable_status_code(status)
                remedy = "Check the address, and that you may read from it."
            except httpx.RequestError as error:
                cause = f"the connection failed ({str(error) or type(error).__name__})"
                may_pass, headers = retry.is_retryable_exception(error), httpx.Headers()
                remedy = "Check the network, or set HTTPS_PROXY."
                if network.is_untrusted(error):
                    remedy = network.CERTIFICATE_REMEDY
            if not may_pass or retry.is_exhausted():
                raise self._failure(cause, _TRY_LATER if may_pass else remedy)
            retry = retry.increment()
            pause = network.pause_before(retry, headers)
        raise CancelledError

    def _stream(self, client: httpx.Client, url: str, artefact: Artefact, draft: Path) -> None:
        with client.stream("GET", url) as response, draft.open("wb") as file:
            for piece in response.raise_for_status().iter_bytes():
                if self.stopped.is_set():
                    raise CancelledError
                if file.tell() + len(piece) > artefact.size:
                    raise self._replaced(f"{artefact.filename} is larger than it should be")
                file.write(piece)
                self.received[artefact] = max(self.received[artefact], file.tell())

    def _replaced(self, cause: str) -> TextkinError:
        return self._failure(cause, "A proxy, a sign-in page or the mirror may have replaced it.")

    def _failure(self, cause: str, remedy: str) -> TextkinError:
        # The host alone is named, because a mirror's address may hold a password.
        return TextkinError(
            f"Could not download {self.title} from {self.repository.host}: {cause}. {remedy} "
            f"TEXTKIN_MAVEN_MIRROR chooses another repository. {self.offline_remedy}".strip()
        )
