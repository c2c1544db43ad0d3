"""Manual trap records. Each import adds one file to the record, and no file is ever changed or removed.

The files keep names as they were written. They are matched to the taxonomy on reading, so that a later
model's species find their old records.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.population.names import NameIndex
from mothwatch.storage.database import Connection, reading
from mothwatch.storage.files import replacing
from mothwatch.storage.home import FORMAT, Home, create_home, refuse_newer
from mothwatch.storage.models import model_taxa
from mothwatch.storage.night_format import FORMAT_KEY
from mothwatch.storage.station_sheets import matching_name
from mothwatch.storage.vocabularies import TAXON_FIELDS, taxa_from

Mode = Literal["add", "replace", "withdraw"]

SCHEMA = pa.schema(
    {
        "station": pa.string(),
        "night": pa.date32(),
        "taxon": pa.string(),
        "count": pa.int32(),
        "latitude": pa.float64(),
        "longitude": pa.float64(),
    }
)
NAME_COLUMNS = ("rank", "genus", "family", "english_name")

CURRENT = """
CREATE OR REPLACE TEMP TABLE imported_rows AS
    WITH given AS (
        SELECT rows.* REPLACE (s.station AS station, t.taxon AS taxon)
        FROM given_rows rows JOIN given_stations s ON s.given = rows.station
        LEFT JOIN imported_names t ON t.given = rows.taxon),
    voided AS (SELECT station, night, max(import) AS since FROM given WHERE mode <> 'add' GROUP BY ALL)
    SELECT station, night, taxon, sum(count)::INTEGER AS count, import, count(*) AS given_rows,
           min([latitude, longitude]) FILTER (latitude + longitude NOT NULL) AS place
    FROM given LEFT JOIN voided USING (station, night)
    WHERE mode <> 'withdraw' AND import >= coalesce(since, 0)
    GROUP BY station, night, taxon, import
    QUALIFY import = max(import) OVER (PARTITION BY station, night, taxon);
CREATE OR REPLACE TEMP VIEW imported_counts AS
    SELECT station, night, taxon, rank, count
    FROM imported_rows JOIN (SELECT DISTINCT taxon, rank FROM imported_names) USING (taxon) WHERE count > 0;
CREATE OR REPLACE TEMP VIEW imported_nights AS
    SELECT station, night, place[1] AS latitude, place[2] AS longitude
    FROM (SELECT station, night, arg_max(place, import) AS place FROM imported_rows GROUP BY ALL)
"""


@dataclass(frozen=True)
class ImportReport:
    nights: int
    """In the file."""
    new_nights: int
    new_records: int
    changed_records: int
    removed_nights: int
    removed_records: int
    merged_rows: int
    """Rows that repeat a station, night and taxon within the file, and were added up."""
    kept_records: int
    """Earlier records on the file's nights that it does not mention."""
    matched_names: int
    unknown_names: list[str]
    stored: bool


def import_files(home: Home) -> list[Path]:
    return sorted((home.record / "counts").glob("[0-9]*.parquet"))


def show_imports(connection: Connection, home: Home) -> NameIndex:
    """Give a connection from `reading` the imports as they now stand, and return the home's taxonomy.

    - `imported_nights`: station, night, latitude, longitude; every night that was run
    - `imported_counts`: station, night, taxon, rank, count; only counts above 0
    - `imported_names`: given, taxon, rank, genus, family, english_name, matched
    """
    return _show(connection, [_read(path) for path in import_files(home)])


def import_counts(home: Home, rows: pa.Table, origin: str, mode: Mode = "add") -> ImportReport:
    """Store rows like those of `read_counts`, unless that would change nothing.

    A row takes the place of an earlier one for its station, night and taxon. `replace` also voids all else
    that is known of its night, and `withdraw` does only that.
    """
    home = create_home(home.path)
    for absent in set(SCHEMA.names) - set(rows.column_names):
        rows = rows.append_column(absent, pa.nulls(len(rows)))
    stamp = {FORMAT_KEY: str(FORMAT), "mode": mode, "origin": origin, "at": datetime.now(UTC).isoformat()}
    rows = rows.select(SCHEMA.names).cast(SCHEMA).replace_schema_metadata(stamp)
    with home.lock("counts"):
        files = import_files(home)
        with reading(home) as connection:
            report = _compare(connection, [_read(path) for path in files], rows)
        if report.stored:
            number = int(files[-1].stem) + 1 if files else 1
            with replacing(home.record / "counts" / f"{number:08}.parquet") as draft:
                pq.write_table(rows, draft, compression="zstd")
    return report


