"""One station: its catch, its diversity and its effort, beside the other stations'."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st
from markupsafe import Markup
from scipy import sparse

from mothwatch.dashboard import charts, filters, markup, palette, public, summaries, wording
from mothwatch.dashboard.abundance import abundance_card
from mothwatch.dashboard.links import link
from mothwatch.dashboard.markup import Column, Tile, anchor
from mothwatch.dashboard.problems import findings_table
from mothwatch.dashboard.results import Results
from mothwatch.dashboard.selection import Selection, by_station, by_taxon
from mothwatch.pipeline.population.diversity import accumulation, diversity
from mothwatch.pipeline.population.trends import SPECIES_RANKS
from mothwatch.storage.browse_counts import CAMERA, Counts

COMPARED_BY_DEFAULT = 3
LINEAR_UP_TO_NIGHTS = 200


def draw(results: Results) -> None:
    counts = results.counts
    top = st.container()
    selection = _choose(counts)
    [station] = selection.stations
    with top:
        markup.heading(station, _description(results, station), station)
    nights = selection.nights(counts)
    names = by_taxon(counts, nights)
    markup.tiles(
        summaries.moths_tile(selection, nights),
        *_diversity_tiles(selection, names),
        summaries.effort_tile(selection, nights),
        summaries.unnamed_tile(selection, nights),
    )
    abundance_card(selection, nights, "Abundance and effort")
    everywhere = selection.but(stations=()).nights(counts)
    comparison = _comparison(counts, everywhere)
    markup.side_by_side(
        partial(_accumulation, counts, selection, everywhere, comparison),
        partial(_among_others, comparison, selection) if len(counts.stations) > 1 else None,
    )
    markup.side_by_side(
        partial(summaries.names_card, "What was caught", counts, selection, names),
        partial(_upkeep, results, selection) if station in results.camera_stations else None,
    )


def _choose(counts: Counts) -> Selection:
    names = {name: name for name in counts.stations.index}
    busiest = counts.nights["station"].value_counts().index[:1]
    with filters.bar():
        station = filters.one_of(
            "Station", "station", names, next(iter([*busiest, *names])), ("method", "with")
        )
        # Cameras and manual traps catch differently, so a station's figures never mix them.
        methods = counts.nights.loc[counts.nights["station"] == station, "method"].value_counts().index
        if len(methods) > 1:
            method = filters.one_of("Counted by", "method", filters.METHODS, methods[0])
        else:
            method = next(iter(methods), CAMERA)
        start, end = filters.period()
    return Selection(stations=(station,), start=start, end=end, method=method)


def _description(results: Results, station: str) -> object:
    counts = results.counts
    latitude, longitude = counts.stations.loc[station]
    parts: list[object] = ["No coordinates"]
    if pd.notna(latitude + longitude):
        north, east = "NS"[int(latitude < 0)], "EW"[int(longitude < 0)]
        about, places = ("About ", public.DECIMALS) if results.public else ("", 3)
        parts = [f"{about}{abs(latitude):.{places}f}° {north}, {abs(longitude):.{places}f}° {east}"]
    if len(days := counts.nights.loc[counts.nights["station"] == station, "night"]):
        parts += [
            wording.span(days.min(), days.max()),
            anchor("Latest night", link("night", station=station)),
        ]
    return markup.joined(" · ", [*parts, anchor("Trends here", link("trends", station=station))])


def _diversity_tiles(selection: Selection, names: pd.DataFrame) -> list[Tile]:
    found = diversity(names.loc[names["rank"].isin(SPECIES_RANKS), "moths"])
    if not found.moths:
        return [
            Tile(label, wording.MISSING, "no moth was named to species")
            for label in ("Richness", "Diversity")
        ]
    return [
        Tile(
            "Richness",
            f"{found.richness:,}",
            f"species; an estimated {found.estimated_richness:,.0f} or more (Chao1)",
            selection.link(),
        ),
        Tile(
            "Diversity",
            f"{found.shannon:.1f}",
            f"effective species by Shannon; {found.simpson:.1f} by Simpson",
            selection.link(),
        ),
    ]


def _comparison(counts: Counts, nights: pd.DataFrame) -> pd.DataFrame:
    """`by_station` with `unnamed`, `richness` and `shannon`. These two are NaN without named species."""
    complete = nights[nights["state"] == "complete"]
    table = by_station(complete)
    places = pd.Index(table["station"]).get_indexer(complete["station"])
    shape = (len(table), len(counts.nights))
    catch = (
        sparse.csr_array((np.ones(len(complete), np.int32), (places, complete.index)), shape) @ counts.moths
    )
    found = [diversity(row) for row in catch.toarray()[:, counts.is_species]]
    return table.assign(
        unnamed=complete.groupby("station")["unnamed"].sum().to_numpy(),
        richness=[one.richness or np.nan for one in found],
        shannon=[one.shannon or np.nan for one in found],
    )


def _accumulation(
    counts: Counts, selection: Selection, everywhere: pd.DataFrame, comparison: pd.DataFrame
) -> None:
    explanation = (
        "Species expected in any number of complete nights. A curve that still climbs has more to find."
    )
    with markup.card("accumulation", "Species accumulation", explanation):
        named = (
            comparison[comparison["richness"] > 0].sort_values("nights", ascending=False)["station"].tolist()
        )
        if selection.stations[0] not in named:
            return markup.note("This needs complete nights with moths named to species.", "empty")
        others = [name for name in named if name not in selection.stations]
        chosen = (
            filters.stations(counts.stations.index, "Compare with", "with", "The stations with most nights")
            if others
            else ()
        )
        shown = [
            *selection.stations,
            *([name for name in chosen if name in others] if chosen else others[:COMPARED_BY_DEFAULT]),
        ]
        traces, tables = [], []
        for number, station in enumerate(shown):
            nights = everywhere[(everywhere["station"] == station) & (everywhere["state"] == "complete")]
            names = by_taxon(counts, nights)
            curve = accumulation(names.loc[names["rank"].isin(SPECIES_RANKS), "nights"], len(nights))
            tables.append(curve.assign(station=station))
            colour = palette.SERIES[number % len(palette.SERIES)]
            traces.append(
                {
                    "x": curve["nights"].tolist(),
                    "y": curve["species"].tolist(),
                    "name": charts.text(station),
                    "mode": "lines+markers" if len(curve) < 12 else "lines",
                    "line": {
                        "color": colour,
                        "width": 1.5 if number else 3.5,
                        "dash": ("solid", "dash", "dot", "dashdot")[number % 4],
                    },
                    "customdata": [selection.but(stations=(station,)).link()] * len(curve),
                    **charts.hovers(
                        [station] * len(curve),
                        [
                            f"{row['species']:.1f} species in {wording.counted(row['nights'], 'night')}"
                            for row in markup.records(curve)
                        ],
                    ),
                }
            )
        table = pd.concat(tables)[["station", "nights", "species"]]
        figure = charts.figure(
            traces,
            height=280,
            showlegend=True,
            xaxis=_nights_axis(table["nights"].max()) | {"showgrid": False},
            yaxis=charts.from_zero("Species", table["species"].max(), whole=True),
        )
        charts.show("accumulation", figure, table)


def _nights_axis(most: int) -> dict[str, object]:
    if most > LINEAR_UP_TO_NIGHTS:
        return {"title": "Nights, on a logarithmic scale", "type": "log", "dtick": 1}
    return charts.from_zero("Nights", most, whole=True)


def _among_others(comparison: pd.DataFrame, selection: Selection) -> None:
    explanation = (
        "Complete nights of this period, counted the same way. Richness grows with effort, "
        "and lamps and hours differ between stations."
    )
    with markup.card("comparison", "Among the other stations", explanation):
        own = comparison["station"].isin(selection.stations)
        if own.all():
            return markup.note("No other station has a complete night in this period.", "empty")
        ranked = comparison.assign(own=own).sort_values(["own", "per_night"], ascending=False)
        rows = []
        for row in markup.records(ranked):
            there = selection.but(stations=(row["station"],))
            name = (
                Markup("<b>{}</b>").format(row["station"])
                if row["own"]
                else anchor(row["station"], there.link("station"))
            )
            rate = markup.meter(row["per_night"] / (comparison["per_night"].max() or 1))
            rows.append(
                (
                    name,
                    f"{row['nights']:,}",
                    rate + anchor(wording.number(row["per_night"]), there.link()),
                    wording.number(row["richness"]),
                    wording.number(row["shannon"]),
                    wording.share(row["unnamed"], row["moths"]),
                )
            )
        columns = [
            Column("Station"),
            Column("Nights", "number"),
            Column("Moths a night", "number"),
            Column("Richness", "number"),
            Column("Diversity", "number wide"),
            Column("Unnamed", "number wide"),
        ]
        markup.table(columns, rows, scrolls=True)
        markup.download("comparison", comparison)


def _upkeep(results: Results, selection: Selection) -> None:
    [station], health = selection.stations, results.health
    with markup.card(
        "upkeep",
        "Problems and changes",
        anchor("The calendar of its nights", link("health", station=station)),
    ):
        deployments = health.deployments[health.deployments["station"] == station]
        for problem in health.current:
            if problem.station == station and problem.finding.problem == "silent":
                markup.note(markup.message(f"Silent: {problem.finding.message}."), "notice")
        findings = health.findings[health.findings["station"] == station]
        days = findings["night"]
        findings_table(
            findings[~((days < pd.Timestamp(selection.start)) | (days > pd.Timestamp(selection.end)))]
        )
        if len(deployments) > 1:
            rows = [
                (
                    wording.day(row["since"]) if pd.notna(row["since"]) else "the start",
                    *(row[part] if pd.notna(row[part]) else "" for part in ("lamp", "camera", "schedule")),
                )
                for row in markup.records(deployments)
            ]
            markup.table([Column(title) for title in ("Set-up since", "Lamp", "Camera", "Schedule")], rows)
            markup.note(
                "Counts compare only within one set-up. Trends allow for that; the chart above does not."
            )
