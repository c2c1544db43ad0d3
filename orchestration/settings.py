"""The settings of runs that Dagster launches, which have no command line."""

from datetime import date, timedelta
from pathlib import Path

from pydantic_settings import BaseSettings, SettingsConfigDict

from mothwatch.storage.home import open_home
from mothwatch.storage.record import earliest_night


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MOTHWATCH_", env_ignore_empty=True)

    source: str | None = None
    model: Path | None = None
    device: str = "auto"
    first_night: date | None = None
    """Opens Dagster's calendar further back than the nights that the home already has."""


def first_night() -> date:
    known = filter(None, (Settings().first_night, earliest_night(open_home())))
    return min(known, default=date.today() - timedelta(days=365))
