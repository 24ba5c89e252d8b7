"""These hashes identify nodes. They are part of the stored format, and must never change."""

import hashlib
import re
import unicodedata

_WHOLE_NUMBER = re.compile(r"^(-?[0-9]+)\.0+$")


def uid(*parts: object) -> int:
    """Hash the parts to a 64-bit key, which is signed as Neo4j's integers are."""
    name = "\x1f".join(map(str, parts)).encode("utf-8", "surrogatepass")
    return int.from_bytes(hashlib.blake2b(name, digest_size=8).digest(), "big", signed=True)


def normalise(body: str) -> str:
    """Return the form in which two bodies are equal if they are copies of each other."""
    return " ".join(unicodedata.normalize("NFC", body).split())


def body_digest(body: str) -> int:
    return uid(normalise(body))


def derived_id(digest: int, occurrence: int) -> str:
    """Make an id for a text that came without one."""
    return f"t{digest % 2**64:016x}-{occurrence}"


def is_derived(text_id: str, body: str) -> bool:
    return text_id[17:18] == "-" and text_id[:18] == derived_id(body_digest(body), 1)[:18]


def label_key(name: str) -> str:
    """Return the form in which two names are equal if they are the same label."""
    # A spreadsheet or a data frame turns the label 1 into 1.0.
    whole = _WHOLE_NUMBER.sub(r"\1", normalise(name))
    return unicodedata.normalize("NFC", whole.casefold())
