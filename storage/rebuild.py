"""Making mothwatch.duckdb anew from the record."""

from mothwatch.storage.database import writing
from mothwatch.storage.home import Home
from mothwatch.storage.publishing import restore_stations


def rebuild(home: Home) -> None:
    """Whatever fills a table of `schema.TABLES` must be called here too."""
    with writing(home, from_scratch=True) as connection:
        restore_stations(connection, home)


def ensure_database(home: Home) -> None:
    """Call before adding to the record, so that a lost file comes back whole instead of half filled."""
    if not home.database.exists():
        rebuild(home)
