"""Trends as people read them: classes, sparklines, indices and the indicator."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from mothwatch.dashboard import charts, markup, palette, wording
from mothwatch.storage.trends import StoredTrends

MOST_TICKS = 7


def stale_notice(trends: StoredTrends) -> None:
    if trends.stale:
        state = "have not been fitted yet" if trends.table.empty else "do not include the latest counts"
        markup.note(
            f"The trends {state}. " + markup.code("mothwatch trends") + " brings them up to date.", "notice"
        )


def why_none(trends: StoredTrends, reason: str = "too few seasons to say") -> str:
    """Before the first fit, a lack of results says nothing about the counts."""
    return "Not fitted yet." if trends.stale and trends.table.empty else reason


def class_badge(row: markup.Row) -> Markup:
    if pd.isna(row["class"]):
        return Markup('<span class="detail">too few seasons</span>')
    return markup.badge(row["class"]) + Markup(' <span class="detail">provisional</span>') * bool(
        row["provisional"]
    )


def interval(row: markup.Row) -> str:
    return "" if pd.isna(row["low"]) else f"{wording.change(row['low'])} to {wording.change(row['high'])}"


def change_cell(row: markup.Row) -> Markup:
    return Markup('<b>{}</b><br><span class="detail">{}</span>').format(
        wording.change(row["yearly_factor"]), interval(row)
    )


def sparklines(trends: StoredTrends, taxa: Sequence[str]) -> dict[str, Markup]:
    """Each taxon's indices from zero up, on seasons that all the lines share."""
    indices = trends.indices[trends.indices["in_trend"]]
    first, last = indices["season"].min(), indices["season"].max()
    lines = dict.fromkeys(taxa, Markup())
    for taxon, rows in indices[indices["taxon"].isin(taxa)].groupby("taxon"):
        seasons, index = rows["season"].to_numpy(), rows["index"].to_numpy()
        if len(seasons) < 2:
            continue
        xs, ys = 3 + 104 * (seasons - first) / (last - first), 23 - 20 * index / index.max()
        joined = np.diff(seasons, prepend=0) == 1
        path = "".join(
            f"{'L' if on else 'M'}{x:.1f},{y:.1f}h0" for on, x, y in zip(joined, xs, ys, strict=True)
        )
        drawing = (
            '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 110 26" preserveAspectRatio="none">'
            f'<path d="{path}" fill="none" stroke="{palette.BLUE}" stroke-width="1.6" stroke-linecap="round" '
            'stroke-linejoin="round"/></svg>'
        )
        lines[str(taxon)] = Markup('<img class="sparkline" src="{}" alt="Index from {} to {}">').format(
            markup.data_url(drawing.encode(), "svg+xml"), seasons[0], seasons[-1]
        )
    return lines


def index_chart(indices: pd.DataFrame, addresses: Sequence[str]) -> None:
    labels = charts.hovers(
        indices["label"].tolist(),
        [_with_limits("Index", row["index"], row) for row in markup.records(indices)],
        [
            f"{wording.counted(row['moths'], 'moth')} on {wording.counted(row['nights'], 'night')}"
            for row in markup.records(indices)
        ],
        [f"{wording.share(min(share, 1), 1)} of the flight was sampled" for share in indices["share"]],
    )
    bars = {
        "array": (indices["high"] - indices["index"]).tolist(),
        "arrayminus": (indices["index"] - indices["low"]).tolist(),
    }
    fitted = indices.dropna(subset="fitted")
    traces = [
        {
            "x": fitted["season"].tolist(),
            "y": fitted["fitted"].tolist(),
            "mode": "lines",
            "name": "Trend",
            "hoverinfo": "skip",
            "line": {"color": palette.ORANGE, "width": 2.5},
        }
    ]
    traces.append(
        {
            "x": indices["season"].tolist(),
            "y": indices["index"].tolist(),
            "name": "Index with 95% interval",
            "mode": "markers",
            "marker": {"color": palette.BLUE, "size": 8},
            "error_y": bars | {"color": palette.BLUE, "thickness": 1.2, "width": 0},
            "customdata": list(addresses),
            **labels,
        }
    )
    # One vague season must not flatten all the others.
    top = min(indices["high"].max(), 2.5 * indices["index"].max())
    axis = _season_axis(indices["season"], indices["label"])
    figure = charts.figure(
        traces, xaxis=axis, yaxis=charts.from_zero("Index", top), showlegend=True, **_breaks(indices)
    )
    charts.show("index", figure, indices)


def indicator_chart(indicator: pd.DataFrame, addresses: Sequence[str]) -> None:
    figure = charts.figure(
        list(_indicator_traces(indicator.assign(address=addresses))),
        showlegend=False,
        xaxis=_season_axis(indicator["season"], indicator["season"].astype(str)),
        yaxis=charts.from_zero("Indicator", min(indicator["high"].max(), 2.5 * indicator["indicator"].max())),
        **_breaks(indicator),
    )
    figure.add_shape(
        type="line",
        xref="paper",
        x0=0,
        x1=1,
        y0=100,
        y1=100,
        line={"color": palette.MUTED, "width": 1, "dash": "dot"},
    )
    charts.show("indicator", figure, indicator)


def _indicator_traces(indicator: pd.DataFrame) -> Iterator[charts.Trace]:
    for _, rows in indicator.groupby("stretch"):
        seasons = rows["season"].tolist()
        yield {
            "x": seasons + seasons[::-1],
            "y": rows["high"].tolist() + rows["low"].tolist()[::-1],
            "mode": "none",
            "fill": "toself",
            "fillcolor": palette.BAND,
            "hoverinfo": "skip",
        }
        yield {
            "x": seasons,
            "y": rows["indicator"].tolist(),
            "mode": "lines+markers",
            "line": {"color": palette.BLUE, "width": 2.5},
            "customdata": rows["address"].tolist(),
            **charts.hovers(
                seasons,
                [_with_limits("Indicator", row["indicator"], row) for row in markup.records(rows)],
                [wording.counted(taxa, "species") for taxa in rows["taxa"]],
            ),
        }


def _with_limits(name: str, value: float, row: markup.Row) -> str:
    return f"{name} {wording.number(value)} ({wording.number(row['low'])} to {wording.number(row['high'])})"


def _season_axis(seasons: pd.Series, labels: pd.Series) -> dict[str, Any]:
    every = -(-(seasons.max() - seasons.min() + 1) // MOST_TICKS)
    ticks = (seasons % every == 0) | (len(seasons) <= 2)
    return {
        "tickvals": seasons[ticks].tolist(),
        "ticktext": labels[ticks].tolist(),
        "showgrid": False,
        "range": [seasons.min() - 0.5, seasons.max() + 0.5],
    }


def _breaks(rows: pd.DataFrame) -> dict[str, Any]:
    """A line before each stretch of seasons that cannot be compared with the earlier ones."""
    starts = rows.groupby("stretch")["season"].min().sort_values().iloc[1:] - 0.5
    line = {"color": palette.RED, "width": 1.5, "dash": "dash"}
    return {
        "shapes": [
            {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": line}
            for x in starts
        ],
        "annotations": [
            {
                "x": x,
                "y": 1,
                "yref": "paper",
                "text": "not comparable",
                "textangle": -90,
                "showarrow": False,
                "xanchor": "right",
            }
            for x in starts
        ],
    }
