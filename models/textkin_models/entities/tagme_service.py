"""Sends one text to TAGME, and tries again while a fault may pass."""

import threading

import httpx
from httpx_retries import retry_request
from pydantic import BaseModel, ValidationError

from textkin_schema import network
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.settings import Settings

_OTHER_SOURCE = "Or choose another source with --entities."
_TRY_LATER = "Check the network and TEXTKIN_TAGME_URL, and try again later."


class Annotation(BaseModel):
    """A span of a text, and the page of Wikipedia that it mentions."""

    id: int
    rho: float
    spot: str = ""
    start: int = 0
    title: str | None = None
    abstract: str | None = None


class _Answer(BaseModel):
    annotations: list[Annotation]


class TagmeService:
    """TAGME's web service. No error quotes its answers, since they may repeat the token."""

    def __init__(self, settings: Settings) -> None:
        if settings.tagme_token is None or not settings.tagme_token.get_secret_value().strip():
            raise InputError(
                "TAGME needs a token, and TEXTKIN_TAGME_TOKEN is not set. Set it to the token of "
                f"a D4Science account that has joined the TagMe group. {_OTHER_SOURCE}"
            )
        self._token = settings.tagme_token
        remedy = "Set it to that of TAGME's tagging service, as in https://HOST/tagme/tag."
        self._url = network.web_address(settings.tagme_url, "TEXTKIN_TAGME_URL", remedy)

    def client(self, abandoned: threading.Event) -> httpx.Client:
        """Make a client that sends no more requests, nor retries, once `abandoned` is set."""

        def refuse_if_abandoned(_: httpx.Request) -> None:
            if abandoned.is_set():
                raise self._failure("the work was stopped", _TRY_LATER)

        # A redirect would hand the token and the text to another host.
        client = network.open_client(self._failure, follow_redirects=False)
        client.event_hooks = {"request": [refuse_if_abandoned]}
        return client

    def tag(self, client: httpx.Client, text: str) -> list[Annotation]:
        form = {
            "text": text.encode("utf-8", "replace").decode(),
            "lang": "en",
            "include_abstract": "true",
            "gcube-token": self._token.get_secret_value().strip(),
        }
        retry = network.retry_policy(httpx.RequestError, ValidationError)
        retry = retry.copy_with(validate_response=self._check)
        try:
            response = retry_request(client, "POST", self._url, data=form, retry=retry)
            # The library returns the last try's answer unchecked.
            if retry.is_retryable_status_code(response.status_code):
                raise self._failure(f"its answer was HTTP {response.status_code}", _TRY_LATER)
            self._check(response)
        except ValidationError:
            raise self._failure("its answer is not a list of annotations", _TRY_LATER) from None
        except httpx.TimeoutException:
            raise self._failure("it did not answer in time", _TRY_LATER) from None
        except httpx.RequestError as error:
            cause, remedy = f"the connection failed ({type(error).__name__})", _TRY_LATER
            if network.is_untrusted(error):
                cause, remedy = "its certificate is not trusted", network.CERTIFICATE_REMEDY
            raise self._failure(cause, remedy) from None
        return _Answer.model_validate_json(response.text).annotations

    def _check(self, response: httpx.Response) -> None:
        status = response.status_code
        if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            cause = f"it refused the token (HTTP {status})"
            raise self._failure(cause, "Check TEXTKIN_TAGME_TOKEN.")
        if not response.is_success:
            raise self._failure(f"its answer was HTTP {status}", "Check TEXTKIN_TAGME_URL.")
        _Answer.model_validate_json(response.text)

    def _failure(self, cause: str, remedy: str) -> TextkinError:
        return TextkinError(
            f"TAGME at {self._url.host} could not link the texts: {cause}. "
            f"The answers so far are kept. {remedy} {_OTHER_SOURCE}"
        )
