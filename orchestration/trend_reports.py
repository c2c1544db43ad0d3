"""What `trends` and `import-counts` print."""

from collections.abc import Iterator

import pandas as pd
from rich.console import Console
from rich.table import Column, Table

from mothwatch.pipeline.population.slopes import TREND_CLASSES
from mothwatch.pipeline.population.trends import SEASONS_FOR_A_CLASS, SEASONS_TO_BE_FIRM, SPECIES_RANKS
from mothwatch.storage.home import Home
from mothwatch.storage.imported_counts import ImportReport
from mothwatch.storage.trends import StoredTrends

MOST_NAMES = 12
REASONS = {
    "partial": "partial",
    "unusable": "unusable",
    "motion": "from cameras that fire only on motion, which leave no trace of a night without moths",
}


def print_trends(trends: StoredTrends) -> None:
    """Higher ranks first, then the species from the steepest fall to the steepest rise."""
    table = trends.table
    if table.empty:
        return
    order = table["rank"].map({"order": 0, "family": 1, "genus": 2}).fillna(3)
    table = table.assign(order=order).sort_values(["order", "yearly_factor", "taxon"])
    # A genus with the same moths as one of its species would only repeat that row.
    species = table[table["rank"].isin(SPECIES_RANKS)]
    repeats = set(zip(species["taxon"].str.split().str[0], species["moths"], strict=True))
    numbers = (Column(name, justify="right", no_wrap=True) for name in ("seasons", "moths", "a year", "95%"))
    shown = Table(Column("taxon", overflow="fold"), *numbers, Column("class", overflow="fold"), box=None)
    for row in table.to_dict("records"):
        if row["rank"] == "genus" and (row["taxon"], row["moths"]) in repeats:
            continue
        name = row["taxon"] if pd.isna(row["english_name"]) else f"{row['taxon']} ({row['english_name']})"
        change = ("", "")
        if pd.notna(row["yearly_factor"]):
            change = (_change(row["yearly_factor"]), f"{_change(row['low'])} to {_change(row['high'])}")
        verdict = "too few seasons" if pd.isna(row["class"]) else row["class"] + "*" * row["provisional"]
        if not row["seasons"]:
            verdict = "too few nights in any season"
        shown.add_row(name, str(row["seasons"] or "–"), f"{row['moths']:,}", *change, verdict)
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    console.print(shown)
    print()
    if classes := species["class"].value_counts().to_dict():
        print(
            "Species: "
            + ", ".join(f"{classes[name]} {name}" for name in TREND_CLASSES if name in classes)
            + "."
        )
    if table["provisional"].any():
        print(f"* Provisional: fewer than {SEASONS_TO_BE_FIRM} seasons.")
    if len(trends.indicator):
        last = trends.indicator.iloc[-1]
        first = trends.indicator.loc[trends.indicator["stretch"] == last["stretch"], "season"].min()
        print(
            f"Indicator of {last['taxa']:.0f} species in {last['season']:.0f}, with 100 in {first}: "
            f"{last['indicator']:.0f} ({last['low']:.0f} to {last['high']:.0f})."
        )


def remarks_on(trends: StoredTrends, home: Home) -> Iterator[str]:
    """What a reader of the table must know."""
    if home.simulated:
        yield "These counts are simulated."
    if trends.table.empty:
        yield f"{home.path} holds no counts for trends yet. `mothwatch run` and `import-counts` add them."
    elif trends.table["class"].isna().all():
        most = trends.table["seasons"].max()
        yield f"Too few seasons: a class needs {SEASONS_FOR_A_CLASS}, and no taxon has more than {most}."
    if broken := trends.indices.loc[trends.indices["stretch"] > 1, "taxon"].nunique():
        yield (
            f"Taxa whose seasons are not all linked: {broken}. Their trends cover the longest stretch. "
            "If a new model caused the break, reprocessing the older nights mends it."
        )
    for reason, rows in trends.left_out.groupby("reason"):
        stations = _some(list(rows["station"]))
        yield f"Nights left out, {REASONS[str(reason)]}: {rows['nights'].sum():,}, at {stations}."
    if trends.stale:
        yield "Counts changed while these trends were fitted; run this again to include them."


def print_import(report: ImportReport) -> None:
    changes = {
        "New nights": report.new_nights,
        "New records": report.new_records,
        "Changed counts": report.changed_records,
        "Nights withdrawn": report.removed_nights,
        "Records withdrawn": report.removed_records,
    }
    summary = " ".join(f"{what}: {count:,}." for what, count in changes.items() if count)
    print(f"Nights in the file: {report.nights:,}. {summary or 'No count has changed.'}")
    print(f"Names matched to the taxonomy: {report.matched_names:,}.")
    if report.unknown_names:
        print(f"Names kept as given: {len(report.unknown_names):,} ({_some(report.unknown_names)}).")
        print("They get trends and count among all moths, but in a family only if their genus is known.")
    if report.merged_rows:
        print(f"Rows added to another of the same station, night and taxon: {report.merged_rows:,}.")
    if report.kept_records:
        print(
            f"Earlier records of these nights that the file lacks: {report.kept_records:,}. They still "
            "count; if the file corrects them, import it with --replace."
        )


def _change(factor: float) -> str:
    return f"{factor - 1:+.1%}" if factor < 11 else ">+999%"


def _some(names: list[str]) -> str:
    more = len(names) - MOST_NAMES
    return ", ".join(names[:MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")
