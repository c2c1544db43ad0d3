"""What all pages share: the menu, the notice of simulated data, and what to say when there is nothing."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from mothwatch.dashboard import markup, palette
from mothwatch.dashboard.filters import UnknownFilter
from mothwatch.dashboard.results import Results, current_results
from mothwatch.dashboard.screens import health, moths, night, overview, species, station, trends
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.home import open_home

SCREENS: dict[str, tuple[str, Callable[[Results], None]]] = {
    "": ("Overview", overview.draw),
    "trends": ("Trends", trends.draw),
    "species": ("Species", species.draw),
    "station": ("Station", station.draw),
    "night": ("Night", night.draw),
    "moths": ("Moths", moths.draw),
    "health": ("Health", health.draw),
}
LOGO = markup.data_url((markup.ASSETS / "moth.svg").read_bytes(), "svg+xml")
COLOURS = "".join(
    f"--{name.lower()}: {value};"
    for name, value in vars(palette).items()
    if name.isupper() and isinstance(value, str)
)
STYLE = f"<style>:root {{{COLOURS}}}{(markup.ASSETS / 'style.css').read_text('utf-8')}</style>"
SCRIPT = f"<script>{(markup.ASSETS / 'links.js').read_text('utf-8')}</script>"


def draw_page() -> None:
    st.set_page_config(page_icon=LOGO, layout="wide")
    pages = [
        st.Page(partial(_draw, path), title=title, url_path=path or "overview", default=not path)
        for path, (title, _) in SCREENS.items()
    ]
    st.navigation(pages, position="hidden").run()


def _draw(path: str) -> None:
    title, draw = SCREENS[path]
    st.set_page_config(page_title=f"{title} · Mothwatch")
    st.html(STYLE)
    st.html(SCRIPT, unsafe_allow_javascript=True)
    menu = {other: name for other, (name, _) in SCREENS.items()}
    try:
        home = open_home()
        markup.show("menu", menu=menu, current=path, logo=LOGO, simulated=home.simulated)
        results = current_results(home)
        if results.counts.stations.empty:
            markup.show("welcome", home=home.path, logo=LOGO)
        else:
            draw(results)
    except UnknownFilter as error:
        markup.note(f"{error} " + markup.anchor("Clear the filters", f"/{path}"), "empty")
    except (MothwatchError, OSError) as error:
        markup.note(markup.message(f"The results cannot be read: {error}"), "notice")
    markup.show(
        "footer", page=path, query=[(name, st.query_params.get_all(name)) for name in st.query_params]
    )
