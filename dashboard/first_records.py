"""The species that have just appeared for the season."""

from datetime import date

import numpy as np
import pandas as pd
from scipy import sparse

from mothwatch.pipeline.population.seasons import nearest_month_start, opening_month
from mothwatch.storage.browse_counts import Counts

RECENT_NIGHTS = 14
SHORTEST_ABSENCE = 30
"""Nights without it, so that a species which flies all year is not new when its season turns."""


def first_records(counts: Counts, night: date) -> pd.DataFrame:
    """`taxon, station, night, moths, ever` for the first records up to `night`, the latest first.

    Each species' season opens when it does not fly, so a winter moth is not new on New Year's Day.
    """
    days = counts.nights["night"].to_numpy("datetime64[D]")
    usable = (counts.nights["status"] != "unusable").to_numpy()
    month, last = nearest_month_start(days), np.datetime64(night)
    catch = (
        sparse.csr_array((np.ones(len(days)), (month, np.arange(len(days)))), (12, len(days))) @ counts.moths
    )
    effort, catch = np.bincount(month[usable], minlength=12).astype(float), catch.toarray()

    def caught(rows: np.ndarray) -> np.ndarray:
        return rows.astype(np.int32) @ counts.moths > 0

    recent, before = (days <= last) & (days > last - RECENT_NIGHTS), days <= last - RECENT_NIGHTS
    columns = np.flatnonzero(caught(recent) & counts.is_species).tolist()
    openings = {}
    for column in columns:
        opens_in = opening_month(catch[:, column], effort)
        opening = np.datetime64(date(night.year - (opens_in > night.month), opens_in, 1))
        openings[column] = min(opening, last - RECENT_NIGHTS - SHORTEST_ABSENCE)
    already = {opening: caught(before & (days >= opening)) for opening in set(openings.values())}
    ever_before, rows = caught(before), np.flatnonzero(recent)
    latest = counts.moths[rows].tocsc()
    found = []
    for column, opening in openings.items():
        if not already[opening][column]:
            entries = slice(*latest.indptr[column : column + 2])
            where, moths = rows[latest.indices[entries]], latest.data[entries]
            first = days[where].argmin()
            station, name = counts.nights["station"].iat[where[first]], counts.columns[column].name
            found.append((name, station, days[where[first]], moths[first], not ever_before[column]))
    table = pd.DataFrame(found, columns=["taxon", "station", "night", "moths", "ever"])
    return table.sort_values(["night", "taxon"], ascending=[False, True])
