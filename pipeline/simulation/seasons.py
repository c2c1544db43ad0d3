"""Simulated nightly counts with planted trends, and all that makes real ones hard to read.

Good and bad years are shared by all stations, flight dates shift, weather moves every count of a night,
nights are missed at random and in spells, and the effort falls over the years.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from mothwatch.pipeline.population.survey import Series, Survey
from mothwatch.pipeline.vision.taxonomy import Taxon


@dataclass(frozen=True)
class SeasonsPlan:
    last_season: int = 2025
    seasons: int = 12
    moths: tuple[float, float] = (15, 300)
    """The range of a taxon's catch at an average station in a full season, midway through the years."""
    year_spread: float = 0.3
    """The standard deviation of a taxon's log abundance between years, the same at all stations."""
    station_year_spread: float = 0.25
    effort: tuple[float, float] = (0.9, 0.45)
    """The share of nights that a station runs in the first and in the last season."""
    outage_days: int = 30
    """Each station also misses one spell of up to this length a season."""
    peak_days: tuple[float, float] = (110, 280)
    """The range of days of the year on which flights peak. Above 365 they reach into the next year."""
    seed: int = 0


def simulate_seasons(
    stations: Sequence[str], yearly_factors: Mapping[str, float], plan: SeasonsPlan | None = None
) -> Survey:
    """Counts of the taxa named in `yearly_factors`, each changing by its factor a year."""
    plan = plan or SeasonsPlan()
    random = np.random.default_rng(plan.seed)
    first = plan.last_season - plan.seasons + 1
    dates = np.arange(f"{first}-01-01", f"{plan.last_season + 1}-01-01", dtype="datetime64[D]")
    years = dates.astype("datetime64[Y]")
    year, day = years.astype(int) + 1970 - first, (dates - years).astype(int)
    station, date = np.nonzero(_running(len(stations), year, day, plan, random))
    weather = random.gamma(3, 1 / 3, len(dates))[date]
    columns = []
    for factor in yearly_factors.values():
        peak, width = random.uniform(*plan.peak_days), random.uniform(10, 25)
        # Each date belongs to the flight whose peak is nearest, which may be last year's or next year's.
        offset = np.rint((day - peak) / 365).astype(int)
        flight = year + offset + 2
        flights = plan.seasons + 4
        from_peak = day - peak - 365 * offset - random.normal(0, 6, flights)[flight]
        curve = np.exp(-0.5 * (from_peak / width) ** 2) / (width * np.sqrt(2 * np.pi))
        logs = (
            random.uniform(*np.log(plan.moths))
            + np.log(factor) * (np.arange(flights) - (flights - 1) / 2)
            + random.normal(0, plan.year_spread, flights)
            + random.normal(0, 0.5, (len(stations), 1))
            + random.normal(0, plan.station_year_spread, (len(stations), flights))
        )
        counts = random.poisson(np.exp(logs)[station, flight[date]] * curve[date] * weather)
        columns.append(sparse.csc_array(counts[:, None]))
    return Survey(
        series=[Series(name, "simulated") for name in stations],
        taxa=[Taxon(label=name, name=name) for name in yearly_factors],
        night_series=station,
        nights=dates[date],
        counts=sparse.hstack(columns, format="csc"),
    )


def as_records(survey: Survey) -> pd.DataFrame:
    """Rows of `station, night, taxon, count`, as in a counts file. A night without a catch has no taxon."""
    caught = survey.counts.tocoo()
    empty = np.flatnonzero(survey.counts.sum(axis=1) == 0)
    rows = np.concatenate([caught.row, empty])
    names = np.array([*(taxon.name for taxon in survey.taxa), ""], object)
    return pd.DataFrame(
        {
            "station": np.array([series.station for series in survey.series], object)[
                survey.night_series[rows]
            ],
            "night": survey.nights[rows],
            "taxon": names[np.concatenate([caught.col, np.full(len(empty), -1)])],
            "count": np.concatenate([caught.data, np.zeros(len(empty), int)]),
        }
    )


def _running(
    stations: int,
    year: NDArray[np.intp],
    day: NDArray[np.intp],
    plan: SeasonsPlan,
    random: np.random.Generator,
) -> NDArray[np.bool_]:
    """Whether each station ran on each date."""
    by_chance = random.random((stations, len(day))) < np.linspace(*plan.effort, plan.seasons)[year]
    into_outage = day - random.integers(0, 365, (stations, plan.seasons))[:, year]
    length = random.integers(0, plan.outage_days + 1, (stations, plan.seasons))[:, year]
    return by_chance & ~((into_outage >= 0) & (into_outage < length))
