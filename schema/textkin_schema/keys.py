"""Hashes that name things. They are part of the stored format, and must never change."""

import hashlib
import re
import unicodedata

_WHOLE_NUMBER = re.compile(r"^(-?[0-9]+)\.0+$")


def uid(*parts: object) -> int:
    """A 64-bit key. It is signed, as Neo4j's integers are."""
    name = "\x1f".join(map(str, parts)).encode("utf-8", "surrogatepass")
    return int.from_bytes(hashlib.blake2b(name, digest_size=8).digest(), "big", signed=True)


def normalise(body: str) -> str:
    """Bodies that are equal in this form are copies of each other."""
    return " ".join(unicodedata.normalize("NFC", body).split())


def body_digest(body: str) -> int:
    return uid(normalise(body))


def derived_id(digest: int, occurrence: int) -> str:
    """The id of a text that came without one."""
    return f"t{digest % 2**64:016x}-{occurrence}"


def label_key(name: str) -> str:
    """Labels that are equal in this form are one label."""
    # A spreadsheet or a data frame turns the label 1 into 1.0.
    whole = _WHOLE_NUMBER.sub(r"\1", normalise(name))
    return unicodedata.normalize("NFC", whole.casefold())
