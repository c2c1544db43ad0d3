"""What all charts share."""

import html
from collections.abc import Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from mothwatch.dashboard import markup, palette

Trace = dict[str, Any]
"""In Plotly's schema. A point's `customdata` is the address that a click on it opens."""

AXIS = {
    "gridcolor": "#efede7",
    "zeroline": False,
    "automargin": True,
    "fixedrange": True,
    "title_standoff": 8,
    "title_font_size": 13,
}
LAYOUT = {
    "template": "none",
    "font": {"family": '"Source Sans", sans-serif', "size": 13, "color": palette.MUTED},
    "paper_bgcolor": "#fff",
    "plot_bgcolor": "#fff",
    "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
    "legend": {
        "orientation": "h",
        "font_size": 12,
        "x": 0,
        "y": 1.01,
        "yanchor": "bottom",
        "traceorder": "normal",
    },
    "hoverlabel": {
        "bgcolor": "#fff",
        "bordercolor": palette.FAINT,
        "font_color": palette.INK,
        "align": "left",
    },
    "hovermode": "closest",
    "dragmode": False,
}


def text(words: object) -> str:
    """Plotly reads tags in all its labels, and placeholders in some."""
    return html.escape(str(words), quote=False).replace("%", "&#37;")


def hovers(*lines: Sequence[str]) -> Trace:
    """One label per point, from its lines. The first is bold."""
    labels = [
        "<br>".join([f"<b>{text(first)}</b>", *(text(line) for line in rest if line)])
        for first, *rest in zip(*lines, strict=True)
    ]
    return {"hovertext": labels, "hoverinfo": "text"}


def figure(traces: Sequence[Trace], height: int = 300, **layout: Any) -> go.Figure:
    axes = {name: AXIS | layout.pop(name, {}) for name in {"xaxis", "yaxis", *layout} if "axis" in name}
    return go.Figure(list(traces), LAYOUT | axes | layout | {"height": height})


def show(name: str, chart: go.Figure, rows: pd.DataFrame) -> None:
    """A chart, and under it the download of the numbers that it shows."""
    st.plotly_chart(chart, theme=None, key=f"chart-{name}", config={"displayModeBar": False})
    markup.download(name, rows)


def from_zero(title: str, highest: float, whole: bool = False) -> dict[str, Any]:
    """An axis with room for a dot at zero."""
    top = highest if highest > 0 else 1
    return {"title": title, "range": [-0.05 * top, 1.08 * top]} | ({"dtick": 1} if whole and top < 6 else {})
