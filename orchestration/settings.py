"""The settings of runs that Dagster launches, which have no command line."""

from datetime import date
from pathlib import Path

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from mothwatch.pipeline.errors import MothwatchError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MOTHWATCH_", env_ignore_empty=True)

    source: str | None = None
    model: Path | None = None
    device: str = "auto"
    first_night: date | None = None
    """Opens Dagster's calendar further back than the nights that the home already has."""
    scheduler: str | None = None
    poll_seconds: int = Field(default=30, ge=1)
    schedule: str = "*/15 * * * *"
    """When to ask whether a night has ended somewhere. Every time zone's hours begin on a quarter hour."""


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise MothwatchError(f"MOTHWATCH_{str(first['loc'][0]).upper()}: {first['msg']}") from None
