"""Making mothwatch.duckdb anew from the record."""

from collections.abc import Callable

from mothwatch.storage.database import Connection, writing
from mothwatch.storage.home import Home
from mothwatch.storage.publishing import restore_stations

# Each fills its own, empty tables from the record, in this order. A new table needs an entry in
# `schema.TABLES` and one here.
RESTORERS: tuple[Callable[[Connection, Home], None], ...] = (restore_stations,)


def rebuild(home: Home) -> None:
    with writing(home, from_scratch=True) as connection:
        for restore in RESTORERS:
            restore(connection, home)


def ensure_database(home: Home) -> None:
    """Call before adding to the record, so that a lost file comes back whole instead of half filled."""
    if not home.database.exists():
        rebuild(home)
