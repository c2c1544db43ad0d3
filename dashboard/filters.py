"""Widgets whose values live in the page's URL, so that a view can be bookmarked and sent."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date
from typing import Any

import streamlit as st

from mothwatch.dashboard.selection import Selection
from mothwatch.dashboard.wording import plain_name
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.taxonomy import UNNAMED, Taxon
from mothwatch.storage.browse_counts import CAMERA, MANUAL, Counts

METHODS = {CAMERA: "Cameras", MANUAL: "Manual traps"}
EARLIEST, LATEST = date(1700, 1, 1), date(2200, 1, 1)


class UnknownFilter(MothwatchError):
    """The URL asks for what is not there. Showing something else would pass for an answer."""


def bar(name: str = "page") -> Any:
    return st.container(horizontal=True, vertical_alignment="bottom", key=f"filters-{name}")


def asked(name: str, known: Collection[str]) -> list[str]:
    values = list(dict.fromkeys(filter(None, st.query_params.get_all(name))))
    if unknown := [value for value in values if value not in known]:
        raise UnknownFilter(f"These results have no {name} “{unknown[0]}”.")
    return values


def asked_one(name: str, known: Collection[str]) -> str | None:
    return next(iter(asked(name, known)), None)


def asked_date(name: str) -> date | None:
    if not (text := st.query_params.get(name)):
        return None
    try:
        if EARLIEST <= (day := date.fromisoformat(text)) <= LATEST:
            return day
    except ValueError:
        pass
    raise UnknownFilter(f"“{text}” is not a date like 2025-06-30.")


def asked_number(name: str, highest: int, default: int = 1) -> int:
    text = st.query_params.get(name, "")
    return max(1, min(int(text[:9]), highest)) if text.isdecimal() else default


def in_url(name: str, value: object, clears: Sequence[str] = ()) -> dict[str, Any]:
    """Arguments that make a widget show `value` and write its changes to the URL.

    Streamlit's own binding would put labels there in place of values, and drop unknown ones in silence.
    """
    key = f"filter-{name}"
    st.session_state[key] = value

    def store() -> None:
        dropped = {name, "page", *clears}
        kept = {other: st.query_params.get_all(other) for other in st.query_params if other not in dropped}
        new = st.session_state[key]
        st.query_params.from_dict(kept if new in (None, "", []) else kept | {name: new})

    return {"key": key, "on_change": store}


def one_of(
    label: str, name: str, options: Mapping[str, str], default: str | None = None, clears: Sequence[str] = ()
) -> Any:
    """`options` maps the values to their labels. Without a default, the choice may be empty."""
    value = asked_one(name, options) or default
    labels: Callable[[str], str] = options.__getitem__
    index = None if default is None else 0
    st.selectbox(label, options, index, labels, placeholder="All", **in_url(name, value, clears))
    return value


def stations(
    known: Collection[str], label: str = "Stations", name: str = "station", empty: str = "All"
) -> tuple[str, ...]:
    chosen = asked(name, known)
    st.multiselect(label, list(known), placeholder=empty, **in_url(name, chosen))
    return tuple(chosen)


def taxon(taxa: Mapping[str, Taxon]) -> str:
    names = sorted(taxa, key=lambda name: (name != UNNAMED, name.casefold()))
    return one_of("Taxon", "taxon", {name: plain_name(taxa[name]) for name in names}, UNNAMED, ("exact",))


def day(label: str, name: str, default: date | None = None) -> date | None:
    value = asked_date(name) or default
    st.date_input(label, None, EARLIEST, LATEST, format="YYYY-MM-DD", **in_url(name, value))
    return value


def period() -> tuple[date | None, date | None]:
    with st.container(horizontal=True, wrap=False, key="period"):
        return day("From", "from"), day("To", "to")


def selection(counts: Counts) -> Selection:
    with bar():
        chosen = taxon(counts.taxa), stations(counts.stations.index)
        both = counts.nights["method"].nunique() > 1
        method = one_of("Counted by", "method", METHODS) if both else asked_one("method", METHODS)
        return Selection(*chosen, *period(), method)
