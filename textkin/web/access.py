"""Makes the server's token, keeps it private, and hands it to the owner's browser."""

import html
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from textkin.web.guard import SIGN_IN, is_loopback
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.settings import Settings

SHORTEST_TOKEN = 16

_OPENING_PAGE = """\
<!doctype html>
<meta charset="utf-8">
<title>textkin</title>
<form method="post" action="{action}">
<input type="hidden" name="token" value="{token}"><button>Open textkin</button>
</form>
<script>document.forms[0].submit()</script>
"""


def require_token(settings: Settings, host: str) -> None:
    make = "Make one with: python -c 'import secrets; print(secrets.token_hex())'"
    if settings.token is None and not is_loopback(host):
        raise InputError(f"Other machines could reach {host!r}, so set TEXTKIN_TOKEN. {make}")
    if settings.token and len(settings.token.get_secret_value()) < SHORTEST_TOKEN:
        raise InputError(f"TEXTKIN_TOKEN needs {SHORTEST_TOKEN} characters or more. {make}")


def server_token(settings: Settings) -> str:
    """Return TEXTKIN_TOKEN, or else this home's own token, which is made at first use."""
    if settings.token:
        return settings.token.get_secret_value()
    file = settings.home / "token"
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with filelock.FileLock(settings.home / "token.lock"):
            with suppress(FileNotFoundError):
                token = file.read_bytes().decode("ascii", "ignore").strip()
                # A token that others could read is no secret, and is replaced.
                is_exposed = os.name == "posix" and file.stat().st_mode & 0o077
                if len(token) >= SHORTEST_TOKEN and not is_exposed:
                    return token
            token = secrets.token_hex()
            _private_file(settings.home, token).replace(file)
            return token
    except OSError as error:
        raise TextkinError(
            f"Cannot keep the server's token in {file}: {error.strerror}. "
            "Set TEXTKIN_TOKEN, or set TEXTKIN_HOME to a folder that you can write to."
        ) from error


@contextmanager
def opening_page(settings: Settings, address: str) -> Iterator[str]:
    """Give the address of a private file that signs a browser in.

    An address that held the token would show in the browser's command line and history.
    """
    action, token = address.rstrip("/") + SIGN_IN, html.escape(server_token(settings))
    try:
        page = _private_file(settings.home, _OPENING_PAGE.format(action=action, token=token))
    except OSError:
        yield address  # The browser then asks for the token.
        return
    try:
        yield page.as_uri()
    finally:
        page.unlink(missing_ok=True)


def _private_file(folder: Path, text: str) -> Path:
    descriptor, name = tempfile.mkstemp(".html", "open-", folder)
    with os.fdopen(descriptor, "w", encoding="utf-8") as file:
        file.write(text)
    return Path(name)
