"""Reads the settings from TEXTKIN_* environment variables."""

import re
from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from textkin_schema.errors import InputError

# The URL is checked by a pattern, since a URL parser's errors would quote the password.
_REDIS_URL = re.compile(
    r"rediss?://([^@/?#\[\]\s]*@)?([\w.-]+|\[[\da-fA-F:]+\])(:[1-5]?\d{1,4}|:6[0-5]\d{3})?(/\d*)?"
    r"(\?ssl_\w+=[^&\s]*(&ssl_\w+=[^&\s]*)*)?"
)
_TLS_OPTIONS = (
    *("ssl_cert_reqs", "ssl_check_hostname", "ssl_ca_certs", "ssl_ca_path", "ssl_ca_data"),
    *("ssl_certfile", "ssl_keyfile", "ssl_password", "ssl_ciphers"),
)


class Settings(BaseSettings):
    """Settings say where textkin keeps its data and does its work. See docs/commands.md."""

    model_config = SettingsConfigDict(
        env_prefix="TEXTKIN_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("textkin", False))
    cache: Path = Field(default_factory=lambda: platformdirs.user_cache_path("textkin", False))
    project: str | None = None
    device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    #: The number format of a new model's encoder. `auto` takes the quickest that is known to suit.
    precision: Literal["auto", "float32", "float16", "int8"] = "auto"
    #: The labels choose among these names or folders, parted by commas, in place of the usual ones.
    encoders: str = ""

    neo4j_uri: str | None = None
    neo4j_user: str = "neo4j"
    neo4j_password: SecretStr | None = None
    #: None means the user's home database on that server.
    neo4j_database: str | None = None

    broker_url: SecretStr | None = None
    memory_gb: float | None = Field(None, gt=0)
    #: A process that holds a job and stays silent this long is taken for dead.
    lease_seconds: float = Field(60, ge=1)

    #: Every request to `textkin serve` must carry this token.
    token: SecretStr | None = None
    upload_mb: float = Field(200, gt=0)

    tagme_url: str = Field("https://tagme.d4science.org/tagme/tag", pattern=r"^https?://")
    tagme_token: SecretStr | None = None

    # The remaining settings concern only the managed server.
    neo4j_heap: str = Field("1g", pattern=r"^\d+[mgMG]$")
    neo4j_page_cache: str = Field("auto", pattern=r"^(auto|\d+[mgMG])$")
    neo4j_java_options: str = ""
    neo4j_config: str = ""
    neo4j_idle_minutes: float = Field(30, gt=0)
    neo4j_jars: Path | None = None
    maven_mirror: str | None = None

    @property
    def ledger(self) -> Path:
        """Return the path at which the checksums of textkin's own outputs are recorded."""
        return self.home / "outputs"

    @property
    def encoder_names(self) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, self.encoders.split(","))))

    @field_validator("broker_url")
    @classmethod
    def _redis(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        if not _REDIS_URL.fullmatch(url.get_secret_value()):
            raise ValueError(
                "expected redis://:PASSWORD@HOST:PORT/0 or rediss://...?ssl_OPTION=VALUE, "
                "with any of @ / ? # [ ] in the password percent-encoded"
            )
        address, mark, query = url.get_secret_value().partition("?")
        options = map(_tls_option, query.split("&") if mark else [])
        return SecretStr(address + mark + "&".join(options))

    @field_validator("home", "cache", "neo4j_jars")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        # The server outlives the command, and does not share its working folder.
        return path and path.expanduser().absolute()


def _tls_option(pair: str) -> str:
    """Check NAME=VALUE, and spell it as kombu needs it. No value is quoted: it may be a secret."""
    name, _, value = pair.partition("=")
    if name not in _TLS_OPTIONS:
        raise ValueError(f"there is no option {name}; choose from {', '.join(_TLS_OPTIONS)}")
    if name == "ssl_cert_reqs":
        value = value.lower().removeprefix("cert_")
        if value not in ("required", "optional", "none"):
            raise ValueError("ssl_cert_reqs must be required, optional or none")
    return f"{name}={value}"


def load_settings() -> Settings:
    """Read the environment, naming the variable if one is wrong."""
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"TEXTKIN_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise InputError(f"A setting is wrong. {'; '.join(faults)}.") from None
