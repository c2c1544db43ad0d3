"""trends.duckdb. It is derived from mothwatch.duckdb and the imported counts, and is safe to delete."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import pandas as pd

from mothwatch.pipeline.captures.nights import fingerprint
from mothwatch.pipeline.population.setups import NEEDED
from mothwatch.storage.database import OFFLINE, Connection, drafting, literal
from mothwatch.storage.home import Home
from mothwatch.storage.imported_counts import import_files
from mothwatch.storage.models import model_taxa

METHOD = 1
"""Raise this when the statistics or this file's tables change, and all is fitted anew."""


def trend_file(home: Home) -> Path:
    return home.path / "trends.duckdb"


def current_basis(connection: Connection, home: Home) -> str:
    """A fingerprint of all that trends depend on, for a connection from `reading`."""
    sums = connection.sql(
        f"""SELECT (SELECT sum(hash(station, night, taxon, individuals)) FROM machine_abundance),
                   (SELECT sum(hash(status, {", ".join(NEEDED)})) FROM nights),
                   (SELECT sum(hash(taxon, rank, genus, family, english_name)) FROM model_taxa),
                   (SELECT sum(hash(station)) FROM stations)"""
    ).fetchall()
    imports = [(path.name, path.stat().st_size) for path in import_files(home)]
    return fingerprint(sums, imports, model_taxa() if imports else ())


@contextmanager
def opened(home: Home) -> Iterator[tuple[Connection, str | None]]:
    """The file, and the basis that it was made from: None where it is absent, damaged or outdated."""
    with duckdb.connect(config={**OFFLINE}) as connection:
        found = []
        with suppress(duckdb.Error):
            connection.execute(f"ATTACH {literal(str(trend_file(home)))} AS stored (READ_ONLY); USE stored")
            found = connection.execute("SELECT basis FROM about WHERE method = ?", [METHOD]).fetchall()
        yield connection, found[0][0] if found else None


def write_tables(home: Home, basis: str, tables: Mapping[str, pd.DataFrame]) -> None:
    """The caller holds the lock `trends`."""
    with drafting(trend_file(home)) as (connection, draft):
        connection.execute(f"ATTACH {literal(str(draft))} AS stored; USE stored; BEGIN")
        connection.execute(f"CREATE TABLE about AS SELECT {METHOD} AS method, {literal(basis)} AS basis")
        for name, rows in tables.items():
            connection.register("new_rows", rows)
            connection.execute(f"CREATE TABLE {name} AS FROM new_rows")
