"""The network's last night, and what deserves a look."""

from datetime import date, timedelta
from functools import partial

import pandas as pd
import streamlit as st
from markupsafe import Markup

from mothwatch.dashboard import filters, markup, pictures, summaries, trend_views, wording
from mothwatch.dashboard.abundance import abundance_card
from mothwatch.dashboard.first_records import RECENT_NIGHTS, first_records
from mothwatch.dashboard.links import link
from mothwatch.dashboard.markup import Column, Tile, anchor
from mothwatch.dashboard.problems import attention_table, findings_table
from mothwatch.dashboard.results import Results
from mothwatch.dashboard.selection import Selection, by_taxon, photographed
from mothwatch.pipeline.population.trends import SEASONS_FOR_A_CLASS, SPECIES_RANKS
from mothwatch.storage.browse_counts import Counts

CHART_DAYS, FEWEST_CHART_NIGHTS = 120, 12
MOVERS = 3
CROPS = 8


def draw(results: Results) -> None:
    counts = results.counts
    days = sorted(counts.nights["night"].drop_duplicates().dt.date)
    if not days:
        markup.heading("No nights yet", "No frame has had a believable time so far.")
        return findings_table(results.health.findings)
    top, choice = st.columns([2, 1], vertical_alignment="bottom")
    with choice, filters.bar():
        night = filters.day("Night", "night", days[-1]) or days[-1]
        markup.steps(days, night, lambda day: link("", night=day))
    selection = Selection(start=night, end=night)
    nights = selection.nights(counts)
    with top:
        latest = "Last night" if (date.today() - night).days <= 1 else "The latest night with results"
        markup.heading(
            f"Night of {wording.day(night)}",
            f"{latest}, across the network" if night == days[-1] else "Across the network",
        )
    markup.tiles(
        _stations_tile(counts, nights, night),
        summaries.moths_tile(selection, nights),
        summaries.species_tile(selection, nights, by_taxon(counts, nights)),
        summaries.effort_tile(selection, nights),
        summaries.unnamed_tile(selection, nights),
    )
    if photographed(nights):
        ways = [anchor("All of the night’s moths", selection.link())]
        if nights["unnamed"].any() and not results.public:
            ways.append(anchor("Name the unnamed ones", link("groups")))
        with markup.card("gallery", "On the sheets", markup.joined(" · ", ways)):
            pictures.gallery(results, nights, list(counts.taxa), CROPS)
    # A young or sparse network reaches further back, so that its chart has something on it.
    sampled = [day for day in days if day <= night][-FEWEST_CHART_NIGHTS:]
    recent = Selection(start=min([night - timedelta(days=CHART_DAYS), *sampled]), end=night)
    abundance_card(recent, recent.nights(counts), "All moths, up to this night")
    markup.side_by_side(
        partial(_stations, counts, selection, nights),
        partial(_attention, results) if results.camera_stations else None,
    )
    markup.side_by_side(partial(_first_records, results, night), partial(_movers, results))


def _attention(results: Results) -> None:
    explanation = "As of today. " + anchor("The calendar", "/health")
    with markup.card("attention", "Stations needing attention", explanation):
        attention_table(results.health.current)


def _stations_tile(counts: Counts, nights: pd.DataFrame, night: date) -> Tile:
    usable = nights.loc[nights["status"] != "unusable", "station"].nunique()
    return Tile(
        "Stations", f"{usable:,} of {len(counts.stations):,}", "gave a usable night", link("health", to=night)
    )


def _stations(counts: Counts, selection: Selection, nights: pd.DataFrame) -> None:
    with markup.card(
        "stations", "Station by station", "A station without a usable night is missing, not a zero."
    ):
        rows = [
            (
                anchor(row["station"], link("station", station=row["station"])),
                *summaries.night_cells(selection, row),
            )
            for row in markup.records(nights.sort_values("count", ascending=False))
        ]
        rows += [
            (
                anchor(station, link("station", station=station)),
                markup.badge("missing"),
                wording.MISSING,
                "",
                "",
            )
            for station in counts.stations.index.difference(nights["station"])
        ]
        markup.table([Column("Station"), *summaries.NIGHT_CELLS], rows, scrolls=True)
        summaries.download_nights(selection, nights)


def _first_records(results: Results, night: date) -> None:
    counts, since = results.counts, wording.day(night - timedelta(days=RECENT_NIGHTS - 1))
    queue = link("review", queue="first_records") if results.camera_stations and not results.public else None
    with markup.card(
        "first",
        "First records of the season",
        f"Species that have appeared since {since}. "
        + anchor("Check them", queue)
        + " before you report them.",
    ):
        firsts = first_records(counts, night)
        if firsts.empty:
            return markup.note("No species has newly appeared in these two weeks.", "empty")
        rows = [
            (
                anchor(markup.taxon_name(counts.taxa[row["taxon"]]), link("species", taxon=row["taxon"]))
                + (" " + markup.badge("new", "first ever") if row["ever"] else Markup()),
                anchor(
                    f"{row['station']}, {row['night'].day}\N{NO-BREAK SPACE}{row['night']:%b}",
                    Selection(row["taxon"]).night_link(row["station"], row["night"]),
                ),
            )
            for row in markup.records(firsts)
        ]
        markup.table([Column("Species"), Column("First seen")], rows, scrolls=True)
        markup.download("first-records", firsts)


def _movers(results: Results) -> None:
    trends = results.trends(())
    explanation = "Change a year with its 95% interval, where the trend is clear. " + anchor(
        "All trends", "/trends"
    )
    with markup.card("movers", "Largest falls and rises", explanation):
        trend_views.stale_notice(trends)
        species = trends.table[
            trends.table["rank"].isin(SPECIES_RANKS) & trends.table["taxon"].isin(list(results.counts.taxa))
        ]
        falls = species[species["class"].str.endswith("decrease", na=False)].nsmallest(
            MOVERS, "yearly_factor"
        )
        rises = species[species["class"].str.endswith("increase", na=False)].nlargest(MOVERS, "yearly_factor")
        if (movers := pd.concat([falls, rises])).empty:
            if species["class"].notna().any():
                return markup.note("No species shows a clear rise or fall.", "empty")
            return markup.note(
                f"It takes {SEASONS_FOR_A_CLASS} seasons to tell a trend from a good or bad year.", "empty"
            )
        lines = trend_views.sparklines(trends, movers["taxon"].tolist())
        rows = [
            (
                anchor(
                    markup.taxon_name(results.counts.taxa[row["taxon"]]), link("species", taxon=row["taxon"])
                )
                + Markup("<div>{}</div>").format(trend_views.class_badge(row)),
                lines[row["taxon"]],
                trend_views.change_cell(row),
            )
            for row in markup.records(movers)
        ]
        markup.table([Column("Species"), Column("Index"), Column("A year", "number")], rows)
