"""What every export starts from: the chosen nights and their counts, cameras' and people's alike."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date

from duckdb import IOException

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.database import Connection, reading
from mothwatch.storage.home import Home
from mothwatch.storage.imported_counts import show_imports
from mothwatch.storage.review_cards import Scope
from mothwatch.storage.surveys import COUNTED
from mothwatch.storage.trends import as_known

METRES_PER_DEGREE = 111_700
SIMULATED = "Simulated data: no real moth was observed."


@dataclass(frozen=True)
class ExportOptions:
    stations: tuple[str, ...] = ()
    first: date | None = None
    last: date | None = None
    precision: float | None = None
    """Coordinates are rounded to multiples of this many degrees."""
    title: str = "Moth counts"
    creator: str | None = None
    licence: str | None = None
    """An SPDX identifier. None grants nothing."""

    @property
    def uncertainty_metres(self) -> int | None:
        """The farthest that rounding can move a station."""
        return None if self.precision is None else int(self.precision * METRES_PER_DEGREE / 2**0.5) + 1

    def titled(self, home: Home) -> str:
        return f"{self.title} (simulated)" if home.simulated else self.title


NIGHTS = f"""
CREATE TEMP TABLE export_nights AS
WITH camera AS (
    SELECT n.*, 'machine' AS identified_by, d.latitude, d.longitude, d.timezone, d.lamp, d.camera,
           {COUNTED} AS in_trends
    FROM nights n LEFT JOIN deployments d USING (station, deployment)),
manual AS (
    SELECT station, night, 'human' AS identified_by, 'complete' AS status, true AS in_trends,
           coalesce(i.latitude, last_value(i.latitude IGNORE NULLS) OVER so_far, s.latitude) AS latitude,
           coalesce(i.longitude, last_value(i.longitude IGNORE NULLS) OVER so_far, s.longitude) AS longitude
    FROM imported_nights i LEFT JOIN stations s USING (station)
    WINDOW so_far AS (PARTITION BY station ORDER BY night))
SELECT * REPLACE (coarse(latitude, 90, $precision) AS latitude,
                  coarse(longitude, 180, $precision) AS longitude),
       $simulated AS simulated,
       concat_ws(':', if($simulated, 'simulated', NULL), if(identified_by = 'human', 'trap', 'camera'),
                 url_encode(station), night) AS id
FROM (FROM camera UNION ALL BY NAME FROM manual)
WHERE (len($stations::VARCHAR[]) = 0 OR list_contains($stations, station))
  AND night BETWEEN coalesce($first, night) AND coalesce($last, night)
"""
COUNTS = """
CREATE TEMP TABLE export_taxa AS
    SELECT * FROM (
        SELECT *, rank IN ('genus', 'family')
                  OR taxon NOT IN (SELECT taxon FROM reviewed_taxa WHERE own) AS matched
            FROM taxa
        UNION ALL BY NAME SELECT * EXCLUDE (given) FROM imported_names
        UNION ALL BY NAME SELECT genus AS taxon, 'genus' AS rank, genus, family, true AS matched
            FROM taxa
        UNION ALL BY NAME SELECT family AS taxon, 'family' AS rank, family, true AS matched FROM taxa)
    WHERE taxon NOT NULL
    QUALIFY row_number() OVER (PARTITION BY taxon ORDER BY gbif_key, english_name, family) = 1;
CREATE TEMP VIEW export_counts AS
    SELECT id, taxon, rank, individuals, peak, coalesce(reviewed, 0) AS reviewed, reviewers
    FROM abundance JOIN export_nights USING (station, night)
    LEFT JOIN (SELECT station, night, taxon, count(reviewer)::INTEGER AS reviewed,
                      string_agg(DISTINCT reviewer, ' | ' ORDER BY reviewer) AS reviewers
               FROM reviewed GROUP BY ALL) USING (station, night, taxon)
    WHERE identified_by = 'machine'
    UNION ALL
    SELECT id, taxon, rank, count, NULL, NULL, NULL
    FROM imported_counts JOIN export_nights USING (station, night) WHERE identified_by = 'human'
"""


@contextmanager
def selected(home: Home, options: ExportOptions) -> Iterator[Connection]:
    """A connection with `export_nights`, `export_counts` and `export_taxa`. Coordinates are already coarse.

    A night's `id` stays the same from one export to the next.
    """
    with reading(home) as connection:
        show_imports(connection, home)
        known = connection.sql(
            "SELECT station FROM nights UNION SELECT station FROM imported_nights"
        ).fetchall()
        connection.execute(
            """CREATE TEMP MACRO coarse(degrees, most, step) AS CASE WHEN step IS NULL THEN degrees
               WHEN degrees NOT NULL
               THEN greatest(-most, least(most, round(round(degrees / step) * step, 8))) END"""
        )
        values = {
            "stations": as_known(options.stations, [name for (name,) in known]),
            "first": options.first,
            "last": options.last,
            "precision": options.precision,
            "simulated": home.simulated,
        }
        connection.execute(NIGHTS, values)
        if not rows_in(connection, "export_nights"):
            raise MothwatchError(f"{home.path} holds no {'such ' * bool(known)}nights to export")
        connection.execute(COUNTS)
        try:
            yield connection
        except IOException as error:
            raise MothwatchError(f"could not export: {error}") from error


def scope_of(connection: Connection, options: ExportOptions) -> Scope:
    """For a connection from `selected`."""
    stations = (
        connection.sql("SELECT DISTINCT station FROM export_nights").fetchall() if options.stations else []
    )
    return Scope(tuple(name for (name,) in stations), options.first, options.last)


def rows_in(connection: Connection, rows: str) -> int:
    return connection.sql(f"SELECT count(*) FROM {rows}").fetchall()[0][0]


def stations_in(connection: Connection, rows: str) -> str:
    found = connection.sql(f"SELECT DISTINCT station FROM {rows} ORDER BY 1").fetchall()
    return ", ".join(name for (name,) in found)
