"""The trends as a Dagster asset, downstream of every night's abundance."""

from dataclasses import asdict

import dagster as dg

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.home import Home, open_home
from mothwatch.storage.trend_updates import update_trends


@dg.resource(description="The home that MOTHWATCH_HOME names.")
def home_from_environment() -> Home:
    return open_home()


@dg.asset(deps=["abundance"], group_name="population")
def trends(home: dg.ResourceParam[Home]) -> dg.MaterializeResult:
    """One row per taxon with its yearly change, 95% interval and class; with them the season indices, flight
    curves and indicator. Only the seasons whose counts have changed are fitted again."""
    try:
        update = update_trends(home)
    except MothwatchError as error:
        raise dg.Failure(str(error)) from None
    return dg.MaterializeResult(metadata=asdict(update) if update else {"up_to_date": True})
