"""One station: its catch, its diversity and its effort, beside the other stations'."""

import numpy as np
import pandas as pd
import streamlit as st
from scipy import sparse

from mothwatch.dashboard import charts, filters, markup, palette, summaries, wording
from mothwatch.dashboard.abundance import abundance_card
from mothwatch.dashboard.links import link, link_here
from mothwatch.dashboard.markup import Column, Tile, anchor
from mothwatch.dashboard.problems import findings_table
from mothwatch.dashboard.results import Results
from mothwatch.dashboard.selection import Selection, by_station, by_taxon
from mothwatch.pipeline.population.diversity import accumulation, diversity
from mothwatch.pipeline.population.trends import SPECIES_RANKS
from mothwatch.storage.browse_counts import CAMERA, Counts

COMPARED_BY_DEFAULT = 3
MOST_LABELS = 10


def draw(results: Results) -> None:
    counts = results.counts
    top = st.container()
    selection = _choose(counts)
    [station] = selection.stations
    with top:
        markup.heading(station, _description(counts, station), station)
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
    left, right = st.columns(2)
    with left:
        _accumulation(counts, selection, everywhere, comparison)
    with right:
        _among_others(comparison, station)
    left, right = st.columns(2)
    with left, markup.card("names", "What was caught", "Each moth stands under the finest name that it got."):
        summaries.names_table(counts, selection, names)
    with right:
        _upkeep(results, selection)


def _choose(counts: Counts) -> Selection:
    names = {name: name for name in counts.stations.index}
    busiest = counts.nights["station"].value_counts().index[:1]
    with filters.bar():
        station = filters.one_of(
            "Station", "station", names, next(iter([*busiest, *names])), ("method", "with")
        )
        start, end = filters.period()
        # Cameras and manual traps catch differently, so a station's figures never mix them.
        methods = counts.nights.loc[counts.nights["station"] == station, "method"].value_counts().index
        if len(methods) > 1:
            method = filters.one_of("Counted by", "method", filters.METHODS, methods[0])
        else:
            method = next(iter(methods), CAMERA)
    return Selection(stations=(station,), start=start, end=end, method=method)


def _description(counts: Counts, station: str) -> object:
    latitude, longitude = counts.stations.loc[station]
    parts: list[object] = ["No coordinates"]
    if pd.notna(latitude + longitude):
        parts = [
            f"{abs(latitude):.3f}° {'NS'[int(latitude < 0)]}, {abs(longitude):.3f}° {'EW'[int(longitude < 0)]}"
        ]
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
    """`by_station` with `richness`, `shannon` and `unnamed_share`, for the stations with a complete night."""
    complete = nights[nights["state"] == "complete"]
    table = by_station(complete)
    places = pd.Index(table["station"]).get_indexer(complete["station"])
    shape = (len(table), len(counts.nights))
    catch = (
        sparse.csr_array((np.ones(len(complete), np.int32), (places, complete.index)), shape) @ counts.moths
    )
    found = [diversity(row) for row in catch.toarray()[:, counts.is_species]]
    return table.assign(
        richness=[one.richness for one in found],
        shannon=[one.shannon for one in found],
        unnamed_share=complete.groupby("station")["unnamed"].sum().to_numpy() / table["moths"],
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
            filters.stations(counts, "Compare with", "with", "The stations with most nights")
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
            xaxis=charts.from_zero("Nights", table["nights"].max(), whole=True) | {"showgrid": False},
            yaxis=charts.from_zero("Species", table["species"].max(), whole=True),
        )
        charts.show("accumulation", figure, table)


def _among_others(comparison: pd.DataFrame, station: str) -> None:
    explanation = "Complete nights of this period, counted the same way. Lamps and running hours differ between stations."
    with markup.card("comparison", "Among the other stations", explanation):
        if (comparison["station"] != station).sum() == 0:
            return markup.note("No other station has a complete night in this period.", "empty")
        traces = []
        for own, colour, size in ((False, palette.FAINT, 9), (True, palette.BLUE, 14)):
            rows = comparison[(comparison["station"] == station) == own]
            listed = markup.records(rows)
            traces.append(
                {
                    "x": rows["per_night"].tolist(),
                    "y": rows["shannon"].tolist(),
                    "mode": "markers+text" if own or len(comparison) <= MOST_LABELS else "markers",
                    "text": [charts.text(name) for name in rows["station"]],
                    "textposition": "top center" if own else "bottom center",
                    "textfont": {"color": palette.INK if own else palette.MUTED, "size": 14 if own else 11},
                    "cliponaxis": False,
                    "marker": {"color": colour, "size": size, "line": {"color": "#fff", "width": 1}},
                    "customdata": [link_here(station=name, **{"with": None}) for name in rows["station"]],
                    **charts.hovers(
                        rows["station"].tolist(),
                        [
                            f"{wording.number(row['per_night'])} a night over {wording.counted(row['nights'], 'night')}"
                            for row in listed
                        ],
                        [
                            f"{wording.counted(row['richness'], 'species')}, diversity {row['shannon']:.1f}"
                            for row in listed
                        ],
                        [
                            f"{wording.share(row['unnamed_share'], 1)} unnamed" if row["moths"] else ""
                            for row in listed
                        ],
                    ),
                }
            )
        figure = charts.figure(
            traces,
            height=350,
            showlegend=False,
            xaxis=charts.from_zero("Moths per night", 1.05 * comparison["per_night"].max()),
            yaxis=charts.from_zero("Diversity, in effective species", 1.05 * comparison["shannon"].max()),
        )
        charts.show("comparison", figure, comparison)


def _upkeep(results: Results, selection: Selection) -> None:
    [station], health = selection.stations, results.health
    with markup.card(
        "upkeep",
        "Problems and changes",
        anchor("The calendar of its nights", link("health", station=station)),
    ):
        deployments = health.deployments[health.deployments["station"] == station]
        if deployments.empty:
            return markup.note("This station has manual counts only.", "empty")
        for problem in health.current:
            if problem.station == station and problem.finding.problem == "silent":
                markup.note(f"Silent: {problem.finding.message}.", "notice")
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
