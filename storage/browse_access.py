"""Where the dashboard listens, and who may see and change the results there."""

import tomllib
from collections.abc import Mapping
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any

from pydantic import AnyHttpUrl, BaseModel, Field, StringConstraints, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from mothwatch.pipeline.errors import MothwatchError

PREFIX = "MOTHWATCH_DASHBOARD_"
CALLBACK = "/oauth2callback"
Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Provider(BaseModel, extra="allow"):
    """Streamlit's `[auth]` table. What else it holds is handed on unread."""

    redirect_uri: AnyHttpUrl
    cookie_secret: str = Field(min_length=32)
    client_id: Word
    client_secret: Word
    server_metadata_url: AnyHttpUrl

    @field_validator("redirect_uri", "server_metadata_url")
    @classmethod
    def _is_encrypted(cls, url: AnyHttpUrl) -> AnyHttpUrl:
        if url.scheme != "https" and not is_loopback(url.host or ""):
            raise ValueError("must start with https://, or sign-ins would cross the network unencrypted")
        return url

    @field_validator("redirect_uri")
    @classmethod
    def _is_the_callback(cls, url: AnyHttpUrl) -> AnyHttpUrl:
        if url.path != CALLBACK:
            raise ValueError(f"must be the dashboard's own address followed by {CALLBACK}")
        return url


class SignIn(BaseModel):
    reviewers: list[Word] = Field(min_length=1)
    """E-mail addresses, or the provider's ids of accounts."""
    auth: Provider

    def reviewer(self, claims: Mapping[str, Any]) -> str | None:
        """The name that this account's verdicts carry, or None if it is not listed.

        With some providers anybody can claim any address, so only a verified one counts.
        """
        email, account = str(claims.get("email") or ""), claims.get("sub")
        verified = claims.get("email_verified") in (True, "true")
        if verified and email.lower() in map(str.lower, self.reviewers):
            return email
        return (email or account) if account in self.reviewers else None


class Access(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    address: str = "127.0.0.1"
    sign_in: Path | None = None
    public: bool = False
    published_on_loopback: bool = False
    """For a container, whose published port is reached through another interface than its own loopback."""

    @property
    def is_open_to_all(self) -> bool:
        """Whether everybody who reaches the dashboard is trusted."""
        return not (self.sign_in or self.public)

    @property
    def has_reviewers(self) -> bool:
        return bool(self.sign_in) or not self.public

    def as_environment(self) -> dict[str, str]:
        return {PREFIX + name.upper(): str(value or "") for name, value in self}


def read_access(**chosen: Any) -> Access:
    """From the environment, and what was `chosen` on the command line. Refuses what would be unsafe."""
    try:
        access = Access(**{name: value for name, value in chosen.items() if value})
    except ValidationError as error:
        first = error.errors()[0]
        raise MothwatchError(f"{PREFIX}{str(first['loc'][0]).upper()}: {first['msg']}") from None
    if access.is_open_to_all and not (is_loopback(access.address) or access.published_on_loopback):
        raise MothwatchError(
            f"on {access.address}, anybody who can reach this machine could read and change the results. "
            f"Set {PREFIX}SIGN_IN to a file that lists the reviewers, or {PREFIX}PUBLIC=yes for read-only "
            "pages with coarse coordinates. In a container whose ports are published on loopback only, set "
            f"{PREFIX}PUBLISHED_ON_LOOPBACK=yes. docs/access.md explains all three."
        )
    if access.sign_in:
        access.sign_in = access.sign_in.expanduser().resolve()
        read_sign_in(access.sign_in)
    return access


def read_sign_in(path: Path) -> SignIn:
    """No message quotes the file, which holds secrets."""
    try:
        return SignIn.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except OSError as error:
        raise MothwatchError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise MothwatchError(f"{path}: it must be saved as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise MothwatchError(f"{path} is not TOML: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        if first["loc"] == ("reviewers",):
            cause = 'put a line like reviewers = ["name@example.org"] at the top, above [auth]'
        raise MothwatchError(f"{path}: {'.'.join(map(str, first['loc']))}: {cause}") from None
