"""What `run` and `status` print."""

import sys
from collections.abc import Iterable, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Column, Table

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.database import reading
from mothwatch.storage.home import Home
from mothwatch.storage.status import (
    NightResult,
    lost_verdicts,
    night_results,
    problems,
    station_states,
    unused_frames,
)

if TYPE_CHECKING:
    from mothwatch.orchestration.runs import Report

MOST_LINES = 30
COUNT_HEADINGS = ("frames", "hours", "moths", "unnamed", "taxa")


def print_plan(report: "Report") -> None:
    rows: list[tuple[Any, ...]] = []
    for plan in report.plans:
        if nights := [job.night for job in plan.jobs if job.night]:
            files = sum(job.files_to_read for job in plan.jobs)
            rows.append((plan.station.name, nights[0], nights[-1], len(nights), files))
    _print_table(("station", "from", "to"), ("nights", "frames"), rows)
    due, frames = (sum(row[column] for row in rows) for column in (3, 4))
    up_to_date = _counted(report.up_to_date, "night")
    _say(f"To do: {_counted(due, 'night')} with {_counted(frames, 'frame')}. Up to date: {up_to_date}.")
    if set_aside := sum(len(job.new) for _, job in report.due if job.night is None):
        _say(f"{_counted(set_aside, 'frame')} without a believable time would be set aside.")
    _print_trouble(report)


def print_summary(report: "Report", home: Home, seconds: float) -> None:
    done = {(one.station, one.night) for one in report.outcomes if not one.error}
    with reading(home) as connection:
        results = [result for result in night_results(connection) if (result.station, result.night) in done]
        found = [problem for problem in problems(connection) if (problem.station, problem.night) in done]
        unreadable = [
            f"{key}: {reason}"
            for problem in [one for one in found if one.finding.problem == "unreadable"][:MOST_LINES]
            for key, reason in unused_frames(connection, problem.station, problem.night)
            if reason.startswith("unreadable")
        ]
    if len(results) <= MOST_LINES:
        _print_nights(results)
    _print_lines([*map(str, found), *unreadable], "`mothwatch status STATION` lists them all")
    up_to_date = _counted(report.up_to_date, "night")
    if report.due:
        frames, moths = sum(one.frames for one in results), sum(one.moths or 0 for one in results)
        _say(
            f"Processed {_counted(len(results), 'night')} in {seconds:.0f} s: {_counted(moths, 'moth')} on "
            f"{_counted(frames, 'frame')}. Already up to date: {up_to_date}."
        )
    else:
        _say(f"Nothing new. Up to date: {up_to_date}.")
    if not home.simulated:
        _say(f"Results are in {home.path}; `mothwatch dashboard` shows them.")
    _print_trouble(report)


def print_status(home: Home) -> None:
    with reading(home) as connection:
        states, recent = station_states(connection), problems(connection, last_nights=3)
        lost = lost_verdicts(connection)
    if not states:
        _say(f"{home.path} has no stations yet. Start with `mothwatch run SOURCE`.")
        return
    if home.simulated:
        _say("These stations are simulated.")
    rows = [
        (
            one.station,
            one.last.night,
            one.last.status,
            "silent" * bool(one.silent),
            one.nights,
            *_counts(one.last),
        )
        if one.last
        else (one.station, "", "no nights yet", "", 0)
        for one in states
    ]
    _print_table(("station", "last night", "status", "since then"), ("nights", *COUNT_HEADINGS), rows)
    _say("Problems in each station's last three nights:" if recent else "No problems in the last nights.")
    for problem in recent:
        _say(f"  {problem}")
    if lost:
        _say(
            f"{lost:,} verdicts point where no insect is found any more; the table lost_verdicts lists them."
        )


def print_station(home: Home, station: str, night: date | None) -> None:
    """Every night and problem of the station, and the frames of one night that were not used."""
    with reading(home) as connection:
        states = {state.station: state for state in station_states(connection)}
    if station not in states:
        # Only here, since reading sheets takes a while to import.
        from mothwatch.storage.station_sheets import matching_name

        if not (alike := [name for name in states if matching_name(name) == matching_name(station)]):
            raise MothwatchError(f"{home.path} has no station {station}; `mothwatch status` lists them")
        station = alike[0]
    with reading(home, station) as connection:
        results = [one for one in night_results(connection, station) if night in (None, one.night)]
        found = [one for one in problems(connection, station) if night in (None, one.night)]
        damaged = {one.night for one in found if one.finding.problem == "unreadable"}
        unused = [
            f"{key}: {reason}"
            for listed in ([night] if night else [None, *sorted(filter(None, damaged))])
            for key, reason in unused_frames(connection, station, listed)
            if listed == night or reason.startswith("unreadable")
        ]
    if night and not results:
        _say(f"{station} has no frames for the night of {night}.")
    _print_nights(results)
    silent = states[station].silent
    for line in (
        *found,
        *([f"{station}: silent: {silent.message}"] if silent and not night else []),
        *unused,
    ):
        _say(line)


def _print_trouble(report: "Report") -> None:
    for notice in report.notices:
        _say(notice)
    failures = [
        f"{one.station} {one.night or ''}".strip() + f" failed: {one.error}" for one in report.failures
    ]
    for line in filter(None, (*failures, report.stopped_by)):
        _say(f"mothwatch: {line}", error=True)


def _print_nights(results: Sequence[NightResult]) -> None:
    rows = [(one.station, one.night, one.status, *_counts(one)) for one in results]
    _print_table(("station", "night", "status"), COUNT_HEADINGS, rows)


def _counts(result: NightResult) -> tuple[object, ...]:
    hours = "" if result.hours is None else f"{result.hours:.2f}"
    moths = ("–", "", "") if result.moths is None else (result.moths, result.unnamed, result.taxa)
    return result.frames, hours, *moths


def _print_table(texts: Sequence[str], numbers: Sequence[str], rows: Sequence[Iterable[object]]) -> None:
    table = Table(*texts, *(Column(name, justify="right") for name in numbers), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    if rows:
        # Unwrapped, so that a log can be searched for a station's name.
        Console(markup=False, emoji=False, highlight=False, width=400).print(table, "", sep="")


def _print_lines(lines: Sequence[str], where_else: str) -> None:
    for line in lines[:MOST_LINES]:
        _say(line)
    if len(lines) > MOST_LINES:
        _say(f"... and {len(lines) - MOST_LINES} more; {where_else}.")


def _say(text: object, error: bool = False) -> None:
    print(text, file=sys.stderr if error else sys.stdout, flush=True)


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
