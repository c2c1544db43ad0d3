"""Cutting time into seasons, for each taxon at a time of year when it does not fly."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.population.poisson import Floats

DAYS = 365
"""Days in a season. In a leap season the last day stands for two nights."""

# The first of these that is quiet enough is taken, so that new nights seldom move a taxon's seasons.
PREFERRED_MONTHS = (1, 7, 4, 10, 3, 9, 5, 11, 2, 8, 6, 12)


def nearest_month_start(nights: NDArray[np.datetime64]) -> NDArray[np.intp]:
    """For each night, the month (0 to 11) whose first day is closest."""
    return ((nights + np.timedelta64(15, "D")).astype("datetime64[M]").astype(np.intp)) % 12


def opening_month(catch: Floats, effort: Floats) -> int:
    """The month (1 to 12) that opens a taxon's seasons, from moths and nights around each month's first."""
    rate = catch / np.maximum(effort, 1)
    quiet = rate <= 2 * rate.min() + 0.02 * rate.max()
    return next(month for month in PREFERRED_MONTHS if quiet[month - 1])


def season_label(season: int, opens_in: int) -> str:
    return str(season) if opens_in == 1 else f"{season}/{(season + 1) % 100:02}"


@dataclass(frozen=True)
class SeasonEffort:
    series: NDArray[np.intp]
    """Those that ran in the season, in rising order."""
    nights: Floats
    """Sampled nights, by `series` and day of the season."""
    first_day: NDArray[np.intp]
    last_day: NDArray[np.intp]
    fingerprint: bytes


class Calendar:
    """A survey's nights in seasons that start on the first of one month. Each has its first day's year."""

    def __init__(self, nights: NDArray[np.datetime64], night_series: NDArray[np.intp], opens_in: int) -> None:
        shift = np.timedelta64(opens_in - 1, "M")
        years = (nights.astype("datetime64[M]") - shift).astype("datetime64[Y]")
        openings = (years.astype("datetime64[M]") + shift).astype("datetime64[D]")
        self.season = years.astype(np.intp) + 1970
        self.day = np.minimum((nights - openings).astype(np.intp), DAYS - 1)
        self.place = np.zeros(len(nights), np.intp)
        """Each night's row in its season's effort."""
        self.efforts: dict[int, SeasonEffort] = {}
        for season in np.unique(self.season):
            inside = self.season == season
            series, self.place[inside] = np.unique(night_series[inside], return_inverse=True)
            sampled = np.zeros((len(series), DAYS))
            np.add.at(sampled, (self.place[inside], self.day[inside]), 1)
            ran = sampled > 0
            self.efforts[int(season)] = SeasonEffort(
                series,
                sampled,
                first_day=ran.argmax(axis=1),
                last_day=DAYS - 1 - ran[:, ::-1].argmax(axis=1),
                fingerprint=hashlib.sha256(sampled.tobytes()).digest(),
            )
