"""One taxon: its trend, its flight, and where and when it comes."""

from datetime import date, timedelta
from functools import partial

import pandas as pd
import streamlit as st
from markupsafe import Markup
from plotly.colors import sample_colorscale

from mothwatch.dashboard import (
    audit_views,
    charts,
    filters,
    maps,
    markup,
    palette,
    pictures,
    summaries,
    trend_views,
    wording,
)
from mothwatch.dashboard.abundance import abundance_card
from mothwatch.dashboard.markup import Tile, anchor
from mothwatch.dashboard.renaming import rename_form
from mothwatch.dashboard.results import Results
from mothwatch.dashboard.selection import (
    Selection,
    by_station,
    by_taxon,
    named_by_reviewers_alone,
    names_below,
    photographed,
)
from mothwatch.pipeline.population.survey import lineage
from mothwatch.pipeline.population.trends import SPECIES_RANKS
from mothwatch.storage.browse_counts import CAMERA
from mothwatch.storage.browse_record import read_arrivals
from mothwatch.storage.trends import StoredTrends, read_flight_curves

CROPS = 16
ACTIVITY_NIGHTS = 24
MOST_BARS = 12
CURVE_STEP_DAYS = 3


def draw(results: Results) -> None:
    counts = results.counts
    top = st.container()
    selection = filters.selection(counts)
    taxon = counts.taxa[selection.taxon]
    with top:
        above = [
            anchor(markup.taxon_name(one), selection.but(taxon=one.name).link("species"))
            for one in lineage(taxon)[:0:-1]
        ]
        whole = (
            []
            if taxon.rank in SPECIES_RANKS
            else [
                "with everything below it" if above else "Named or not. Choose a taxon to narrow them down."
            ]
        )
        markup.heading(
            markup.taxon_name(taxon), markup.joined(" · ", [*above, *whole]), wording.plain_name(taxon)
        )
    nights, trends = selection.nights(counts), results.trends(selection.stations)
    reviewed = named_by_reviewers_alone(nights)
    stations = by_station(nights).join(counts.stations, on="station")
    stations["named_by_reviewers_alone"] = (
        stations["station"].map(reviewed.groupby(nights["station"]).sum()).fillna(0).astype(int)
    )
    recorded = nights.loc[nights["count"] > 0, "station"].nunique()
    able = nights.loc[nights["count"].notna(), "station"].nunique()
    markup.tiles(
        _trend_tile(trends, selection),
        summaries.moths_tile(selection, nights),
        Tile("Stations", f"{recorded:,} of {able:,}", "recorded it, of those that could", selection.link()),
        summaries.effort_tile(selection, nights),
        summaries.unnamed_tile(selection, nights),
    )
    summaries.reviewers_only_notice(results, nights)
    abundance_card(selection, nights)
    corrected = st.container()
    if not results.public and taxon.name in results.own_names:
        rename_form(results.home, taxon.name)
    curves = read_flight_curves(results.home, selection.taxon)
    openings = curves[curves["day"] == 0]
    seasons = {
        row["season"]: selection.but(
            start=row["date"].date(), end=(row["date"] + pd.DateOffset(years=1)).date() - timedelta(days=1)
        )
        for row in markup.records(openings)
    }
    markup.side_by_side(
        partial(_index, trends, selection, seasons), partial(_flight, trends, curves, seasons)
    )
    markup.side_by_side(
        partial(_places, stations, _observed(results, selection), selection, nights["method"].nunique() > 1),
        partial(_activity, results, selection, nights) if results.camera_stations else None,
    )
    if results.camera_stations:
        explanation = "From the latest nights. " + anchor("Every night with these moths", selection.link())
        if not results.public:
            explanation += " · " + anchor("Review them", selection.review_link())
        with markup.card("gallery", "Gallery", explanation):
            pictures.gallery(results, nights, names_below(counts, selection.taxon), CROPS)
    if taxon.rank not in SPECIES_RANKS:
        summaries.names_card("What it is made of", counts, selection, by_taxon(counts, nights, taxon.name))
    # Last, since it takes the longest.
    with corrected:
        audit_views.taxon_card(results, selection, nights)


