"""The tiles and tables that several pages show of a set of nights."""

import pandas as pd
from markupsafe import Markup

from mothwatch.dashboard import markup, wording
from mothwatch.dashboard.markup import Column, Tile, anchor
from mothwatch.dashboard.results import Results
from mothwatch.dashboard.selection import Selection, named_by_reviewers_alone
from mothwatch.pipeline.population.trends import SPECIES_RANKS
from mothwatch.pipeline.vision.taxonomy import UNNAMED
from mothwatch.storage.browse_counts import CAMERA, Counts

LEFT_OUT = {
    "partial": "partial",
    "unusable": "unusable",
    "unnameable": "without this name in the model",
}
NIGHT_COLUMNS = [
    "station",
    "night",
    "method",
    "state",
    "count",
    "moths",
    "unnamed",
    "frames",
    "hours",
    "model",
]


def moths_tile(selection: Selection, nights: pd.DataFrame) -> Tile:
    if nights["count"].isna().all():
        return Tile("Moths", wording.MISSING, "missing, not zero")
    on_partial = nights.loc[nights["state"] == "partial", "count"].sum()
    detail = f"{on_partial:,.0f} of them on partial nights" if on_partial else "each counted once a night"
    return Tile("Moths", wording.number(nights["count"].sum()), detail, selection.link())


def species_tile(selection: Selection, nights: pd.DataFrame, names: pd.DataFrame) -> Tile:
    if nights["count"].isna().all():
        return Tile("Species", wording.MISSING)
    species = names["rank"].isin(SPECIES_RANKS).sum()
    if names["moths"].sum() and not species:
        return Tile("Species", wording.MISSING, "no moth was named to species")
    return Tile("Species", f"{species:,}", "among the named moths", selection.link())


def effort_tile(selection: Selection, nights: pd.DataFrame) -> Tile:
    states = nights["state"].value_counts()
    complete = nights["state"] == "complete"
    detail = "complete"
    if hours := nights.loc[complete, "hours"].sum():
        detail += f", {wording.duration(hours)} on camera"
    if motion := (nights.loc[complete, "trigger"] == "motion").sum():
        detail += f", {motion:,} on motion only"
    if others := [f"{states[state]:,} {label}" for state, label in LEFT_OUT.items() if state in states]:
        detail += f"; also {', '.join(others)}"
    return Tile("Effort", wording.counted(complete.sum(), "night"), detail, selection.link())


def unnamed_tile(selection: Selection, nights: pd.DataFrame) -> Tile:
    whose = "all moths"
    # Years of fully named manual counts would hide how much the model leaves unnamed.
    if nights.loc[nights["moths"] > 0, "method"].nunique() > 1:
        nights, selection = nights[nights["method"] == CAMERA], selection.but(method=CAMERA)
        whose = "the cameras’ moths"
    moths, unnamed, to_species = nights[["moths", "unnamed", "to_species"]].sum()
    if not moths:
        return Tile("Unnamed", wording.MISSING, "no moths were counted")
    detail = f"of {whose}; {wording.share(to_species, moths)} named to species"
    address = selection.but(taxon=UNNAMED, exact=True).link() if unnamed else None
    return Tile("Unnamed", wording.share(unnamed, moths), detail, address)


def reviewers_only_notice(results: Results, nights: pd.DataFrame) -> None:
    if reviewed := len(named_by_reviewers_alone(nights)):
        markup.note(
            f"The model could not give this name on {wording.counted(reviewed, 'night')} with a catch, so "
            "those have only the moths that reviewers gave it. They are in the totals, but in no mean. "
            + (Markup() if results.public else anchor("Teach it to the model", "/teach")),
            "notice",
        )


def names_card(title: str, counts: Counts, selection: Selection, names: pd.DataFrame) -> None:
    with markup.card("names", title, "Each moth stands under the finest name that it got."):
        names_table(counts, selection, names)


def names_table(counts: Counts, selection: Selection, names: pd.DataFrame, most: int = 200) -> None:
    """For the rows of `by_taxon`."""
    if names.empty:
        return markup.note("No moths were counted on these nights.", "empty")
    rows = []
    for row in markup.records(names.head(most)):
        chosen = selection.but(taxon=row["taxon"], exact=False)
        name = anchor(markup.taxon_name(counts.taxa[row["taxon"]], remainder=True), chosen.link("species"))
        exactly = chosen.but(exact=row["rank"] not in SPECIES_RANKS).link()
        portion = wording.share(row["moths"], names["moths"].sum())
        rows.append((name, anchor(f"{row['moths']:,}", exactly), portion, f"{row['nights']:,}"))
    columns = [
        Column("Name"),
        Column("Moths", "number"),
        Column("Share", "number"),
        Column("Nights", "number wide"),
    ]
    markup.table(columns, rows, scrolls=True)
    if len(names) > most:
        markup.note(f"The download has all {len(names):,} names.")
    markup.download("names", names)


def state_badge(state: str) -> Markup:
    return markup.badge(state, "not nameable" if state == "unnameable" else None)


def night_effort(row: markup.Row) -> str:
    if row["method"] != CAMERA:
        return "manual trap"
    frames = wording.counted(row["frames"], "frame")
    return f"{frames}, {wording.duration(row['hours'])}" if row["hours"] > 0 else frames


def night_cells(selection: Selection, row: markup.Row) -> tuple[object, ...]:
    """Status, moths, unnamed share and effort."""
    address = selection.night_link(row["station"], row["night"])
    return (
        anchor(state_badge(row["state"]), address),
        anchor(wording.number(row["count"]), address),
        wording.share(row["unnamed"], row["moths"]),
        night_effort(row),
    )


NIGHT_CELLS = [
    Column("Status"),
    Column("Moths", "number"),
    Column("Unnamed", "number wide"),
    Column("Effort", "number wide"),
]


def download_nights(selection: Selection, nights: pd.DataFrame) -> None:
    usable = nights["status"] != "unusable"
    rows = nights[NIGHT_COLUMNS].assign(
        moths=nights["moths"].where(usable), unnamed=nights["unnamed"].where(usable)
    )
    rows = rows.astype(dict.fromkeys(("count", "moths", "unnamed", "frames"), "Int64"))
    rows.insert(4, "taxon", selection.taxon)
    markup.download("nights", rows.rename(columns={"moths": "all_moths", "state": "status"}))
