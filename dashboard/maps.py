"""Stations on a map that needs no network: Natural Earth's public-domain land ships in the package."""

import json
import math
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mothwatch.dashboard import charts, markup, palette, wording

SMALLEST_SPAN = 0.02
"""Degrees, so that a single station still has surroundings."""
COAST_FROM_SPAN = 0.5
"""On a closer view the coastline is too coarse, and would put stations in the sea."""
MOST_COAST_POINTS = 6000
MOST_LABELS = 12
AXES = ["latitude", "longitude"]
SEA, LAND = "#e8f1f7", "#f7f5f0"


def station_map(table: pd.DataFrame, addresses: Sequence[str], observations: pd.DataFrame) -> None:
    """For rows of `by_station` with their place and `named_by_reviewers_alone`, and placed observations."""
    placed = table.assign(address=addresses).dropna(subset=AXES)
    points = pd.concat([placed[AXES], observations[AXES]]).astype(float).drop_duplicates()
    stretch = 1 / max(math.cos(math.radians(points["latitude"].mean())), 0.1)
    width, height = np.ptp(points["longitude"]) / stretch, np.ptp(points["latitude"])
    span = max(width, height, SMALLEST_SPAN if len(points) > 1 else 6)
    middle = np.array([points[axis].agg(["min", "max"]).mean() for axis in ("longitude", "latitude")])
    reach = np.array([(0.6 * width + 0.15 * span) * stretch, 0.6 * height + 0.15 * span])
    rate = placed["per_night"]
    reviewed = (placed["named_by_reviewers_alone"] > 0) & ~(rate > 0)
    groups = (
        (
            "Recorded; area is moths per night",
            rate > 0,
            {"color": palette.BLUE, "opacity": 0.75, "line": {"color": "#fff", "width": 1}},
        ),
        ("Recorded by reviewers alone", reviewed, {"color": palette.BLUE, "symbol": "square", "size": 10}),
        ("Not recorded", (rate == 0) & ~reviewed, {"color": palette.INK, "symbol": "circle-open", "size": 8}),
        ("No count", rate.isna() & ~reviewed, {"color": palette.RED, "symbol": "x", "size": 7}),
    )
    coast = span >= COAST_FROM_SPAN
    traces = [_land(middle, 2.5 * span * np.array([stretch, 1]))] if coast else []
    largest = 30 if len(placed) <= MOST_LABELS else 18
    for name, chosen, marker in groups:
        if len(rows := placed[chosen]):
            traces.append(
                {
                    "name": name,
                    "x": rows["longitude"].tolist(),
                    "y": rows["latitude"].tolist(),
                    "mode": "markers+text" if len(placed) <= MOST_LABELS else "markers",
                    "text": [charts.text(station) for station in rows["station"]],
                    "textposition": "top center",
                    "marker": {
                        "size": np.maximum(largest * np.sqrt(rows["per_night"] / rate.max()), 5).tolist()
                    }
                    | marker,
                    "customdata": rows["address"].tolist(),
                    **station_hovers(rows),
                }
            )
    traces += _observed(observations)
    degrees = {"ticksuffix": "°", "gridcolor": "rgba(0, 0, 0, 0.06)", "nticks": 6}
    (west, south), (east, north) = middle - reach, middle + reach
    figure = charts.figure(
        traces,
        height=340,
        showlegend=True,
        plot_bgcolor=SEA if coast else LAND,
        xaxis=degrees | {"range": [west, east]},
        yaxis=degrees | {"range": [south, north], "scaleanchor": "x", "scaleratio": stretch},
    )
    charts.show("map", figure, table)
    if len(observations):
        markup.download("observations", observations, "Download the observations")


def _observed(observations: pd.DataFrame) -> list[charts.Trace]:
    kinds = {True: ("Observation, reviewed", "diamond"), False: ("Observation, not reviewed", "diamond-open")}
    return [
        {
            "name": kinds[reviewed][0],
            "x": rows["longitude"].tolist(),
            "y": rows["latitude"].tolist(),
            "mode": "markers",
            "marker": {
                "color": palette.GREEN,
                "symbol": kinds[reviewed][1],
                "size": 11,
                "line_width": 1.5 * (not reviewed),
            },
            **charts.hovers(
                rows["taxon"].tolist(), [f"Photographed on {wording.day(day)}" for day in rows["day"]]
            ),
        }
        for reviewed, rows in observations.groupby("reviewed")
    ]


def station_hovers(rows: pd.DataFrame) -> charts.Trace:
    amounts = [
        f"{wording.number(row['per_night'])} a night over {wording.counted(row['nights'], 'complete night')}"
        if row["nights"]
        else "No complete night that could give this name"
        for row in markup.records(rows)
    ]
    reviewed = [
        f"{wording.counted(moths, 'moth')} named by reviewers alone" if moths else ""
        for moths in rows["named_by_reviewers_alone"]
    ]
    return charts.hovers(rows["station"].tolist(), amounts, reviewed)


def _land(middle: NDArray, reach: NDArray) -> charts.Trace:
    low, high = middle - reach, middle + reach
    rings = []
    for ring in _coasts():
        if (ring.min(axis=0) < high).all() and (ring.max(axis=0) > low).all():
            # Points out of sight are pressed onto the view's edge, where only the corners are needed.
            pressed = ring.clip(low, high)
            on_edge = pressed != ring
            along = (on_edge & np.roll(on_edge, 1, axis=0) & np.roll(on_edge, -1, axis=0)).any(axis=1)
            corner = on_edge.all(axis=1) & (pressed != np.roll(pressed, 1, axis=0)).any(axis=1)
            rings.append(pressed[~along | corner])
    every = sum(map(len, rings)) // MOST_COAST_POINTS + 1
    kept = [
        ring[(np.arange(len(ring)) % every == 0) | ((ring == low) | (ring == high)).any(axis=1)]
        for ring in rings
    ]
    points = np.concatenate(
        [np.empty((0, 2)), *([*ring, ring[0], (np.nan, np.nan)] for ring in kept if len(ring) > 2)]
    )
    return {
        "x": points[:, 0],
        "y": points[:, 1],
        "mode": "lines",
        "fill": "toself",
        "fillcolor": LAND,
        "line": {"color": palette.FAINT, "width": 0.7},
        "hoverinfo": "skip",
        "showlegend": False,
    }


@cache
def _coasts() -> list[NDArray]:
    """The file holds each coast as steps of a hundredth of a degree, east and north in turn."""
    rings = json.loads((markup.ASSETS / "land.json").read_bytes())["rings"]
    return [np.reshape(ring, (-1, 2)).cumsum(axis=0) / 100 for ring in rings]
