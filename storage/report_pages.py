"""Reports as single HTML files that need no network."""

from collections.abc import Sequence
from html import escape

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse } th { text-align: left }
td, th { padding: .2rem 1.5rem .2rem 0; border-bottom: 1px solid #ddd }
"""
BLUE, ORANGE = "#0072b2", "#d55e00"


def page(title: str, body: Sequence[str]) -> str:
    """`title` is text and `body` is HTML."""
    title = escape(title)
    head = f'<!doctype html><meta charset="utf-8"><title>{title}</title><style>{STYLE}</style>'
    return "\n".join([head, f"<h1>{title}</h1>", *body])


def chart_script() -> str:
    return f"<script>{get_plotlyjs()}</script>"


def chart(figure: go.Figure, height: int) -> str:
    figure.update_layout(template="simple_white", height=height, margin={"t": 20})
    return figure.to_html(full_html=False, include_plotlyjs=False, config={"displaylogo": False})
