"""The pages' building blocks. Users' text reaches a page only through these, which escape it.

Streamlit's own labels, captions and alerts read Markdown, so they are given fixed text alone.
"""

import base64
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import streamlit as st
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from mothwatch.dashboard import filters, wording
from mothwatch.dashboard.links import link_here
from mothwatch.pipeline.vision.taxonomy import UNNAMED, Taxon
from mothwatch.storage.exports.delimited import as_csv
from mothwatch.storage.home import open_home

ASSETS = Path(__file__).parent / "assets"
Row = Any
"""A table’s row, indexed by column name."""
_templates = Environment(
    loader=FileSystemLoader(ASSETS),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Tile:
    label: str
    value: object
    note: object = ""
    link: str | None = None


@dataclass(frozen=True)
class Column:
    title: object
    style: Literal["", "name", "number", "wide", "number wide"] = ""
    """A `wide` column is left out on a phone."""


def render(template: str, **values: object) -> Markup:
    return Markup(_templates.get_template(f"{template}.html").render(values))


def show(template: str, **values: object) -> None:
    st.html(str(render(template, **values)))


def data_url(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def anchor(text: object, address: str | None, stay: bool = False) -> Markup:
    """`stay` keeps the page scrolled where it is."""
    if address is None:
        return Markup.escape(text)
    return Markup('<a href="{}"{}>{}</a>').format(address, Markup(" data-stay") * stay, text)


def taxon_name(taxon: Taxon, remainder: bool = False) -> Markup:
    """A `remainder` stands for the moths that have this name and no finer one."""
    if taxon.name == UNNAMED:
        name, aside = ("Unnamed moths" if remainder else "All moths"), UNNAMED
    elif taxon.rank in ("genus", "family"):
        name, aside = taxon.name, f"{taxon.rank} only" if remainder else taxon.rank
    else:
        name, aside = taxon.name, taxon.english_name or ""
    pattern = "<i>{}</i>" if wording.is_italic(taxon) else "<span>{}</span>"
    return Markup(f'<span class="taxon">{pattern} <span class="aside">{{}}</span></span>').format(name, aside)


def badge(state: str, text: str | None = None) -> Markup:
    return Markup('<span class="badge {}">{}</span>').format(state.replace(" ", "-"), text or state)


def meter(share: float) -> Markup:
    return Markup('<span class="meter wide"><span style="width: {:.0%}"></span></span>').format(share)


def heading(title: object, subtitle: object = "", tab: str | None = None) -> None:
    if tab:
        st.set_page_config(page_title=f"{tab} · Mothwatch")
    show("heading", title=title, subtitle=subtitle)


def tiles(*shown: Tile) -> None:
    show("tiles", tiles=shown)


def note(text: object, style: Literal["plain", "notice", "done", "working", "empty"] = "plain") -> None:
    st.html(str(Markup('<div class="note {}">{}</div>').format(style, text)))


def joined(separator: str, parts: Iterable[object]) -> Markup:
    return Markup.escape(separator).join(map(Markup.escape, parts))


def code(command: str) -> Markup:
    return Markup("<code>{}</code>").format(command)


def message(text: str) -> Markup:
    """One of Mothwatch's own messages, which put commands and settings in backticks."""
    return joined("", (code(part) if inside % 2 else part for inside, part in enumerate(text.split("`"))))


@contextmanager
def card(name: str, title: object, subtitle: object = "") -> Iterator[None]:
    with st.container(key=f"card-{name}", height="stretch"):
        show("card", title=title, subtitle=subtitle)
        yield


def side_by_side(*cards: Callable[[], None] | None) -> None:
    """None stands for a card that could never hold anything here, and the others take its room."""
    shown = [draw for draw in cards if draw]
    for column, draw in zip(st.columns(len(shown)), shown, strict=True):
        with column:
            draw()


def table(columns: Sequence[Column], rows: Iterable[Sequence[object]], scrolls: bool = False) -> None:
    show("table", columns=columns, rows=rows, scrolls=scrolls)


def paged(rows: pd.DataFrame, size: int) -> tuple[pd.DataFrame, Markup]:
    """The page of `rows` that the URL asks for, and links to its neighbours."""
    pages = max(1, -(-len(rows) // size))
    page = filters.asked_number("page", pages)
    if pages == 1:
        return rows, Markup()
    first, last = (page - 1) * size, min(page * size, len(rows))
    earlier = anchor("← Previous", link_here(page=page - 1) if page > 1 else None, stay=True)
    later = anchor("Next →", link_here(page=page + 1) if page < pages else None, stay=True)
    pager = Markup('<span class="pager"><span>{}</span><span>{:,}–{:,} of {:,}</span><span>{}</span></span>')
    return rows.iloc[first:last], pager.format(earlier, first + 1, last, len(rows), later)


def records(rows: pd.DataFrame) -> list[Row]:
    return rows.to_dict("records")


def download(name: str, rows: pd.DataFrame, label: str = "Download CSV") -> None:
    """The file is made only when it is asked for."""

    def as_file() -> bytes:
        days = {
            column: rows[column].astype("datetime64[s]").astype("date32[pyarrow]")
            for column in ("night", "from", "to")
            if column in rows
        }
        marks = {"simulated": True} if open_home().simulated else {}
        return as_csv(rows.assign(**days, **marks))

    st.download_button(
        label,
        as_file,
        f"mothwatch-{name}.csv",
        "text/csv",
        f"download-{name}",
        on_click="ignore",
        type="tertiary",
    )


def chips(choices: Iterable[Markup]) -> None:
    st.html(
        str(
            Markup('<div class="chips">{}</div>').format(
                Markup().join(Markup("<span>{}</span>").format(one) for one in choices)
            )
        )
    )


def steps(nights: Collection[date], current: date, address: Callable[[date], str]) -> None:
    """Links to the nearest of `nights` on either side."""
    earlier = max((night for night in nights if night < current), default=None)
    later = min((night for night in nights if night > current), default=None)
    links = (
        anchor("← Earlier", address(earlier) if earlier else None),
        anchor("Later →", address(later) if later else None),
    )
    st.html(str(Markup('<div class="steps"><span>{}</span><span>{}</span></div>').format(*links)))
