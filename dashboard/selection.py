"""Which counts a page or a link is about, and the sums over them."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Self

import numpy as np
import pandas as pd

from mothwatch.dashboard.links import link
from mothwatch.pipeline.vision.taxonomy import UNNAMED
from mothwatch.storage.browse_counts import CAMERA, Counts
from mothwatch.storage.night_views import StationNight


@dataclass(frozen=True)
class Selection:
    taxon: str = UNNAMED
    stations: tuple[str, ...] = ()
    """None named means all."""
    start: date | None = None
    end: date | None = None
    method: str | None = None
    exact: bool = False
    """Only the moths that have no finer name than `taxon`. Otherwise it includes all below it."""

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)

    @property
    def place(self) -> dict[str, object]:
        """Its stations and period, as parameters of an address."""
        return {"station": self.stations, "from": self.start, "to": self.end}

    def link(self, page: str = "moths") -> str:
        return link(page, **self._named(), **self.place, method=self.method)

    def review_link(self) -> str:
        return link("review", queue="names", **self._named(), **self.place)

    def night_link(self, station: str, night: date) -> str:
        return link("night", station=station, night=night, **self._named())

    def _named(self) -> dict[str, str]:
        if self.exact:
            return {"taxon": self.taxon, "exact": "yes"}
        return {} if self.taxon == UNNAMED else {"taxon": self.taxon}

    def nights(self, counts: Counts) -> pd.DataFrame:
        """Rows of `counts.nights` with the taxon's `count`, which is NaN where missing, and a `state`: the
        status, or `unnameable` where that night's model could not have given the name. A count on such a
        night is what reviewers gave, and only a lower bound."""
        nights = counts.nights
        chosen = np.ones(len(nights), bool)
        if self.stations:
            chosen &= nights["station"].isin(self.stations).to_numpy()
        if self.start:
            chosen &= nights["night"].to_numpy() >= np.datetime64(self.start)
        if self.end:
            chosen &= nights["night"].to_numpy() <= np.datetime64(self.end)
        if self.method:
            chosen &= (nights["method"] == self.method).to_numpy()
        rows = nights[chosen].assign(count=counts.nightly(self.taxon, self.exact)[chosen])
        unnameable = (rows["status"] != "unusable") & counts.unnameable(self.taxon)[chosen]
        return rows.assign(state=rows["status"].mask(unnameable, "unnameable"))


def by_taxon(counts: Counts, nights: pd.DataFrame, taxon: str = UNNAMED) -> pd.DataFrame:
    """The names given on these nights, at or below `taxon`, the commonest first."""
    moths = counts.moths[nights.index.to_numpy()]
    table = pd.DataFrame(
        {
            "taxon": [one.name for one in counts.columns],
            "english_name": [None if one.name == UNNAMED else one.english_name for one in counts.columns],
            "rank": [one.rank for one in counts.columns],
            "moths": moths.sum(axis=0),
            "nights": np.bincount(moths.indices, minlength=len(counts.columns)),
        }
    ).iloc[list(counts.below[taxon])]
    return table[table["moths"] > 0].sort_values(["moths", "taxon"], ascending=[False, True])


def by_station(nights: pd.DataFrame) -> pd.DataFrame:
    """`station, nights, moths, per_night` over complete nights. Without any, `per_night` is NaN."""
    complete = nights["count"].where(nights["state"] == "complete")
    table = complete.groupby(nights["station"]).agg(nights="count", moths="sum", per_night="mean")
    return table.astype({"moths": int}).reset_index()


def named_by_reviewers_alone(nights: pd.DataFrame) -> pd.Series:
    """The counts of the nights that have the taxon although their model could not give that name."""
    return nights.loc[(nights["state"] == "unnameable") & (nights["count"] > 0), "count"]


def photographed(nights: pd.DataFrame) -> list[StationNight]:
    """The camera nights with any of the moths, the latest first."""
    rows = nights.loc[(nights["method"] == CAMERA) & (nights["count"] > 0), ["station", "night", "count"]]
    rows = rows.sort_values(["night", "count"], ascending=False)
    return list(zip(rows["station"].tolist(), rows["night"].to_numpy("datetime64[D]").tolist(), strict=True))


def names_below(counts: Counts, taxon: str) -> list[str]:
    return [counts.columns[column].name for column in counts.below[taxon]]
