"""Each series' catch in a season, beside the share of the flight that it sampled (Dennis et al. 2016)."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.population import flight_curves
from mothwatch.pipeline.population.poisson import Floats
from mothwatch.pipeline.population.seasons import (
    DAYS,
    Calendar,
    SeasonEffort,
    nearest_month_start,
    opening_month,
)
from mothwatch.pipeline.population.survey import Survey
from mothwatch.pipeline.vision.taxonomy import Taxon

SMALLEST_SHARE = 0.1
SMALLEST_OVERLAP = 0.1


@dataclass(frozen=True)
class SeriesIndices:
    """One taxon's rows, one per series and season. The index is `moths / share`."""

    series: NDArray[np.intp]
    season: NDArray[np.intp]
    nights: Floats
    moths: Floats
    share: Floats
    """Of the flight curve, on the nights that were sampled."""
    begins: Floats
    """The share of the flight that was over before the series' first night."""
    ends: Floats
    """The share that was over after its last."""


@dataclass(frozen=True)
class FlightCurve:
    season: int
    shares: Floats
    borrowed: bool


@dataclass(frozen=True)
class TaxonSeasons:
    taxon: Taxon
    opens_in: int
    indices: SeriesIndices
    curves: list[FlightCurve]
    fits: dict[str, Floats]
    """The seasons' own curves, by a fingerprint of all that went into each."""


@dataclass(frozen=True)
class _Catch:
    effort: SeasonEffort
    by_series: Floats
    by_day: Floats

    def fingerprint(self) -> str:
        return hashlib.sha256(
            self.effort.fingerprint + self.by_series.tobytes() + self.by_day.tobytes()
        ).hexdigest()


def index_series(survey: Survey, earlier_fits: Mapping[str, Floats]) -> Iterator[TaxonSeasons]:
    """Every taxon that was caught. A season that `earlier_fits` holds is not fitted again."""
    calendar_from = cache(partial(Calendar, survey.nights, survey.night_series))
    month = nearest_month_start(survey.nights)
    monthly_effort = np.zeros((len(survey.series), 12))
    np.add.at(monthly_effort, (survey.night_series, month), 1)
    for column, taxon in enumerate(survey.taxa):
        entries = slice(*survey.counts.indptr[column : column + 2])
        rows, moths = survey.counts.indices[entries], survey.counts.data[entries].astype(float)
        # A series that never recorded the taxon says nothing of its change, and may be unable to name it.
        recorders = np.bincount(survey.night_series[rows], moths, len(survey.series)) > 0
        if recorders.any():
            by_month = np.bincount(month[rows], moths, 12).astype(float)
            opens_in = opening_month(by_month, monthly_effort[recorders].sum(axis=0))
            catches = _catches(calendar_from(opens_in), rows, moths, recorders)
            yield _index_taxon(taxon, opens_in, catches, recorders, earlier_fits)


def side_by_side(begins: Floats, ends: Floats) -> NDArray[np.intp]:
    """Numbers the groups of a season's series that ran at the same time for a fair part of the flight."""
    order = np.argsort(begins, kind="stable")
    reached = np.maximum.accumulate(ends[order])
    groups = np.zeros(len(order), np.intp)
    groups[order[1:]] = np.cumsum(reached[:-1] - begins[order[1:]] < SMALLEST_OVERLAP)
    return groups


def _catches(
    calendar: Calendar, rows: NDArray[np.intp], moths: Floats, recorders: NDArray[np.bool_]
) -> dict[int, _Catch]:
    seasons, places, days = calendar.season[rows], calendar.place[rows], calendar.day[rows]
    catches = {}
    for season, effort in calendar.efforts.items():
        if recorders[effort.series].any():
            inside = seasons == season
            by_series = np.bincount(places[inside], moths[inside], len(effort.series)).astype(float)
            by_day = np.bincount(days[inside], moths[inside], DAYS).astype(float)
            catches[season] = _Catch(effort, by_series, by_day)
    return catches


def _index_taxon(
    taxon: Taxon,
    opens_in: int,
    catches: dict[int, _Catch],
    recorders: NDArray[np.bool_],
    earlier_fits: Mapping[str, Floats],
) -> TaxonSeasons:
    fits, own = {}, {}
    for season, catch in catches.items():
        if flight_curves.enough_for_a_curve(catch.by_day):
            key = catch.fingerprint()
            fitted = earlier_fits.get(key)
            if fitted is None:
                fitted = flight_curves.fit_curve(catch.by_series, catch.by_day, catch.effort.nights)
            fits[key] = own[season] = fitted
    flown = {season: catch for season, catch in catches.items() if catch.by_day.any()}
    usual = flight_curves.usual_curve(
        [catch.by_day for catch in flown.values()],
        [flight_curves.catching_effort(c.by_series, c.effort.nights, own.get(s)) for s, c in flown.items()],
    )
    curves, columns = [], []
    for season, catch in catches.items():
        effort = catch.effort
        borrowed = season not in own or _is_split(catch, usual)
        curve = usual if borrowed else flight_curves.completed(own[season], usual)
        curves.append(FlightCurve(season, curve, borrowed))
        values = (
            effort.series,
            np.full(len(effort.series), season),
            effort.nights.sum(axis=1),
            catch.by_series,
            effort.nights @ curve,
            *_spans(effort, curve),
        )
        columns.append([value[recorders[effort.series]] for value in values])
    indices = SeriesIndices(*(np.concatenate(parts) for parts in zip(*columns, strict=True)))
    return TaxonSeasons(taxon, opens_in, indices, curves, fits)


def _spans(effort: SeasonEffort, curve: Floats) -> tuple[Floats, Floats]:
    over = np.concatenate([[0], np.cumsum(curve)])
    return over[effort.first_day], over[effort.last_day + 1]


def _is_split(catch: _Catch, usual: Floats) -> bool:
    """Whether the series followed one another, so that their effects blur the curve's shape."""
    begins, ends = _spans(catch.effort, usual)
    telling = (catch.by_series > 0) & (ends - begins >= SMALLEST_OVERLAP)
    return bool(side_by_side(begins[telling], ends[telling]).any())
