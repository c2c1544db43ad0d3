"""The stations that need somebody to look at them."""

from itertools import groupby

import pandas as pd
from markupsafe import Markup

from mothwatch.dashboard import markup, wording
from mothwatch.dashboard.links import link
from mothwatch.dashboard.markup import Column, anchor
from mothwatch.storage.status import Problem

URGENCY = ("unusable", "silent", "partial", "none")
MOST_FINDINGS = 100


def attention_table(problems: list[Problem]) -> None:
    """One row per station, the worst first, with the latest problem of each kind."""
    if not problems:
        return markup.note("Every camera is reporting, and its last three nights had no problem.", "empty")
    stations = [(station, list(own)) for station, own in groupby(problems, lambda one: one.station)]
    rows = []
    for station, own in sorted(stations, key=lambda pair: min(URGENCY.index(_state(one)) for one in pair[1])):
        latest = {one.finding.problem: one for one in own}
        lines = [
            Markup('<div class="problem">{} <span class="detail">{} {}</span></div>').format(
                markup.badge(_state(one), wording.problem_title(kind)),
                anchor(wording.day(one.night), link("night", station=station, night=one.night)) + ":"
                if one.night
                else "",
                markup.message(one.finding.message),
            )
            for kind, one in latest.items()
        ]
        rows.append((anchor(station, link("station", station=station)), Markup().join(lines)))
    markup.table([Column("Station", "name"), Column("Problem")], rows, scrolls=True)


def findings_table(findings: pd.DataFrame) -> None:
    """For rows of the table `health`."""
    if findings.empty:
        return markup.note("No problem was found on these nights.", "empty")
    rows = [
        (
            anchor(
                f"{row['station']}, {wording.day(row['night'])}",
                link("night", station=row["station"], night=row["night"]),
            )
            if pd.notna(row["night"])
            else row["station"],
            Markup('{} <span class="detail">{}</span>').format(
                markup.badge(row["effect"], wording.problem_title(row["finding"])),
                markup.message(row["message"]),
            ),
            "none" if row["effect"] == "none" else f"{row['effect']} night",
        )
        for row in markup.records(findings.head(MOST_FINDINGS))
    ]
    markup.table([Column("Night", "name"), Column("Problem"), Column("Effect", "wide")], rows, scrolls=True)
    if len(findings) > MOST_FINDINGS:
        markup.note(f"These are the latest {MOST_FINDINGS}. The download has all {len(findings):,}.")
    markup.download("problems", findings)


def _state(problem: Problem) -> str:
    return "silent" if problem.finding.problem == "silent" else problem.finding.effect
