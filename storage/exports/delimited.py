"""CSV in which users' text stays text."""

import tempfile
from pathlib import Path

import duckdb
import pandas as pd
from duckdb import DuckDBPyRelation as Relation

from mothwatch.storage.database import OFFLINE

FORMULA_STARTS = "('=', '+', '-', '@', chr(9), chr(13))"


def write_csv(rows: Relation, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    columns = [
        f"""if("{name}"[1] IN {FORMULA_STARTS}, '''' || "{name}", "{name}") AS "{name}" """
        if kind == "VARCHAR"
        else f'"{name}"'
        for name, kind in zip(rows.columns, map(str, rows.types), strict=True)
    ]
    rows.project(", ".join(columns)).to_csv(str(path), header=True, compression="none", use_tmp_file=False)


def as_csv(table: pd.DataFrame) -> bytes:
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={**OFFLINE}) as connection:
        write_csv(connection.from_df(table), path := Path(folder) / "table.csv")
        return path.read_bytes()
