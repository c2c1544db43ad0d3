"""The record's views over a few nights. The stored ones list all of the home's files for each query."""

import glob
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import date

from mothwatch.storage.database import RECORD_PARTS, Connection, literal, reading
from mothwatch.storage.home import Home
from mothwatch.storage.record import StationRecord
from mothwatch.storage.schema import table

StationNight = tuple[str, date]


@contextmanager
def narrowed(home: Home, nights: Collection[StationNight]) -> Iterator[Connection]:
    with reading(home) as connection:
        narrow(connection, home, nights)
        yield connection


def narrow(
    connection: Connection,
    home: Home,
    nights: Collection[StationNight],
    parts: Collection[str] = RECORD_PARTS,
) -> None:
    paths = {(station, night): StationRecord(home, station).path(night) for station, night in nights}
    files = {night: str(path) for night, path in paths.items() if path.exists()}
    for name in parts:
        view = table(name)
        if files and view.query:
            query = view.query.format_map({name: _rows_of(name, files)})
        else:
            query = f"SELECT {', '.join(f'NULL::{one.type} AS {one.name}' for one in view.columns)} LIMIT 0"
        columns = ", ".join(column.name for column in view.columns)
        connection.execute(f"CREATE OR REPLACE TEMP VIEW {name} AS SELECT {columns} FROM ({query})")


def _rows_of(part: str, files: dict[StationNight, str]) -> str:
    stations = ", ".join(literal(station) for station, _ in files)
    nights = ", ".join(f"DATE '{night}'" for _, night in files)
    paths = ", ".join(literal(glob.escape(path)) for path in files.values())
    return f"""(SELECT [{stations}][file_index::INTEGER + 1] AS station,
                       [{nights}][file_index::INTEGER + 1] AS night, *
                FROM read_parquet([{paths}], hive_partitioning = false) WHERE part = '{part}')"""
