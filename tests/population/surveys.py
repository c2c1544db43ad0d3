"""Small surveys for tests."""

import numpy as np
import pandas as pd
from scipy import sparse

from mothwatch.pipeline.population.analysis import analyse
from mothwatch.pipeline.population.survey import Series, Survey
from mothwatch.pipeline.vision.taxonomy import Taxon

MOTH = "Noctua pronuba"


def flight(nights, peak=200, width=20):
    """The share of a year's flight on each night."""
    from_peak = (pd.DatetimeIndex(nights).day_of_year.to_numpy() - peak + 182) % 365 - 182
    return np.exp(-0.5 * (from_peak / width) ** 2) / (width * np.sqrt(2 * np.pi))


def catch(station, start, end, moths=1000, setup="one", taxon=MOTH, peak=200, seed=0):
    """Every night of a period. `moths` is a season's total, or a function of the nights that gives it."""
    nights = pd.date_range(start, end)
    total = moths(nights) if callable(moths) else moths
    count = np.random.default_rng([seed, *station.encode()]).poisson(total * flight(nights, peak))
    return pd.DataFrame({"station": station, "setup": setup, "night": nights, "taxon": taxon, "count": count})


def survey_of(*parts, taxa=()):
    rows = pd.concat(parts)
    table = rows.pivot_table("count", ["station", "setup", "night"], "taxon", "sum", fill_value=0)
    night_series, series = pd.factorize(table.index.droplevel("night"))
    known = {taxon.name: taxon for taxon in taxa}
    return Survey(
        [Series(*one) for one in series],
        [known.get(name, Taxon(label=name, name=name)) for name in table.columns],
        night_series,
        table.index.get_level_values("night").to_numpy("datetime64[D]"),
        sparse.csc_array(table.to_numpy()),
    )


def result_of(*parts, taxon=MOTH):
    """The taxon's row of the trend table, and its indices by season."""
    trends = analyse(survey_of(*parts)).trends
    indices = trends.indices[trends.indices["taxon"] == taxon].set_index("season")
    return trends.table.set_index("taxon").loc[taxon], indices
