"""Moths per night over time, above the effort that went into them."""

from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd

from mothwatch.dashboard import charts, markup, palette, wording
from mothwatch.dashboard.filters import METHODS
from mothwatch.dashboard.selection import Selection, named_by_reviewers_alone

MOST_POINTS = 220
STEPS = {"D": "night", "W": "week", "M": "month", "Q": "quarter", "Y": "year"}
STATES = {"complete": "Complete", "partial": "Partial", "unusable": "Unusable", "unnameable": "Not nameable"}
ALL_STATIONS = ""
RATES = {
    "complete": "moths_per_night",
    "partial": "moths_per_partial_night",
    "unnameable": "least_per_unnameable_night",
}
HOLLOW_MARKS = {"partial": "triangle-up", "unnameable": "circle"}


def abundance_card(selection: Selection, nights: pd.DataFrame, title: object = "Abundance over time") -> None:
    step = step_for(nights["night"])
    pooled = "" if step == "D" else f", by {STEPS[step]}"
    explanation = (
        f"Moths per complete night{pooled}. A dot at 0 is a true zero, and a gap was not sampled. "
        "Click a dot for the moths behind it."
    )
    if (nights["state"] == "partial").any():
        explanation += " A hollow triangle rests on partial nights alone."
    if len(named_by_reviewers_alone(nights)):
        explanation += " A hollow circle is a lower bound, from reviewers’ names alone."
    with markup.card("abundance", title, explanation):
        if nights.empty:
            return markup.note("No station ran in this period.", "empty")
        if nights["count"].isna().all():
            return markup.note("No night of this period gives a count. That is missing, not zero.", "empty")
        stations = nights.loc[nights["count"].notna(), "station"].nunique()
        sparse = not nights.duplicated("night").any()
        apart = stations <= len(palette.SERIES) and (bool(selection.stations) or sparse)
        table = tally(nights, step, apart)
        highest = np.max([rows[RATES[state]].max() for state, rows in _marked(table)])
        figure = charts.figure(
            [*_count_traces(table, selection, step), *_effort_traces(table, selection)],
            height=360 + 10 * (stations if apart else 0),
            barmode="stack",
            showlegend=True,
            xaxis=date_axis(table) | {"anchor": "y2"},
            yaxis=charts.from_zero("Moths per night", highest) | {"domain": [0.27, 1]},
            yaxis2={
                "domain": [0, 0.17],
                "title": "Nights",
                "nticks": 2,
                "rangemode": "tozero",
                "tickformat": ",d",
            },
        )
        shown = table.assign(taxon=selection.taxon).rename(
            columns={state: f"{state}_nights" for state in STATES}
        )
        charts.show("abundance", figure, shown if apart else shown.drop(columns="station"))


def tally(nights: pd.DataFrame, step: str, apart: bool) -> pd.DataFrame:
    """One row per period and method, and per station if `apart`. Periods without any night have no row."""
    rows = pd.DataFrame(
        {
            "station": nights["station"] if apart else ALL_STATIONS,
            "method": nights["method"],
            "period": nights["night"].dt.to_period(step),
            # A night on which no reviewer gave the name adds nothing to the lower bound, but is in it.
            **{
                rate: nights["count"].fillna(0).where(nights["state"] == state)
                for state, rate in RATES.items()
            },
            **{state: nights["state"] == state for state in STATES},
        }
    )
    sums = dict.fromkeys(RATES.values(), "mean") | dict.fromkeys(STATES, "sum")
    table = rows.groupby(["station", "method", "period"]).agg(sums).reset_index()
    table[RATES["unnameable"]] = table[RATES["unnameable"]].replace(0, np.nan)
    period = table.pop("period").dt
    table.insert(2, "from", period.start_time)
    table.insert(3, "to", period.end_time.dt.normalize())
    return table


def date_axis(periods: pd.DataFrame) -> dict[str, object]:
    first, last = periods["from"].min(), periods["to"].max()
    margin = max((last - first) * 0.02, pd.Timedelta(hours=18))
    few_days = {"dtick": 86_400_000, "tickformat": "%-d %b<br>%Y"} if (last - first).days < 6 else {}
    return {"type": "date", "range": [first - margin, last + margin], "showgrid": False, **few_days}


def step_for(nights: pd.Series, most_points: int = MOST_POINTS) -> str:
    days = pd.Series(nights.unique())
    return next((step for step in STEPS if days.dt.to_period(step).nunique() <= most_points), "Y")


