"""Which stations ran on which nights, and what went wrong."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby

import pandas as pd

from mothwatch.dashboard import filters, markup, wording
from mothwatch.dashboard.links import link, link_here
from mothwatch.dashboard.markup import Tile, anchor
from mothwatch.dashboard.problems import attention_table, findings_table
from mothwatch.dashboard.results import Results
from mothwatch.dashboard.selection import Selection
from mothwatch.storage.browse_counts import CAMERA

COLUMNS = 42
STATIONS_PER_PAGE = 100
LONGEST_PAUSE = 14
"""Days without any station's frames beyond which the calendar skips ahead."""


@dataclass(frozen=True)
class Cell:
    state: str
    title: str = ""
    link: str | None = None


def draw(results: Results) -> None:
    counts, health = results.counts, results.health
    markup.heading("Station health", "Which cameras ran on which nights, and what went wrong")
    cameras = results.camera_stations
    if not cameras:
        return markup.note(
            "These results hold manual counts only. "
            + markup.code("mothwatch run FOLDER")
            + " adds cameras.",
            "empty",
        )
    with filters.bar():
        chosen = filters.stations(counts.stations.index)
        nights = Selection(stations=chosen, method=CAMERA).nights(counts)
        ran = set(nights["night"].drop_duplicates().dt.date)
        yesterday = date.today() - timedelta(days=1)
        end = filters.day("Up to", "to", max([yesterday, *ran])) or yesterday
        columns = calendar_columns(ran, end)
        days = [day for day in columns if day]
        later = min((day for day in ran if day > end), default=None)
        neighbours = [day for day in ran if day < days[0]] + (
            [min(later + timedelta(days=COLUMNS - 1), max(ran))] if later else []
        )
        markup.steps(neighbours, end, lambda day: link_here(to=day))
    stations = [name for name in cameras if name in chosen or not chosen]
    nights = nights[nights["night"].between(pd.Timestamp(days[0]), pd.Timestamp(end))]
    findings = health.findings[health.findings["station"].isin(stations)]
    findings = findings[
        findings["night"].isna() | findings["night"].between(pd.Timestamp(days[0]), pd.Timestamp(end))
    ]
    current = [problem for problem in health.current if problem.station in stations]
    shown, statuses = (
        Selection(stations=chosen, start=days[0], end=end, method=CAMERA),
        nights["status"].value_counts(),
    )
    markup.tiles(
        Tile(
            "Need attention",
            f"{len({one.station for one in current}):,} of {len(stations):,}",
            "stations, as of today",
        ),
        *(
            Tile(status.capitalize(), f"{statuses.get(status, 0):,}", meaning, shown.link())
            for status, meaning in (
                ("complete", "nights in the calendar"),
                ("partial", "shown, but left out of trends"),
                ("unusable", "missing, never zero"),
            )
        ),
    )
    with markup.card("calendar", "Calendar", f"{wording.span(days[0], end)}. Click a night to see it."):
        page, pager = markup.paged(pd.DataFrame({"station": stations}), STATIONS_PER_PAGE)
        _calendar(page["station"].tolist(), columns, nights, findings)
        if pager:
            markup.note(pager)
        markup.download("calendar", _every_night(stations, days, nights))
    with markup.card(
        "attention",
        "Needing attention",
        "Silent stations, and the problems of each station’s last three nights.",
    ):
        attention_table(current)
    with markup.card("problems", "Problems on the calendar’s nights"):
        findings_table(findings)


def calendar_columns(ran: set[date], end: date) -> list[date | None]:
    """The dates up to `end`. None stands for a long pause of all stations, so that sparse nights fit in."""
    columns: list[date | None] = []
    day = end
    while len(columns) < COLUMNS:
        previous = max((other for other in ran if other <= day), default=None)
        if previous and (day - previous).days > LONGEST_PAUSE:
            columns += [day, None] if day == end else [None]
            day = previous
        columns.append(day)
        day -= timedelta(days=1)
    return columns[::-1]


def _calendar(
    stations: list[str], columns: list[date | None], nights: pd.DataFrame, findings: pd.DataFrame
) -> None:
    problems = defaultdict(list)
    for row in markup.records(findings.dropna(subset="night")):
        problems[row["station"], row["night"].date()].append(row["finding"].replace("_", " "))
    cells = {}
    for station, night, status, moths in zip(
        nights["station"], nights["night"].dt.date, nights["status"], nights["moths"], strict=True
    ):
        found = problems[station, night]
        words = [status, *found, *([] if status == "unusable" else [wording.counted(moths, "moth")])]
        state = "remarked" if found and status == "complete" else status
        cells[station, night] = Cell(
            state, f"{wording.day(night)}: {', '.join(words)}", link("night", station=station, night=night)
        )
    blank = [Cell("missing", f"{wording.day(day)}: no frames") if day else Cell("skipped") for day in columns]
    rows = [
        {
            "name": anchor(station, link("station", station=station)),
            "cells": [cells.get((station, day), empty) for day, empty in zip(columns, blank, strict=True)],
        }
        for station in stations
    ]
    months = [
        (name, len(list(days)))
        for name, days in groupby(f"{day:%b}\n{day.year}" if day else "" for day in columns)
    ]
    markup.show(
        "calendar",
        rows=rows,
        months=months,
        days=[day.day if day else "" for day in columns],
        skips=None in columns,
    )


def _every_night(stations: list[str], days: list[date], nights: pd.DataFrame) -> pd.DataFrame:
    grid = pd.MultiIndex.from_product(
        [stations, pd.to_datetime(days).as_unit("s")], names=["station", "night"]
    )
    table = nights.set_index(["station", "night"])[["status", "frames", "hours", "count"]].reindex(grid)
    table = table.fillna({"status": "missing"}).astype({"frames": "Int64", "count": "Int64"})
    return table.rename(columns={"count": "moths"}).reset_index()
