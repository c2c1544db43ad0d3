"""The frames, boxes and crops of a few nights, for showing them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime

import pandas as pd

from mothwatch.pipeline.vision.findings import Box
from mothwatch.storage.database import Connection, reading
from mothwatch.storage.home import Home
from mothwatch.storage.night_views import StationNight, narrowed

OF_TAXA = "kind = 'moth' AND taxon IN (SELECT unnest($taxa::VARCHAR[]))"


@dataclass(frozen=True)
class Crop:
    station: str
    night: date
    individual: str
    kind: str
    taxon: str | None
    confidence: float | None
    first_seen: datetime | None
    last_seen: datetime | None
    frames: int
    reviewed: bool
    candidates: list[tuple[str, float]]
    key: str | None
    """The frame that it was cut from. None, as are `jpeg` and `parts`, where no view was kept."""
    jpeg: bytes | None
    parts: list[list[float]] | None


@dataclass(frozen=True)
class Boxed:
    individual: str
    kind: str
    taxon: str | None
    box: Box


@dataclass(frozen=True)
class NightRecord:
    frames: pd.DataFrame
    """`key, digest, captured_at, problem, width, height, moths`, in the night's order."""
    individuals: pd.DataFrame
    """`individual, kind, taxon, rank, confidence, first_seen, last_seen, frames, reviewed`, as they came."""
    peaks: dict[str, int]


def station_names(home: Home) -> list[str]:
    with reading(home) as connection:
        return [name for (name,) in connection.execute("SELECT station FROM stations ORDER BY 1").fetchall()]


def read_night(home: Home, station: str, night: date) -> NightRecord:
    with narrowed(home, [(station, night)]) as connection:
        frames = connection.sql(
            """SELECT key, digest, captured_at, problem, width, height, coalesce(moths, 0) AS moths
               FROM frames
               LEFT JOIN (SELECT key, count(*) AS moths FROM detections JOIN individuals USING (individual)
                          WHERE kind = 'moth' GROUP BY key) USING (key) ORDER BY position"""
        ).df()
        individuals = connection.sql(
            """SELECT individual, kind, taxon, rank, confidence, first_seen, last_seen, frames,
                      reviewer NOT NULL AS reviewed
               FROM individuals ORDER BY first_seen, individual"""
        ).df()
        query = "SELECT taxon, peak FROM abundance WHERE station = ? AND night = ?"
        return NightRecord(frames, individuals, dict(connection.execute(query, [station, night]).fetchall()))


def read_boxes(home: Home, station: str, night: date, key: str) -> list[Boxed]:
    """The largest first."""
    query = """SELECT individual, kind, taxon, row(x0, y0, x1, y1)
               FROM detections JOIN individuals USING (individual)
               WHERE key = ? ORDER BY (x1 - x0) * (y1 - y0) DESC"""
    with narrowed(home, [(station, night)]) as connection:
        return [Boxed(*row) for row in connection.execute(query, [key]).fetchall()]


def read_crops(
    home: Home, station: str, night: date, individuals: Sequence[str], best_only: bool = True
) -> list[Crop]:
    chosen = "SELECT *, list_position($ids::VARCHAR[], individual) AS place FROM individuals WHERE place > 0"
    with narrowed(home, [(station, night)]) as connection:
        return _crops(connection, chosen, {"ids": list(individuals)}, best_only)


def read_gallery(
    home: Home, nights: Collection[StationNight], taxa: Collection[str], most: int
) -> list[Crop]:
    """The best views of moths with these names, taken in turn from each name and night."""
    chosen = f"""
        WITH in_nights AS (
            SELECT *, row_number() OVER (PARTITION BY station, night, taxon
                                         ORDER BY frames DESC, confidence DESC, individual) AS nth
            FROM individuals WHERE {OF_TAXA}),
        in_names AS (
            SELECT *, list_position(['species', 'complex', 'genus', 'family', 'order'], rank) AS fineness,
                   row_number() OVER (PARTITION BY taxon
                                      ORDER BY nth, night DESC, frames DESC, station) AS turn
            FROM in_nights)
        SELECT *, row_number() OVER (ORDER BY turn, fineness, night DESC, taxon) AS place FROM in_names
        ORDER BY place LIMIT $most"""
    with narrowed(home, nights) as connection:
        return _crops(connection, chosen, {"taxa": list(taxa), "most": most})


def read_arrivals(home: Home, nights: Collection[StationNight], taxa: Collection[str]) -> pd.DataFrame:
    """`hour, nights, moths`: each clock hour with frames, its nights, and the moths first seen in it."""
    query = f"""
        SELECT hour, nights, coalesce(moths, 0) AS moths
        FROM (SELECT hour(captured_at) AS hour, count(DISTINCT (station, night)) AS nights FROM frames
              WHERE problem IS NULL AND captured_at NOT NULL GROUP BY ALL)
        LEFT JOIN (SELECT hour(first_seen) AS hour, count(*) AS moths FROM individuals
                   WHERE {OF_TAXA} GROUP BY ALL) USING (hour)
        ORDER BY (hour + 12) % 24"""
    with narrowed(home, nights) as connection:
        return connection.execute(query, {"taxa": list(taxa)}).df()


def _crops(connection: Connection, chosen: str, parameters: object, best_only: bool = True) -> list[Crop]:
    connection.execute(f"CREATE TEMP TABLE chosen AS {chosen}", parameters)
    rows = connection.sql(
        f"""SELECT station, night, individual, kind, taxon, confidence, first_seen, last_seen, frames,
                   reviewer NOT NULL, coalesce([row(one.taxon, one.probability) FOR one IN candidates], []),
                   key, jpeg, parts
            FROM chosen LEFT JOIN (FROM views WHERE position = 0 OR {not best_only})
                USING (station, night, individual)
            ORDER BY place, position"""
    )
    return [Crop(*row) for row in rows.fetchall()]