def _count_traces(table: pd.DataFrame, selection: Selection, step: str) -> Iterator[charts.Trace]:
    usable = table.dropna(subset=list(RATES.values()), how="all")
    both_methods = usable["method"].nunique() > 1
    for number, ((station, method), rows) in enumerate(usable.groupby(["station", "method"])):
        colour, symbol = (options[number % len(options)] for options in (palette.SERIES, palette.SYMBOLS))
        name = " · ".join(filter(None, (station, METHODS[method] if both_methods or not station else "")))
        series = selection.but(stations=(station,) if station else selection.stations, method=method)
        shared = {"type": "scatter", "name": charts.text(name), "legendgroup": f"series-{number}"}
        size = 9 if len(usable) < 40 else 5
        for turn, (state, own) in enumerate(_marked(rows)):
            if state == "complete":
                yield shared | _line(own, step) | {"line": {"color": colour, "width": 1.5}}
                marker = {"color": colour, "symbol": symbol, "size": size}
            else:
                outline = {"color": colour, "width": 1.5}
                marker = {"color": "#fff", "symbol": HOLLOW_MARKS[state], "size": 10, "line": outline}
            yield shared | _points(own, series, name, state) | {"marker": marker, "showlegend": not turn}


def _marked(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The rows that get a mark for each state of night. Partial ones stand in only for complete ones."""
    for state, rate in RATES.items():
        own = rows[rows[rate].notna() & ((rows["complete"] == 0) | (state != "partial"))]
        if len(own):
            yield state, own


def _line(rows: pd.DataFrame, step: str) -> charts.Trace:
    """It breaks wherever a period is missing."""
    breaks = np.flatnonzero(np.diff(rows["from"].dt.to_period(step).astype("int64")) > 1) + 1
    x = np.insert(np.array(middles(rows), object), breaks, np.array(None))
    y = np.insert(rows["moths_per_night"].to_numpy(), breaks, np.nan)
    return {"x": x, "y": y, "mode": "lines", "hoverinfo": "skip", "showlegend": False}


def _points(rows: pd.DataFrame, series: Selection, name: str, state: str) -> charts.Trace:
    periods, value, kind = _periods(rows), RATES[state], STATES[state].lower()
    bound = "At least " if state == "unnameable" else ""
    amounts = [
        f"{bound}{wording.counted(moths, 'moth')} on a {kind} night"
        if nights == 1
        else f"{bound}{wording.number(moths)} a night over {nights:,} {kind} nights"
        for moths, nights in zip(rows[value], rows[state], strict=True)
    ]
    return {
        "mode": "markers",
        "x": middles(rows),
        "y": rows[value].tolist(),
        "customdata": [_link(series, *period) for period in periods],
        **charts.hovers([wording.span(*period) for period in periods], [name] * len(rows), amounts),
    }


def _effort_traces(table: pd.DataFrame, selection: Selection) -> Iterator[charts.Trace]:
    effort = table.groupby(["from", "to"])[list(STATES)].sum().reset_index()
    for state, label in STATES.items():
        if (rows := effort[effort[state] > 0]).empty:
            continue
        periods, colour = _periods(rows), palette.STATES[state]
        amounts = [f"{label}: {wording.counted(nights, 'station night')}" for nights in rows[state]]
        yield {
            "type": "bar",
            "name": label,
            "yaxis": "y2",
            "x": middles(rows),
            "y": rows[state].tolist(),
            "width": [0.8 * 86_400_000 * ((end - start).days + 1) for start, end in periods],
            # The outline keeps a single night visible on an axis of years.
            "marker": {"color": colour, "line": {"color": colour, "width": 3 if len(effort) < 40 else 0.6}},
            "customdata": [_link(selection, *period) for period in periods],
            **charts.hovers([wording.span(*period) for period in periods], amounts),
        }


def _link(selection: Selection, start: date, end: date) -> str:
    if start == end and len(selection.stations) == 1:
        return selection.night_link(selection.stations[0], start)
    return selection.but(
        start=max(start, selection.start or start), end=min(end, selection.end or end)
    ).link()


def _periods(rows: pd.DataFrame) -> list[tuple[date, date]]:
    return list(zip(rows["from"].dt.date, rows["to"].dt.date, strict=True))


def middles(rows: pd.DataFrame) -> list[str]:
    return (rows["from"] + (rows["to"] - rows["from"]) / 2).dt.strftime("%Y-%m-%d %H:%M").tolist()
