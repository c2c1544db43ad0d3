"""Making mothwatch.duckdb anew from the record."""

from collections.abc import Callable

from mothwatch.storage.database import Connection, writing
from mothwatch.storage.home import Home

# Each fills its own, empty tables from the record, in this order. A new table needs an entry in
# `schema.TABLES` and one here.
RESTORERS: tuple[Callable[[Connection, Home], None], ...] = ()


def rebuild(home: Home) -> None:
    with writing(home, from_scratch=True) as connection:
        for restore in RESTORERS:
            restore(connection, home)
