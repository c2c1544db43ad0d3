"""Counts as the random audit corrects them, beside the counts as they stand."""

from collections.abc import Hashable
from dataclasses import replace
from functools import lru_cache

import pandas as pd
from markupsafe import Markup

from mothwatch.dashboard import charts, markup, palette, wording
from mothwatch.dashboard.abundance import STEPS, date_axis, middles, step_for
from mothwatch.dashboard.links import link
from mothwatch.dashboard.markup import Column, Tile, anchor
from mothwatch.dashboard.results import Results
from mothwatch.dashboard.review_cards import Taxa, title_of
from mothwatch.dashboard.selection import Selection, names_below
from mothwatch.storage.audits import Audit, read_audit
from mothwatch.storage.browse_counts import CAMERA
from mothwatch.storage.home import Home
from mothwatch.storage.review_cards import Scope

MOST_ROWS = 200
TITLE = "Corrected by the random audit"
METHOD = (
    "Reviewers have named a random sample of the cameras’ moths. "
    "How often the model was wrong there corrects the rest, with a 95% interval."
)


def taxon_card(results: Results, selection: Selection, nights: pd.DataFrame) -> None:
    nights = nights[(nights["method"] == CAMERA) & nights["count"].notna()]
    if nights.empty:
        return
    scope = Scope(selection.stations, selection.start, selection.end)
    invitation = Markup() if results.public else anchor("Audit some moths", link("review", queue="audit"))
    if not (results.counts.audited and (audit := results.audit(scope)).audited):
        return markup.note(
            "Nobody has audited these names, so how many are wrong is not known. " + invitation
        )
    names = sorted({selection.taxon, *names_below(results.counts, selection.taxon)})
    wanted = audit.counts.index.isin(names)
    total, table = audit.total(names), replace(audit, counts=audit.counts[wanted]).table()
    own = markup.records(table[table["taxon"] == selection.taxon])
    with markup.card("audit", TITLE, f"{METHOD} " + invitation):
        markup.tiles(
            Tile("Counted", f"{total.counted:,.0f}", "by the cameras, with the verdicts"),
            Tile("Corrected", f"{total.corrected:,.0f}", f"{total.low:,.0f} to {total.high:,.0f} (95%)"),
            *([_precision_tile(own[0])] if own and len(table) == 1 else []),
            Tile("Audited", f"{audit.audited:,}", "moths of all names"),
        )
        _chart(audit, selection, names, nights)
        if len(table) > 1:
            _table(table, results.counts.taxa)


def network_card(home: Home, taxa: Taxa, stage: Hashable) -> None:
    """It is worked out once for each `stage`, since that takes too long to follow every key press."""
    with markup.card(
        "audit", TITLE, f"{METHOD} It covers all stations and nights, and is renewed after each batch."
    ):
        if (table := _network_table(home, stage)) is None:
            return markup.note(
                "The first batch above starts it. The more there are, the narrower it gets.", "empty"
            )
        _table(table, taxa)


@lru_cache(maxsize=4)
def _network_table(home: Home, stage: Hashable) -> pd.DataFrame | None:
    audit = read_audit(home)
    return audit.table() if audit.audited else None


def _precision_tile(row: markup.Row) -> Tile:
    if pd.isna(row["precision"]):
        return Tile("Precision", wording.MISSING, "no moth that the model calls this has been audited")
    detail = f"of {row['audited']:,.0f} that the model called this were right; {_precision_range(row)} (95%)"
    return Tile("Precision", wording.share(row["precision"], 1), detail)


def _precision_range(row: markup.Row) -> str:
    return f"{row['precision_low']:.0%} to {row['precision_high']:.0%}"


def _chart(audit: Audit, selection: Selection, names: list[str], nights: pd.DataFrame) -> None:
    step = step_for(nights["night"], 60)
    rows = audit.nightly(names, step)
    period = pd.to_datetime(rows["night"]).dt.to_period(step).dt
    rows = pd.DataFrame({"from": period.start_time, "to": period.end_time.dt.normalize()}).join(
        rows[["counted", "corrected", "low", "high"]]
    )
    records = markup.records(rows)
    shared = {
        "x": middles(rows),
        **charts.hovers(
            [wording.span(row["from"], row["to"]) for row in records],
            [f"Counted: {row['counted']:,.0f}" for row in records],
            [
                f"Corrected: {wording.number(row['corrected'])} ({row['low']:,.0f} to {row['high']:,.0f})"
                for row in records
            ],
        ),
    }
    above, below = (
        (rows["high"] - rows["corrected"]).clip(lower=0),
        (rows["corrected"] - rows["low"]).clip(lower=0),
    )
    days = (rows["to"] - rows["from"]).dt.days + 1
    traces = [
        shared
        | {
            "type": "bar",
            "name": "Counted",
            "y": rows["counted"].tolist(),
            "width": (0.7 * 86_400_000 * days).tolist(),
            "marker_color": palette.STATES["complete"],
        },
        shared
        | {
            "mode": "markers",
            "name": "Corrected, with its 95% interval",
            "y": rows["corrected"].tolist(),
            "marker": {"color": palette.INK, "size": 7},
            "error_y": {"array": above.tolist(), "arrayminus": below.tolist(), "thickness": 1.2, "width": 3},
        },
    ]
    figure = charts.figure(
        traces,
        height=240,
        showlegend=True,
        xaxis=date_axis(rows),
        yaxis=charts.from_zero(f"Total of the {STEPS[step]}", rows[["counted", "high"]].max(axis=None)),
    )
    charts.show("corrected", figure, rows.assign(taxon=selection.taxon))


def _table(table: pd.DataFrame, taxa: Taxa) -> None:
    def ranged(value: str, limits: str) -> Markup:
        return Markup('{} <span class="detail">({})</span>').format(value, limits)

    table = table.sort_values(["corrected", "taxon"], ascending=[False, True])
    rows = [
        (
            anchor(
                title_of(row["taxon"], taxa), link("species", taxon=row["taxon"]) if row["counted"] else None
            ),
            f"{row['counted']:,.0f}",
            ranged(f"{row['corrected']:,.0f}", f"{row['low']:,.0f} to {row['high']:,.0f}"),
            wording.MISSING
            if pd.isna(row["precision"])
            else ranged(wording.share(row["precision"], 1), _precision_range(row)),
            f"{row['audited']:,.0f}",
        )
        for row in markup.records(table.head(MOST_ROWS))
    ]
    numbers = [Column(title, "number") for title in ("Counted", "Corrected (95%)", "Precision (95%)")]
    markup.table([Column("Name", "name"), *numbers, Column("Audited", "number wide")], rows, scrolls=True)
    markup.note("Precision is the share of the moths that the model gives a name which really have it.")
    markup.download("audit", table)