def _trend_tile(trends: StoredTrends, selection: Selection) -> Tile:
    rows = markup.records(trends.table[trends.table["taxon"] == selection.taxon])
    if not rows or pd.isna(rows[0]["yearly_factor"]):
        return Tile("Change a year", wording.MISSING, trend_views.why_none(trends))
    limits = f"{trend_views.interval(rows[0])} (95%)"
    detail = limits + Markup("<br>") + trend_views.class_badge(rows[0])
    return Tile("Change a year", wording.change(rows[0]["yearly_factor"]), detail)


def _index(trends: StoredTrends, selection: Selection, seasons: dict[int, Selection]) -> None:
    explanation = (
        "A full season’s catch at an average station, corrected for missed nights. "
        "It always uses every season, and cameras as well as manual traps."
    )
    with markup.card("index", "Index by season", explanation):
        trend_views.stale_notice(trends)
        for note in trends.table.loc[trends.table["taxon"] == selection.taxon, "note"].dropna():
            markup.note(note, "notice")
        indices = trends.indices[trends.indices["taxon"] == selection.taxon]
        if indices.empty:
            reason = "No season has been sampled well enough for an index."
            return markup.note(trend_views.why_none(trends, reason), "empty")
        trend_views.index_chart(
            indices, [seasons.get(season, selection).link() for season in indices["season"]]
        )


