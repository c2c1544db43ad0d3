"""Telling Dagster of finished nights and of their health."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from datetime import UTC, date, datetime

import dagster as dg

from mothwatch.orchestration.night_ends import BEFORE_NOON
from mothwatch.orchestration.partitions import partition_key
from mothwatch.pipeline.captures.findings import PROBLEMS, Finding
from mothwatch.storage.database import reading
from mothwatch.storage.home import Home
from mothwatch.storage.status import NightResult, night_results, problems, station_states

CHECKED_ASSET = dg.AssetKey("frames")

Event = dg.AssetMaterialization | dg.AssetCheckEvaluation
StationNight = tuple[str, date]


class EventWriter:
    def __init__(self, home: Home, assets: Set[dg.AssetKey], checks: Set[dg.AssetCheckKey]) -> None:
        self._home, self._assets = home, sorted(assets)
        self._checks = [name for name in PROBLEMS if dg.AssetCheckKey(CHECKED_ASSET, name) in checks]
        self._known = self._findings(None) if home.database.exists() else {}

    def for_nights(self, nights: Sequence[StationNight]) -> Iterator[Event]:
        for station in dict.fromkeys(name for name, _ in nights):
            own = {night for name, night in nights if name == station}
            with reading(self._home) as connection:
                results = {result.night: result for result in night_results(connection, station)}
            for night in sorted(own):
                key, metadata = partition_key(station, night), _metadata(results.get(night))
                yield from (
                    dg.AssetMaterialization(a, partition=key, metadata=metadata) for a in self._assets
                )
            # A new night can show that an earlier one was short, so that one is checked again too.
            found = self._findings(station)
            for night in results:
                findings = found.get((station, night), [])
                if night in own or findings != self._known.get((station, night), []):
                    self._known[station, night] = findings
                    yield from (_check(n, station, night, findings) for n in self._checks if n != "silent")

    def for_silence(self, stations: Sequence[str]) -> Iterator[Event]:
        """The check stands on each station's latest night. The morning's run is the day's only one."""
        with reading(self._home) as connection:
            states = station_states(connection, datetime.now(UTC) + BEFORE_NOON)
        for state in states:
            if state.last and state.station in stations and "silent" in self._checks:
                yield _check(
                    "silent", state.station, state.last.night, [state.silent] if state.silent else []
                )

    def _findings(self, station: str | None) -> dict[StationNight, list[Finding]]:
        found = defaultdict(list)
        with reading(self._home) as connection:
            for problem in problems(connection, station):
                if problem.night:
                    found[problem.station, problem.night].append(problem.finding)
        return dict(found)


def _metadata(result: NightResult | None) -> dict[str, str | int | None]:
    if result is None:
        return {"status": "no frames"}
    return {"status": result.status, "frames": result.frames, "moths": result.moths, "model": result.model}


def _check(name: str, station: str, night: date, findings: Sequence[Finding]) -> dg.AssetCheckEvaluation:
    found = [finding for finding in findings if finding.problem == name]
    unusable = any(finding.effect == "unusable" for finding in found)
    return dg.AssetCheckEvaluation(
        CHECKED_ASSET,
        name,
        passed=not found,
        # Metadata is shown as plain text, where a description would be rendered as Markdown.
        metadata={"finding": "; ".join(finding.message for finding in found)} if found else None,
        severity=dg.AssetCheckSeverity.ERROR if unusable else dg.AssetCheckSeverity.WARN,
        partition=partition_key(station, night),
    )
