"""Numbers, dates and names as people read them."""

from datetime import date

import pandas as pd

from mothwatch.pipeline.vision.taxonomy import UNNAMED, Taxon

MISSING = "–"
KINDS = {"moth": "Moth", "other_insect": "Other insect", "fixture": "Fixture"}


def day(night: date) -> str:
    return f"{night.day} {night:%b %Y}"


def span(start: date, end: date) -> str:
    return day(start) if start == end else f"{day(start)} to {day(end)}"


def counted(amount: float, noun: str) -> str:
    return f"{amount:,.0f} {noun}{'' if amount == 1 or noun == 'species' else 's'}"


def number(value: float | None) -> str:
    """A small value keeps two digits, so that it never reads as a zero."""
    if value is None or pd.isna(value):
        return MISSING
    if value >= 100 or value == int(value):
        return f"{value:,.0f}"
    return f"{value:.1f}" if value >= 1 else f"{value:.2g}"


def share(part: float, whole: float) -> str:
    if not whole:
        return MISSING
    if 0 < part < whole and not 0.005 < part / whole < 0.995:
        return "<1%" if part < whole / 2 else ">99%"
    return f"{part / whole:.0%}"


def change(yearly_factor: float) -> str:
    return MISSING if pd.isna(yearly_factor) else f"{yearly_factor - 1:+,.1%}".replace("-", "\N{MINUS SIGN}")


def duration(hours: float | None) -> str:
    if hours is None or pd.isna(hours):
        return MISSING
    if hours >= 1:
        return f"{number(round(hours, 1))} h"
    return f"{hours * 60:.0f} min" if hours * 60 >= 2 else f"{hours * 3600:.0f} s"


def plain_name(taxon: Taxon) -> str:
    """For menus and titles, which have no italics."""
    if taxon.name == UNNAMED:
        return "All moths"
    aside = taxon.english_name or (taxon.rank if taxon.rank in ("genus", "family") else None)
    return f"{taxon.name} ({aside})" if aside else taxon.name


def is_italic(taxon: Taxon) -> bool:
    """Families are upright by convention. An imported name that matched nothing may not be Latin at all."""
    return taxon.rank == "genus" or (taxon.rank in ("species", "complex") and taxon.genus is not None)


def problem_title(finding: str) -> str:
    return finding.replace("_", " ").capitalize()
