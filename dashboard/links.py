"""Addresses of the dashboard's pages."""

from datetime import datetime
from urllib.parse import urlencode

import streamlit as st


def link(page: str, /, **parameters: object) -> str:
    """A parameter that is None or empty is left out, and a sequence is repeated."""
    given = {
        name: value.date() if isinstance(value, datetime) else value
        for name, value in parameters.items()
        if value is not None
    }
    query = urlencode(given, doseq=True)
    return f"/{page}?{query}" if query else f"/{page}"


def link_here(**changes: object) -> str:
    """This page with some of its parameters changed."""
    current = {name: st.query_params.get_all(name) for name in st.query_params}
    return "?" + link("", **(current | changes)).partition("?")[2]
