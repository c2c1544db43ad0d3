"""Which camera nights compare with one another. A change of schedule shows even where nobody declared it."""

import numpy as np
import pandas as pd

DECLARED = ["station", "deployment", "model_fingerprint", "species_named", "checklist", "trigger"]
NEEDED = [*DECLARED, "night", "interval_seconds", "hours"]
ANOTHER_INTERVAL = 1.25
"""The ratio from which two frame intervals are different settings, and not one setting's jitter."""
HOURS_STEP = 1.5
"""Lengths of night are classed in steps of this ratio, so a class reaches from 0.82 to 1.22 of the usual."""


def setup_names(nights: pd.DataFrame) -> pd.Series:
    """For rows of the columns `NEEDED`, a text that is equal where a station's nights form one series."""
    declared = nights.groupby(DECLARED, dropna=False).ngroup()
    interval = _interval_class(nights, declared)
    parts = nights[DECLARED[1:]].assign(interval=interval, hours=_hours_class(nights, [declared, interval]))
    groups = parts.groupby(list(parts.columns), dropna=False).ngroup()
    first = ~groups.duplicated()
    names = [" ".join(map(str, row)) for row in parts[first].itertuples(index=False)]
    return groups.map(dict(zip(groups[first], names, strict=True)))


def _interval_class(nights: pd.DataFrame, declared: pd.Series) -> pd.Series:
    # Where motion adds frames between the timed ones, the interval depends on the moths.
    seconds = nights["interval_seconds"].where(nights["trigger"] != "mixed").sort_values()
    ratio = seconds / seconds.groupby(declared).shift()
    classes = (ratio > ANOTHER_INTERVAL).groupby(declared).cumsum()
    return classes.where(seconds.notna(), -1).reindex(nights.index)


def _hours_class(nights: pd.DataFrame, setup: list[pd.Series]) -> pd.Series:
    """Hours against the same half month's in the first year, so that following the sunset is no change."""
    date, hours = nights["night"].dt, nights["hours"].where(nights["hours"] > 0)
    time_of_year = [*setup, date.month, date.day > 15]
    in_first_year = date.year == date.year.groupby(time_of_year).transform("min")
    usual = hours.where(in_first_year).groupby(time_of_year).transform("median")
    return (np.log(hours / usual) / np.log(HOURS_STEP)).round().fillna(0).astype(int)
