"""One table as a CSV or Parquet file."""

from pathlib import Path
from typing import Literal

from duckdb import DuckDBPyRelation as Relation

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.audits import read_audit
from mothwatch.storage.database import Connection
from mothwatch.storage.exports.delimited import write_csv
from mothwatch.storage.exports.selection import ExportOptions, scope_of, selected
from mothwatch.storage.files import replacing
from mothwatch.storage.home import Home
from mothwatch.storage.trend_updates import update_trends
from mothwatch.storage.trends import as_known, read_trends, trend_stations

EFFORT = (
    "status, in_trends, frames, hours, interval_seconds, deployment, model, latitude, longitude, simulated"
)
QUERIES = {
    "counts": f"""
        SELECT station, night, taxon, c.rank, english_name, coalesce(individuals, 0) AS individuals, peak,
               identified_by, {EFFORT}, reviewed
        FROM export_nights LEFT JOIN export_counts c USING (id) LEFT JOIN export_taxa USING (taxon)
        WHERE status <> 'unusable' ORDER BY station, night, identified_by, taxon""",
    "nights": f"""
        SELECT station, night, identified_by, if(status <> 'unusable', coalesce(moths, 0), NULL) AS moths,
               trigger, {EFFORT}, model_fingerprint
        FROM export_nights
        LEFT JOIN (SELECT id, sum(individuals)::INTEGER AS moths FROM export_counts GROUP BY id) USING (id)
        ORDER BY station, night, identified_by""",
    "individuals": """
        SELECT station, night, individual, kind, taxon, rank, confidence, first_seen, last_seen, i.frames,
               if(reviewer IS NULL, 'machine', 'human') AS identified_by, status, model, latitude, longitude,
               simulated, reviewer, machine_taxon
        FROM individuals i JOIN export_nights n USING (station, night)
        WHERE n.identified_by = 'machine' AND status <> 'unusable'
        ORDER BY station, night, first_seen, individual""",
    "verdicts": """
        SELECT action, what, station, night, individual, v.name AS taxon, v.reviewer, given_utc,
               audit_of NOT NULL AS audit, undone
        FROM verdicts v JOIN actions USING (action)
        WHERE {scope} ORDER BY action, position""",
}


def export_table(
    home: Home, out: Path, kind: Literal["csv", "parquet"], table: str, options: ExportOptions
) -> None:
    """`table` is one of `QUERIES`, or `audit`, `trends`, `indices` or `indicator`."""
    with selected(home, options) as connection, replacing(out) as draft:
        if table in QUERIES:
            rows = connection.sql(QUERIES[table].format(scope=scope_of(connection, options).condition))
        elif table == "audit":
            audit = read_audit(home, scope_of(connection, options))
            if not audit.audited:
                raise MothwatchError("none of these nights' moths has been audited under their present model")
            rows = connection.from_df(audit.table().assign(simulated=home.simulated))
        else:
            rows = _fitted(connection, home, table, options)
        if kind == "csv":
            write_csv(rows, draft)
        else:
            rows.to_parquet(str(draft), compression="zstd", use_tmp_file=False)


def _fitted(connection: Connection, home: Home, table: str, options: ExportOptions) -> Relation:
    if options.first or options.last:
        raise MothwatchError(f"--from and --to do not apply to the table {table}, which uses every season")
    update_trends(home)
    trends = read_trends(home, as_known(options.stations, trend_stations(home)))
    rows = {"trends": trends.table, "indices": trends.indices, "indicator": trends.indicator}[table]
    return connection.from_df(rows.assign(simulated=home.simulated))
