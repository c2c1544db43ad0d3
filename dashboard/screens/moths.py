"""The moths behind a number: their names, their pictures and the nights that they came on."""

import streamlit as st

from mothwatch.dashboard import filters, markup, pictures, summaries, wording
from mothwatch.dashboard.links import link, link_here
from mothwatch.dashboard.markup import Column, anchor
from mothwatch.dashboard.results import Results
from mothwatch.dashboard.selection import by_taxon, names_below
from mothwatch.pipeline.vision.taxonomy import UNNAMED

NIGHTS_PER_PAGE = 20
CROPS = 32


def draw(results: Results) -> None:
    counts = results.counts
    top = st.container()
    selection = filters.selection(counts).but(exact="exact" in st.query_params)
    nights = selection.nights(counts)
    names = by_taxon(counts, nights, selection.taxon)
    taxa = [selection.taxon] if selection.exact else names_below(counts, selection.taxon)
    names = names[names["taxon"].isin(taxa)]
    with top:
        taxon = counts.taxa[selection.taxon]
        ways = [anchor("Charts", selection.but(exact=False).link("species"))]
        if selection.exact:
            ways.append(anchor("Include those with finer names", link_here(exact=None, page=None)))
        if results.camera_stations and not results.public:
            ways.append(anchor("Review them", selection.review_link()))
            if selection.exact and selection.taxon == UNNAMED:
                ways.append(anchor("Name them in look-alike groups", link("groups", **selection.place)))
        period = [wording.span(nights["night"].min(), nights["night"].max())] if len(nights) else []
        markup.heading(
            markup.taxon_name(taxon, selection.exact),
            markup.joined(" · ", [*period, *ways]),
            wording.plain_name(taxon),
        )
    if nights.empty:
        return markup.note("No station ran in this period, so there is no count, not even a zero.", "empty")
    markup.tiles(
        summaries.moths_tile(selection, nights),
        summaries.species_tile(selection, nights, names),
        summaries.effort_tile(selection, nights),
        summaries.unnamed_tile(selection, nights),
    )
    summaries.reviewers_only_notice(results, nights)
    every_night = "nights" in st.query_params or not (nights["count"] > 0).any() or selection.taxon == UNNAMED
    listed = (nights if every_night else nights[nights["count"] > 0]).sort_values(
        ["night", "count"], ascending=False
    )
    page, pager = markup.paged(listed, NIGHTS_PER_PAGE)
    with markup.card(
        "gallery",
        "Pictures",
        "From the nights listed below. Click one for its night, which shows all of that night’s moths.",
    ):
        pictures.gallery(results, page, taxa, CROPS, len(page))
    left, right = st.columns([4, 3])
    explanation = "The latest first."
    if not every_night:
        explanation = "Those with a catch. " + anchor(
            "Show the zeros and missing counts too", link_here(nights="all", page=None), stay=True
        )
    with left, markup.card("nights", "Nights", explanation):
        rows = [
            (
                anchor(
                    f"{row['station']}, {wording.day(row['night'])}",
                    selection.night_link(row["station"], row["night"]),
                ),
                *summaries.night_cells(selection, row),
            )
            for row in markup.records(page)
        ]
        markup.table([Column("Night"), *summaries.NIGHT_CELLS], rows)
        if pager:
            markup.note(pager)
        summaries.download_nights(selection, nights)
    with right:
        summaries.names_card("Names", counts, selection, names)
