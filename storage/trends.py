"""Reading the stored trends. Nothing here writes; `trend_updates.update_trends` does."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.population.seasons import DAYS, season_label
from mothwatch.pipeline.population.series_indices import SeriesIndices
from mothwatch.pipeline.population.trends import INDEX_COLUMNS, TREND_COLUMNS, Trends, estimate_trends
from mothwatch.pipeline.vision.taxonomy import Taxon
from mothwatch.storage.database import Connection, reading
from mothwatch.storage.home import Home
from mothwatch.storage.station_sheets import matching_name
from mothwatch.storage.trend_file import current_basis, opened

CURVE_COLUMNS = ["season", "label", "borrowed", "day", "date", "share"]
CHOSEN = "($stations::VARCHAR[] IS NULL OR station IN (SELECT unnest($stations::VARCHAR[])))"


@dataclass(frozen=True)
class StoredTrends(Trends):
    left_out: pd.DataFrame
    """Camera nights that trends do not use: `station, reason, nights` (`partial`, `unusable` or `motion`)."""
    stale: bool
    """Whether counts have changed since. Say so wherever these are shown, or call `update_trends` first."""


def read_trends(
    home: Home, stations: Collection[str] | None = None, taxon: str | None = None
) -> StoredTrends:
    """For the network, or collated anew for some `stations` with the network's flight curves.

    `taxon` narrows `indices` alone, since classes and the indicator depend on all taxa.
    """
    chosen = {"stations": list(stations) if stations else None}
    with reading(home) as counts, opened(home) as (stored, basis):
        stale = home.marker.exists() and basis != current_basis(counts, home)
        if basis is None:
            nothing = estimate_trends([])
            left_out = pd.DataFrame(columns=["station", "reason", "nights"])
            return StoredTrends(nothing.table, nothing.indices, nothing.indicator, left_out, stale)
        if stations:
            trends = estimate_trends(_series_indices(stored, chosen))
        else:
            trends = Trends(
                stored.sql("FROM trends").df().astype(TREND_COLUMNS),
                stored.sql("FROM indices").df().astype(INDEX_COLUMNS),
                stored.sql("FROM indicator").df(),
            )
        left_out = stored.execute(f"FROM left_out WHERE {CHOSEN}", chosen).df()
    indices = trends.indices if taxon is None else trends.indices[trends.indices["taxon"] == taxon]
    return StoredTrends(trends.table, indices, trends.indicator, left_out, stale)


def read_flight_curves(home: Home, taxon: str) -> pd.DataFrame:
    """The network's curves, as `CURVE_COLUMNS`: one row per season and day. A season's shares sum to 1."""
    query = """SELECT season, opens_in, borrowed, shares FROM curves JOIN taxa USING (number)
               WHERE taxon = ? ORDER BY season"""
    with opened(home) as (stored, basis):
        curves = stored.execute(query, [taxon]).fetchall() if basis else []
    day = np.arange(DAYS)
    parts = []
    for season, opens_in, borrowed, shares in curves:
        dates = np.datetime64(f"{season}-{opens_in:02}-01") + day
        values = (season, season_label(season, opens_in), borrowed, day, dates, np.frombuffer(shares, "<f4"))
        parts.append(pd.DataFrame(dict(zip(CURVE_COLUMNS, values, strict=True))))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=CURVE_COLUMNS)


def trend_stations(home: Home) -> list[str]:
    """Every station that the stored trends know of, those with only imported counts too."""
    query = "SELECT station FROM series UNION SELECT station FROM left_out ORDER BY 1"
    with opened(home) as (stored, basis):
        return [name for (name,) in stored.sql(query).fetchall()] if basis else []


def as_known(asked: Collection[str], stations: Collection[str]) -> list[str]:
    """The `stations` that a user means, whatever the letter case."""
    known = {matching_name(name): name for name in stations}
    if unknown := [name for name in asked if matching_name(name) not in known]:
        some = ", ".join(sorted(stations)[:20]) or "none"
        raise MothwatchError(f"there are no counts of a station {unknown[0]}; the stations are: {some}")
    return [name if name in stations else known[matching_name(name)] for name in asked]


def _series_indices(stored: Connection, chosen: object) -> Iterator[tuple[Taxon, int, SeriesIndices]]:
    numbers, *columns = (
        stored.execute(
            f"""SELECT number, {", ".join(f'"{field.name}"' for field in fields(SeriesIndices))}
                FROM series_indices JOIN series USING (series) WHERE {CHOSEN}
                ORDER BY number, season, series""",
            chosen,
        )
        .fetchnumpy()
        .values()
    )
    for number, taxon, opens_in in stored.sql(
        "SELECT number, json, opens_in FROM taxa ORDER BY 1"
    ).fetchall():
        start, end = np.searchsorted(numbers, [number, number + 1])
        if start < end:
            indices = SeriesIndices(*(np.asarray(column[start:end]) for column in columns))
            yield Taxon.model_validate_json(taxon), opens_in, indices