def _read(path: Path) -> pa.Table:
    try:
        with pq.ParquetFile(path) as file:
            refuse_newer(int(file.schema_arrow.metadata[FORMAT_KEY]), path)
            return file.read()
    except pa.ArrowInvalid as error:
        raise MothwatchError(f"{path} is damaged; restore it from a backup") from error


def _show(connection: Connection, imports: list[pa.Table]) -> NameIndex:
    parts = [
        rows.append_column("import", pa.repeat(number, len(rows))).append_column(
            "mode", pa.repeat(rows.schema.metadata[b"mode"].decode(), len(rows))
        )
        for number, rows in enumerate(imports or [SCHEMA.with_metadata({"mode": "add"}).empty_table()], 1)
    ]
    given = pa.concat_tables(parts)
    stations = {
        matching_name(name): name for (name,) in connection.sql("SELECT station FROM stations").fetchall()
    }
    spelled = given["station"].unique()
    matched = [stations.setdefault(matching_name(name), name) for name in spelled.to_pylist()]
    connection.register(
        "given_stations", pa.table({"given": spelled, "station": pa.array(matched, "string")})
    )
    used = taxa_from(connection, f"SELECT {TAXON_FIELDS} FROM model_taxa ORDER BY ALL")
    index = NameIndex([*used, *(model_taxa() if imports else ())])
    connection.register("imported_names", _names(index, given["taxon"].unique().to_pylist()))
    connection.register("given_rows", given)
    connection.execute(CURRENT)
    return index


def _names(index: NameIndex, given: list[str]) -> pa.Table:
    taxa = {name: index.match(name) for name in given if name}
    rows = [
        {"given": name, "taxon": taxon.name, "matched": taxon.name in index.by_name}
        | taxon.model_dump(include=set(NAME_COLUMNS))
        for name, taxon in taxa.items()
    ]
    texts = dict.fromkeys(("given", "taxon", *NAME_COLUMNS), pa.string())
    return pa.Table.from_pylist(rows, pa.schema(texts | {"matched": pa.bool_()}))


def _compare(connection: Connection, earlier: list[pa.Table], rows: pa.Table) -> ImportReport:
    _show(connection, earlier)
    connection.execute("CREATE TEMP TABLE old_counts AS FROM imported_counts")
    connection.execute("CREATE TEMP TABLE old_nights AS FROM imported_nights")
    _show(connection, [*earlier, rows])
    connection.register("new_rows", rows)
    connection.execute(
        """CREATE TEMP TABLE file_nights AS SELECT DISTINCT s.station, night
           FROM new_rows JOIN given_stations s ON s.given = new_rows.station"""
    )

    def count(query: str) -> int:
        return connection.sql(f"SELECT count(*) FROM ({query})").fetchall()[0][0]

    latest, record = len(earlier) + 1, "USING (station, night, taxon)"
    changes = {
        "new_nights": count("FROM imported_nights ANTI JOIN old_nights USING (station, night)"),
        "removed_nights": count("FROM old_nights ANTI JOIN imported_nights USING (station, night)"),
        "new_records": count(f"FROM imported_counts ANTI JOIN old_counts {record}"),
        "removed_records": count(f"FROM old_counts ANTI JOIN imported_counts {record}"),
        "changed_records": count(
            f"FROM old_counts a JOIN imported_counts b {record} WHERE a.count <> b.count"
        ),
    }
    names = "SELECT DISTINCT taxon FROM imported_names WHERE given IN (SELECT taxon FROM new_rows)"
    return ImportReport(
        nights=count("FROM file_nights"),
        **changes,
        merged_rows=count(
            f"SELECT unnest(range(given_rows - 1)) FROM imported_rows WHERE import = {latest} AND count > 0"
        ),
        kept_records=count(
            f"""FROM imported_rows SEMI JOIN file_nights USING (station, night)
                WHERE import < {latest} AND count > 0"""
        ),
        matched_names=count(f"{names} AND matched"),
        unknown_names=[name for (name,) in connection.sql(f"{names} AND NOT matched ORDER BY 1").fetchall()],
        stored=any(changes.values()) or bool(count("FROM imported_nights EXCEPT FROM old_nights")),
    )
