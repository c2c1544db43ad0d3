"""What all pages share: who gets in, the menu, and what to say when there is nothing."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import streamlit as st

from mothwatch.dashboard import markup, palette
from mothwatch.dashboard.filters import UnknownFilter
from mothwatch.dashboard.results import Results, current_results
from mothwatch.dashboard.screens import (
    groups,
    health,
    identify,
    moths,
    night,
    overview,
    review,
    species,
    station,
    teach,
    trends,
)
from mothwatch.dashboard.viewers import Viewer, current_viewer
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.home import Home, open_home


@dataclass(frozen=True)
class Screen:
    title: str
    draw: Callable[[Home, Viewer], None]
    for_reviewers: bool = False
    under: str | None = None
    """The page that stands for it in the menu, if it is not there itself."""


def _charts(draw: Callable[[Results], None], home: Home, viewer: Viewer) -> None:
    results = current_results(home, public=not viewer.reviewer)
    observed = draw is species.draw and len(results.observations)
    if results.counts.stations.empty and not observed:
        markup.show("welcome", home=None if results.public else home.path, logo=LOGO)
    else:
        draw(results)


def _reviewing(draw: Callable[[Home, str], None], home: Home, viewer: Viewer) -> None:
    if viewer.reviewer:
        draw(home, viewer.reviewer)
    else:
        markup.note("This page is for reviewers. What you see of this dashboard is read-only.", "empty")


def _sign_in(home: Home, viewer: Viewer) -> None:
    if viewer.may_sign_in:
        st.login()
    else:
        st.switch_page(_pages()[0])


SIGN_IN = "sign-in"
SCREENS = {
    "": Screen("Overview", partial(_charts, overview.draw)),
    "trends": Screen("Trends", partial(_charts, trends.draw)),
    "species": Screen("Species", partial(_charts, species.draw)),
    "station": Screen("Station", partial(_charts, station.draw)),
    "night": Screen("Night", partial(_charts, night.draw)),
    "moths": Screen("Moths", partial(_charts, moths.draw)),
    "health": Screen("Health", partial(_charts, health.draw)),
    "review": Screen("Review", partial(_reviewing, review.draw), for_reviewers=True),
    "groups": Screen("Look-alike groups", partial(_reviewing, groups.draw), under="review"),
    "teach": Screen("Teach", partial(_reviewing, teach.draw), for_reviewers=True),
    "identify": Screen("Identify", identify.draw),
    SIGN_IN: Screen("Sign in", _sign_in, under=SIGN_IN),
}
LOGO = markup.data_url((markup.ASSETS / "moth.svg").read_bytes(), "svg+xml")
COLOURS = "".join(
    f"--{name.lower()}: {value};"
    for name, value in vars(palette).items()
    if name.isupper() and isinstance(value, str)
)
SHEETS = "".join((markup.ASSETS / name).read_text("utf-8") for name in ("style.css", "review.css"))
STYLE = f"<style>:root {{{COLOURS}}}{SHEETS}</style>"
SCRIPT = f"<script>{(markup.ASSETS / 'links.js').read_text('utf-8')}</script>"


def draw_page() -> None:
    st.set_page_config(page_icon=LOGO, layout="wide")
    st.navigation(_pages(), position="hidden").run()


def _pages() -> list[st.Page]:
    return [
        st.Page(partial(_draw, path), title=screen.title, url_path=path or "overview", default=not path)
        for path, screen in SCREENS.items()
    ]


def _draw(path: str) -> None:
    screen = SCREENS[path]
    st.set_page_config(page_title=f"{screen.title} · Mothwatch")
    st.html(STYLE)
    st.html(SCRIPT, unsafe_allow_javascript=True)
    viewer = Viewer(None, may_look=False)
    try:
        viewer, home = current_viewer(), open_home()
        menu = {
            other: one.title
            for other, one in SCREENS.items()
            if viewer.may_look and not one.under and (viewer.reviewer or not one.for_reviewers)
        }
        simulated = viewer.may_look and home.simulated
        markup.show(
            "menu", menu=menu, current=screen.under or path, logo=LOGO, simulated=simulated, viewer=viewer
        )
        if viewer.may_look or path == SIGN_IN:
            screen.draw(home, viewer)
        else:
            markup.show("gate", viewer=viewer, logo=LOGO)
    except UnknownFilter as error:
        markup.note(f"{error} " + markup.anchor("Clear the filters", f"/{path}"), "empty")
    except (MothwatchError, OSError) as error:
        if not viewer.reviewer:
            logging.getLogger(__name__).error("%s", error)
        # The cause names files and buckets, which are none of a stranger's business.
        cause = error if viewer.reviewer else "the server’s log has the cause"
        markup.note(markup.message(f"This page cannot be shown: {cause}"), "notice")
    markup.show(
        "footer", page=path, query=[(name, st.query_params.get_all(name)) for name in st.query_params]
    )
