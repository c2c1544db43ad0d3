"""mothwatch.duckdb. Writers change a copy and swap it in, so no reader blocks one or sees half a change."""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
from duckdb import DuckDBPyConnection as Connection

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.files import file_name, remove_drafts, replacing
from mothwatch.storage.home import Home
from mothwatch.storage.schema import TABLES, Table

if TYPE_CHECKING:
    import pyarrow as pa

RECORD_PARTS = ("frames", "detections", "individuals", "views")
OFFLINE = {"autoinstall_known_extensions": False}


@contextmanager
def reading(home: Home, station: str | None = None) -> Iterator[Connection]:
    """The latest results. A home without any reads as empty tables.

    Give `frames`, `detections`, `individuals` and `views` a constant station and night wherever you can:
    DuckDB then opens that night's file alone. Pass `station` too if you ask those four about no other, and
    it need not even list the others' files, which takes a second at 100,000 nights.
    """
    # Connecting to the path itself would share a stale file with any older connection of this process.
    with duckdb.connect(config={**OFFLINE}) as connection:
        connection.execute(f"SET VARIABLE mothwatch_home = {literal(f'{home.path}/')}")
        if station and _has_nights(home, file_name(station)):
            connection.execute(f"SET VARIABLE mothwatch_station = {literal(file_name(station))}")
        if home.database.exists():
            _attach(connection, home, str(home.database), "(READ_ONLY)")
            _stand_in_for_newer_tables(connection, home)
        else:
            _refuse_lost_database(home)
            _lay_out(connection, home)
        yield connection


@contextmanager
def writing(
    home: Home, from_scratch: bool = False, on_refusal: Callable[[], None] = lambda: None
) -> Iterator[Connection]:
    """One writer at a time. The changes appear together when the block ends, or never if it fails.

    Write to the record first: what is only here is lost in a rebuild. `on_refusal` can take that back
    before another writer sees it.
    """
    with home.lock("database"):
        if not from_scratch:
            _refuse_lost_database(home)
        try:
            with drafting(home.database) as (connection, draft):
                if home.database.exists() and not from_scratch:
                    shutil.copyfile(home.database, draft)
                _attach(connection, home, str(draft), "")
                connection.execute("BEGIN")
                _lay_out(connection, home)
                yield connection
        except MothwatchError:
            on_refusal()
            raise


@contextmanager
def drafting(path: Path) -> Iterator[tuple[Connection, Path]]:
    """A connection, and the name of a file for it to attach and begin a transaction in.

    That file then takes the place of `path`. The caller holds the lock of those who write `path`.
    """
    remove_drafts(path)
    try:
        with replacing(path) as draft, duckdb.connect(config={**OFFLINE}) as connection:
            yield connection, draft
            connection.execute("COMMIT; CHECKPOINT")
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise MothwatchError(f"could not write {path}: {error}") from error
    finally:
        remove_drafts(path)


def insert(connection: Connection, table: str, rows: "pa.Table") -> None:
    """Add rows by column name. Far quicker than `executemany`."""
    if rows.num_rows:
        connection.register("new_rows", rows)
        connection.execute(f"INSERT INTO {table} BY NAME FROM new_rows")
        connection.unregister("new_rows")


def records(connection: Connection, query: str, parameters: object = None) -> list[dict[str, Any]]:
    """A query's rows, each by column name."""
    result = connection.execute(query, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def literal(text: str) -> str:
    """Text as SQL, for the few statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def _attach(connection: Connection, home: Home, path: str, options: str) -> None:
    try:
        connection.execute(f"ATTACH {literal(path)} AS mothwatch {options}; USE mothwatch")
    except duckdb.Error as error:
        raise MothwatchError(
            f"{home.database} cannot be opened ({error}); `mothwatch rebuild` makes it from the record"
        ) from error


def _refuse_lost_database(home: Home) -> None:
    if not home.database.exists() and _has_nights(home):
        raise MothwatchError(f"{home.database} is missing; `mothwatch rebuild` makes it from the record")


def _has_nights(home: Home, folder: str = "*") -> bool:
    return any(home.path.glob(f"record/nights/{folder}/*.parquet"))


def _stand_in_for_newer_tables(connection: Connection, home: Home) -> None:
    """A file from an earlier release reads like a current one, until the first writer makes it so."""
    present = {name for (name,) in connection.execute("SELECT table_name FROM duckdb_tables()").fetchall()}
    if absent := [table for table in TABLES if not table.query and table.name not in present]:
        statements = [_create_table(table, "TEMP") for table in absent]
        statements += [
            _create_view(table, home, _has_nights(home), "TEMP") for table in TABLES if table.query
        ]
        connection.execute(";\n".join(statements))


def _lay_out(connection: Connection, home: Home) -> None:
    """Create whatever the schema has and the file lacks."""
    has_nights = _has_nights(home)
    statements = [_create_table(table) for table in TABLES if not table.query]
    statements += [_create_view(table, home, has_nights) for table in TABLES if table.query]
    script = ";\n".join(statements)
    layout = hashlib.sha256(script.encode()).hexdigest()
    current = "SELECT comment FROM duckdb_tables() WHERE table_name = 'published'"
    if connection.execute(current).fetchall() != [(layout,)]:
        connection.execute(f"{script}; COMMENT ON TABLE published IS '{layout}'")


def _create_table(table: Table, lifetime: str = "") -> str:
    columns = ", ".join(f'"{column.name}" {column.type}' for column in table.columns)
    return f"CREATE {lifetime} TABLE IF NOT EXISTS {table.name} ({columns})"


def _create_view(table: Table, home: Home, has_nights: bool, lifetime: str = "") -> str:
    query = table.query or ""
    if reads_record := any(f"{{{part}}}" in query for part in RECORD_PARTS):
        query = query.format_map({part: _record_part(part, home) for part in RECORD_PARTS})
    if reads_record and not has_nights:
        # DuckDB refuses a pattern that matches no file.
        columns = ", ".join(f'NULL::{column.type} AS "{column.name}"' for column in table.columns)
        return f"CREATE OR REPLACE {lifetime} VIEW {table.name} AS SELECT {columns} WHERE false"
    columns = ", ".join(f'"{column.name}"' for column in table.columns)
    return f"CREATE OR REPLACE {lifetime} VIEW {table.name} AS SELECT {columns} FROM ({query})"


def _record_part(part: str, home: Home) -> str:
    # A view must find the record after the home has moved. The only setting that tells a plain connection
    # where its file lies is the default folder for temporary files, which is that path with ".tmp" added.
    beside_database = r"""nullif(regexp_extract(current_setting('temp_directory'),
        '^(.*[/\\]|)mothwatch\.duckdb\.tmp$'), '')[:-21]"""
    folder = f"coalesce(getvariable('mothwatch_home'), {beside_database}, {literal(f'{home.path}/')})"
    files = "'record/nights/' || coalesce(getvariable('mothwatch_station'), '*') || '/*.parquet'"
    pattern = rf"regexp_replace({folder}, '[*?\[]', '[\0]', 'g') || {files}"
    return f"""(SELECT url_decode(parse_filename(parse_dirpath(filename))) AS station,
                       try_cast(parse_filename(filename, true) AS DATE) AS night, *
                FROM read_parquet({pattern}, hive_partitioning = false) WHERE part = '{part}')"""
