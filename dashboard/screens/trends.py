"""Which moths are rising or falling, and how sure that is."""

from datetime import date

import pandas as pd
import streamlit as st
from markupsafe import Markup

from mothwatch.dashboard import filters, markup, summaries, trend_views, wording
from mothwatch.dashboard.links import link_here
from mothwatch.dashboard.markup import Column, Tile, anchor
from mothwatch.dashboard.results import Results
from mothwatch.dashboard.selection import Selection
from mothwatch.pipeline.population.slopes import TREND_CLASSES
from mothwatch.pipeline.population.trends import SEASONS_FOR_A_CLASS, SEASONS_TO_BE_FIRM, SPECIES_RANKS
from mothwatch.storage.browse_counts import Counts
from mothwatch.storage.trends import StoredTrends

ROWS_PER_PAGE = 50
RANKS = {
    "species": "Species",
    "genus": "Genera",
    "family": "Families",
    "order": "All moths",
    "any": "Every rank",
}
CLASSES = {"decrease": "Any decrease", "increase": "Any increase"} | {
    name: name.capitalize() for name in TREND_CLASSES
}
SORTED_BY = {
    "taxon": "taxon",
    "change": "yearly_factor",
    "class": "class_order",
    "seasons": "seasons",
    "moths": "moths",
}


def draw(results: Results) -> None:
    top, choice = st.columns([2, 1], vertical_alignment="bottom")
    with top:
        markup.heading("Trends", "Which moths are rising or falling, and how sure that is")
    with choice, filters.bar():
        selection = Selection(stations=filters.stations(results.counts.stations.index))
    trends, nights = results.trends(selection.stations), selection.nights(results.counts)
    trend_views.stale_notice(trends)
    markup.tiles(
        _class_tile(trends, "Declining", "decrease"),
        _class_tile(trends, "Increasing", "increase"),
        _class_tile(trends, "Stable", "stable"),
        _class_tile(trends, "Uncertain", "uncertain"),
        summaries.effort_tile(selection, nights),
        summaries.unnamed_tile(selection, nights),
    )
    _indicator(trends, selection)
    _table(results.counts, trends, selection)


def _class_tile(trends: StoredTrends, label: str, ending: str) -> Tile:
    species = trends.table[trends.table["rank"].isin(SPECIES_RANKS)]
    if not (judged := species["class"].count()):
        return Tile(label, wording.MISSING, trend_views.why_none(trends))
    number = species["class"].str.endswith(ending, na=False).sum()
    address = link_here(**{"class": ending}, rank=None, search=None, page=None)
    return Tile(label, f"{number:,}", f"of {judged:,} species with a class", address)


def _indicator(trends: StoredTrends, selection: Selection) -> None:
    explanation = "The geometric mean of the species’ indices, set to 100 at the start, with its 95% band."
    with markup.card("indicator", "Multi-species indicator", explanation):
        if trends.indicator.empty:
            return markup.note(
                "The indicator needs at least two species with indices in two linked seasons.", "empty"
            )
        years = [
            selection.but(start=date(year, 1, 1), end=date(year, 12, 31)).link()
            for year in trends.indicator["season"]
        ]
        trend_views.indicator_chart(trends.indicator, years)


def _table(counts: Counts, trends: StoredTrends, selection: Selection) -> None:
    explanation = (
        f"A class needs {SEASONS_FOR_A_CLASS} seasons and is provisional under {SEASONS_TO_BE_FIRM}. "
        "Strong means surely more than 5% a year, and stable surely less. Genera and families include all "
        "below them. Partial, unusable and motion-only nights are left out. Among many taxa a few intervals "
        "miss zero by chance, so a borderline one stays uncertain."
    )
    with markup.card("trends", "Taxon by taxon", explanation):
        if trends.table.empty:
            return markup.note(
                "There are no trends yet. They are made from complete nights and imported counts.", "empty"
            )
        table = _filtered(trends.table[trends.table["taxon"].isin(list(counts.taxa))])
        if table.empty:
            if {"search", "rank", "class"} & set(st.query_params):
                return markup.note("No taxon matches these filters.", "empty")
            return markup.note("The model has named no species on a complete night yet.", "empty")
        sort = filters.asked_one("sort", [*SORTED_BY, *(f"-{name}" for name in SORTED_BY)]) or "class"
        page, pager = markup.paged(table := _sorted(table, sort), ROWS_PER_PAGE)
        lines = trend_views.sparklines(trends, page["taxon"].tolist())
        rows = [
            (
                anchor(
                    markup.taxon_name(counts.taxa[row["taxon"]]),
                    selection.but(taxon=row["taxon"]).link("species"),
                ),
                lines[row["taxon"]],
                trend_views.change_cell(row),
                trend_views.class_badge(row)
                + Markup('<div class="narrow">{}</div>').format(lines[row["taxon"]]),
                row["seasons"],
                anchor(f"{row['moths']:,}", selection.but(taxon=row["taxon"]).link()),
            )
            for row in markup.records(page)
        ]
        columns = [
            Column(_sorter("Taxon", "taxon", sort)),
            Column("Index by season", "wide"),
            Column(_sorter("Change a year, 95% interval", "change", sort), "number"),
            Column(_sorter("Class", "class", sort)),
            Column(_sorter("Seasons", "seasons", sort), "number wide"),
            Column(_sorter("Moths", "moths", sort), "number wide"),
        ]
        markup.table(columns, rows)
        if pager:
            markup.note(pager)
        markup.download("trends", table)


def _filtered(table: pd.DataFrame) -> pd.DataFrame:
    search = st.query_params.get("search", "")
    with filters.bar("table"):
        st.text_input("Search", placeholder="Name or family", **filters.in_url("search", search))
        rank = filters.one_of("Rank", "rank", RANKS, "species")
        ending = filters.one_of("Class", "class", CLASSES)
    if rank != "any":
        table = table[table["rank"].isin(SPECIES_RANKS if rank == "species" else [rank])]
    if ending:
        table = table[table["class"].str.endswith(ending, na=False)]
    names = table["taxon"] + " " + table["english_name"].fillna("") + " " + table["family"].fillna("")
    return table[names.str.contains(search.strip(), case=False, regex=False)]


def _sorted(table: pd.DataFrame, sort: str) -> pd.DataFrame:
    """By class, clear trends come before uncertain ones."""
    order = sorted(TREND_CLASSES, key=lambda name: name == "uncertain")
    keyed = table.assign(class_order=table["class"].map({name: place for place, name in enumerate(order)}))
    keys = list(dict.fromkeys([SORTED_BY[sort.removeprefix("-")], "yearly_factor", "taxon"]))
    return keyed.sort_values(keys, ascending=not sort.startswith("-")).drop(columns="class_order")


def _sorter(title: str, name: str, sort: str) -> object:
    arrow = {name: " ↑", f"-{name}": " ↓"}.get(sort, "")
    largest_first = sort == name or (not arrow and name in ("seasons", "moths"))
    return anchor(title + arrow, link_here(sort=f"-{name}" if largest_first else name, page=None), stay=True)
