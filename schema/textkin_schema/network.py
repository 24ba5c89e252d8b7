"""Holds the HTTP client, address check and retry policy that downloads and TAGME share."""

from collections.abc import Callable

import httpx
from httpx_retries import Retry

from textkin_schema.errors import InputError, TextkinError

TIMEOUT = httpx.Timeout(30, connect=8)
#: Pauses start at this many seconds and double, unless Retry-After asks for another length.
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 60.0
CERTIFICATE_REMEDY = "Set SSL_CERT_FILE to your network's CA certificates."

#: Such a function makes the user's error from a cause and a remedy.
Failure = Callable[[str, str], TextkinError]


def web_address(address: str, variable: str, remedy: str) -> httpx.URL:
    """Parse the address that an environment variable holds, or refuse it."""
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError(f"{variable} is not a web address. {remedy}")
    return url


def open_client(failure: Failure, *, follow_redirects: bool) -> httpx.Client:
    """Make a client that obeys SSL_CERT_FILE and the proxy variables."""
    try:
        return httpx.Client(timeout=TIMEOUT, follow_redirects=follow_redirects)
    except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
        # The error's own text may quote a proxy's password.
        cause = f"the certificate or proxy settings cannot be used ({type(error).__name__})"
        raise failure(cause, "Check SSL_CERT_FILE, HTTPS_PROXY and ALL_PROXY.") from None


def retry_policy(*errors: type[Exception]) -> Retry:
    """Try six more times after one of `errors`, or when a server is busy or broken.

    Do not use it with a `RetryTransport`, which ignores the proxy variables and cut answers.
    """
    return _Retry(
        total=6,
        allowed_methods=["GET", "POST"],
        status_forcelist=[429, *range(500, 600)],
        retry_on_exceptions=errors,
        backoff_factor=FIRST_PAUSE / 2,
        backoff_jitter=0,
        max_backoff_wait=LONGEST_PAUSE,
    )


def pause_before(retry: Retry, headers: httpx.Headers) -> float:
    """Return the seconds to wait before a retry, given the headers of the answer that failed."""
    try:
        asked = retry.parse_retry_after(headers.get("Retry-After", ""))
    except (ValueError, OverflowError):
        asked = 0
    return min(asked, LONGEST_PAUSE) or retry.backoff_strategy()


def is_untrusted(error: Exception) -> bool:
    """Say whether a request failed on the server's certificate, which no retry mends."""
    return "CERTIFICATE_VERIFY_FAILED" in str(error)


class _Retry(Retry):
    def is_retryable_exception(self, exception: Exception) -> bool:
        return super().is_retryable_exception(exception) and not is_untrusted(exception)
