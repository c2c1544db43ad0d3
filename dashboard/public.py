"""The results as strangers may see them. Pages get nothing finer, so no chart or download can show it."""

from dataclasses import replace

import pandas as pd

from mothwatch.pipeline.captures.findings import PROBLEMS
from mothwatch.storage.browse_health import Health

DECIMALS = 1
"""A tenth of a degree is at most 11 km."""


def coarsened(places: pd.DataFrame) -> pd.DataFrame:
    return places.assign(
        **{axis: places[axis].astype(float).round(DECIMALS) for axis in ("latitude", "longitude")}
    )


def without_file_names(health: Health) -> Health:
    """A problem's own message may quote a file's name, and some cameras put their position there."""
    current = [
        replace(one, finding=replace(one.finding, message=PROBLEMS.get(one.finding.problem, "")))
        for one in health.current
    ]
    messages = [PROBLEMS.get(finding, "") for finding in health.findings["finding"]]
    return replace(health, current=current, findings=health.findings.assign(message=messages))
