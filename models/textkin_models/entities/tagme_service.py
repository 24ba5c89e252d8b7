"""One request to TAGME, repeated while its faults may pass."""

import threading
import time
from email.utils import mktime_tz, parsedate_tz

import httpx
from pydantic import BaseModel, ValidationError

from textkin_schema.errors import InputError, TextkinError
from textkin_schema.settings import Settings

PAUSES = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
LONGEST_PAUSE = 120.0
TIMEOUT = httpx.Timeout(30, connect=8)

_OTHER_SOURCE = "Or choose another source with --entities."


class Annotation(BaseModel):
    """A run of a text, and the page of Wikipedia that it mentions."""

    id: int
    rho: float
    spot: str = ""
    start: int = 0
    title: str | None = None
    abstract: str | None = None


class _Answer(BaseModel):
    annotations: list[Annotation]


class TransientError(Exception):
    def __init__(self, cause: str, pause: float = 0) -> None:
        super().__init__(cause)
        self.pause = pause


class TagmeService:
    """Its messages quote nothing that the service sent, which may repeat the token."""

    def __init__(self, settings: Settings) -> None:
        if settings.tagme_token is None or not settings.tagme_token.get_secret_value().strip():
            raise InputError(
                "TAGME needs a token, and TEXTKIN_TAGME_TOKEN is not set. Set it to the token of "
                f"a D4Science account that has joined the TagMe group. {_OTHER_SOURCE}"
            )
        self._token = settings.tagme_token
        try:
            self._url = httpx.URL(settings.tagme_url)
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise InputError(
                "TEXTKIN_TAGME_URL is not a web address. "
                "Set it to that of TAGME's tagging service, as in https://HOST/tagme/tag."
            )

    def client(self) -> httpx.Client:
        try:
            # Redirects are not followed: they would hand the token and the text to another host.
            return httpx.Client(timeout=TIMEOUT)
        except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
            raise self._failure(
                f"the certificate or proxy settings cannot be used ({type(error).__name__})",
                "Check SSL_CERT_FILE, HTTPS_PROXY and ALL_PROXY.",
            ) from None

    def tag(self, client: httpx.Client, text: str, abandoned: threading.Event) -> list[Annotation]:
        """Setting `abandoned` ends the retries."""
        pauses = iter(PAUSES)
        while True:
            try:
                return self._ask(client, text)
            except TransientError as fault:
                pause = next(pauses, None)
                if pause is None or abandoned.wait(min(max(pause, fault.pause), LONGEST_PAUSE)):
                    remedy = "Check the network and TEXTKIN_TAGME_URL, and try again later."
                    raise self._failure(str(fault), remedy) from None

    def _ask(self, client: httpx.Client, text: str) -> list[Annotation]:
        form = {
            "text": text.encode("utf-8", "replace").decode(),
            "lang": "en",
            "include_abstract": "true",
            "gcube-token": self._token.get_secret_value().strip(),
        }
        try:
            response = client.post(self._url, data=form)
        except httpx.TimeoutException:
            raise TransientError("it did not answer in time") from None
        except httpx.RequestError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                remedy = "Set SSL_CERT_FILE to your network's CA certificates."
                raise self._failure("its certificate is not trusted", remedy) from None
            raise TransientError(f"the connection failed ({type(error).__name__})") from None
        self._check_status(response)
        try:
            return _Answer.model_validate_json(response.text).annotations
        except ValidationError:
            raise TransientError("its answer is not a list of annotations") from None

    def _check_status(self, response: httpx.Response) -> None:
        status = response.status_code
        cause = f"its answer was HTTP {status}"
        if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise self._failure(
                f"it refused the token (HTTP {status})", "Check TEXTKIN_TAGME_TOKEN."
            )
        if status == httpx.codes.TOO_MANY_REQUESTS or response.is_server_error:
            raise TransientError(cause, _seconds(response.headers.get("Retry-After", "")))
        if not response.is_success:
            raise self._failure(cause, "Check TEXTKIN_TAGME_URL.")

    def _failure(self, cause: str, remedy: str) -> TextkinError:
        return TextkinError(
            f"TAGME at {self._url.host} could not link the texts: {cause}. "
            f"The answers so far are kept. {remedy} {_OTHER_SOURCE}"
        )


def _seconds(retry_after: str) -> float:
    """The header holds a number of seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return mktime_tz(date) - time.time() if date else 0