def _flight(trends: StoredTrends, curves: pd.DataFrame, seasons: dict[int, Selection]) -> None:
    explanation = (
        "When it flies, across the network. The latest season is bold, and older ones fade. "
        "Weeks that a season missed follow the usual curve; a season with few moths has none."
    )
    with markup.card("flight", "Flight curves", explanation):
        own = curves[~curves["borrowed"].astype(bool)]
        if own.empty:
            reason = "No season has enough moths, on enough nights, for a flight curve."
            return markup.note(trend_views.why_none(trends, reason), "empty")
        opening = own["date"].iloc[0].replace(year=2001)
        by_season = own[own["day"] % CURVE_STEP_DAYS == 0].groupby("season")
        last, traces = by_season.ngroups - 1, []
        for number, (_, rows) in enumerate(by_season):
            season, label = rows["season"].iloc[0], rows["label"].iloc[0]
            colour = (
                palette.RED
                if number == last
                else sample_colorscale("Blues", 0.3 + 0.7 * (number + 1) / last)[0]
            )
            traces.append(
                {
                    "x": (opening + pd.to_timedelta(rows["day"], "D")).dt.strftime("%Y-%m-%d").tolist(),
                    # A curve is exactly 0 only at times of year that nobody sampled.
                    "y": rows["share"].where(rows["share"] > 0).to_numpy(),
                    "mode": "lines",
                    "name": label,
                    "showlegend": number in (0, last // 2, last - 1, last),
                    "line": {"color": colour, "width": 3 if number == last else 1.3},
                    "customdata": [seasons[season].link()] * len(rows),
                    "hovertemplate": f"<b>%{{x|%-d %b}} {label}</b><br>"
                    "%{y:.1%} of the season’s moths<extra></extra>",
                }
            )
        figure = charts.figure(
            traces,
            showlegend=True,
            xaxis={"tickformat": "%b", "dtick": "M2", "tickangle": 0, "showgrid": False},
            yaxis=charts.from_zero("Share of the season a night", own["share"].max())
            | {"tickformat": ".1~%"},
        )
        sampled = curves[curves["share"] > 0]
        charts.show("flight", figure, sampled.drop(columns="day").astype({"date": "date32[pyarrow]"}))


def _observed(results: Results, selection: Selection) -> pd.DataFrame:
    """An observation belongs to no station and no method."""
    rows = results.observations_of(selection.taxon).dropna(subset=maps.AXES)
    if selection.stations or selection.method:
        return rows.iloc[:0]
    return rows[rows["day"].between(selection.start or date.min, selection.end or date.max)]


def _places(stations: pd.DataFrame, observed: pd.DataFrame, selection: Selection, mixed: bool) -> None:
    explanation = (
        "Moths per complete night."
        + " Cameras and manual traps are mixed here; “Counted by” parts them." * mixed
        + " Diamonds are single photos, which no count or trend includes." * bool(len(observed))
    )
    with markup.card("map", "Where it is found", explanation):
        if stations.empty and observed.empty:
            return markup.note("No station ran in this period.", "empty")
        unplaced = stations[["latitude", "longitude"]].isna().any(axis=1).sum()
        if unplaced:
            markup.note(
                f"No coordinates for {wording.counted(unplaced, 'station')}. Give them in "
                + markup.code("stations.csv")
                + " or the imported file, and they appear on a map."
            )
        if unplaced < len(stations) or len(observed):
            addresses = [selection.but(stations=(name,)).link() for name in stations["station"]]
            return maps.station_map(stations, addresses, observed)
        rows = stations.dropna(subset="per_night").nlargest(MOST_BARS, "per_night")
        if rows.empty:
            return markup.note("No station has a complete night that could give this name.", "empty")
        if len(rows) == MOST_BARS:
            markup.note(f"These are the {MOST_BARS} stations with the most.")
        trace = {
            "type": "bar",
            "orientation": "h",
            "width": 0.6,
            "x": rows["per_night"].tolist(),
            "y": [charts.text(name) for name in rows["station"]],
            "text": [wording.number(rate) for rate in rows["per_night"]],
            "textposition": "outside",
            "constraintext": "none",
            "marker_color": palette.BLUE,
            "customdata": [selection.but(stations=(name,)).link() for name in rows["station"]],
            **maps.station_hovers(rows),
        }
        figure = charts.figure(
            [trace],
            height=max(120, 50 + 22 * len(rows)),
            xaxis={"title": "Moths per night", "range": [0, 1.15 * rows["per_night"].max() or 1]},
            yaxis={"type": "category", "autorange": "reversed", "showgrid": False, "ticklabelstandoff": 6},
        )
        charts.show("map", figure, stations)


def _activity(results: Results, selection: Selection, nights: pd.DataFrame) -> None:
    timed = photographed(nights[(nights["method"] == CAMERA) & (nights["hours"] > 0)])
    sample = timed[:: -(-len(timed) // ACTIVITY_NIGHTS) or 1]
    basis = f"{len(sample)} of the " * (len(sample) < len(timed)) + wording.counted(
        len(timed), "camera night"
    )
    explanation = (
        f"When moths were first seen, on {basis} with a catch. Blank hours were not watched." if timed else ""
    )
    with markup.card("activity", "Activity by hour", explanation):
        hours = (
            read_arrivals(results.home, sample, names_below(results.counts, selection.taxon))
            if timed
            else None
        )
        if hours is None or not hours["moths"].any():
            return markup.note("No camera night with timed frames has recorded it yet.", "empty")
        rate, places = hours["moths"] / hours["nights"], ((hours["hour"] + 12) % 24).tolist()
        ticks = range(min(6, *places), max(18, *places) + 1)
        trace = {
            "type": "bar",
            "x": places,
            "y": rate.tolist(),
            "width": 0.85,
            "text": [wording.number(value) for value in rate],
            "textposition": "outside",
            "constraintext": "none",
            "marker_color": palette.BLUE,
            "customdata": [selection.but(method=CAMERA).link()] * len(hours),
            **charts.hovers(
                [f"{hour:02}:00 to {hour:02}:59" for hour in hours["hour"]],
                [
                    f"{wording.counted(row['moths'], 'moth')} on {wording.counted(row['nights'], 'night')}"
                    for row in markup.records(hours)
                ],
            ),
        }
        labels = {"tickvals": list(ticks), "ticktext": [f"{(place + 12) % 24:02}" for place in ticks]}
        figure = charts.figure(
            [trace],
            xaxis=labels
            | {
                "title": "Hour, local time",
                "range": [ticks[0] - 0.6, ticks[-1] + 0.6],
                "showgrid": False,
                "tickangle": 0,
            },
            yaxis={"title": "Arrivals per night watched", "range": [0, 1.15 * rate.max() or 1]},
        )
        charts.show("activity", figure, hours)
