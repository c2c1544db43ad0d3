"""The page of a training's curves."""

from collections.abc import Mapping
from html import escape

import numpy as np
import plotly.graph_objects as go

from mothwatch.pipeline.training.journal import Curve
from mothwatch.storage.report_pages import BLUE, ORANGE, chart, chart_script, page

MOST_POINTS = 200


def curves_page(model_name: str, curves: Mapping[str, Curve]) -> str:
    sections = [f"<h2>{escape(stage)}</h2>{chart(_figure(curve), 360)}" for stage, curve in curves.items()]
    return page(f"Training of {model_name}", [chart_script(), *sections])


def _figure(curve: Curve) -> go.Figure:
    spans = np.array_split(curve.losses, min(MOST_POINTS, len(curve.losses)))
    ends, losses = np.cumsum([len(span) for span in spans]), [span.mean() for span in spans]
    figure = go.Figure(
        go.Scatter(x=ends.tolist(), y=losses, name="Training loss", marker_color=BLUE),
        {"xaxis_title": "Step", "yaxis": {"title": "Loss", "rangemode": "tozero"}},
    )
    if curve.held_out_top1:
        steps, shares = zip(*curve.held_out_top1.items(), strict=True)
        figure.add_scatter(
            x=steps, y=shares, name="Top-1 on held-out photos", marker_color=ORANGE, yaxis="y2"
        )
        top1 = {"title": "Top-1", "overlaying": "y", "side": "right", "range": (0, 1.03), "tickformat": ".0%"}
        figure.update_layout(yaxis2=top1 | {"dtick": 0.2}, legend={"orientation": "h", "y": 1.12})
    return figure
