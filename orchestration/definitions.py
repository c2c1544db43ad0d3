"""What `dagster dev` and the daemon load. The settings come from the environment."""

import dagster as dg

from mothwatch.orchestration.assets import night_assets
from mothwatch.orchestration.partitions import calendar_start
from mothwatch.orchestration.runs import Run, open_run
from mothwatch.orchestration.settings import Settings
from mothwatch.orchestration.trend_asset import home_from_environment, trends
from mothwatch.orchestration.triggers import new_frames, night_ended, nights_job, stale_trends, trends_job
from mothwatch.storage.home import create_home


@dg.resource(description="The home, source and model that the MOTHWATCH_ variables name.")
def run_from_environment() -> Run:
    settings = Settings()
    if not settings.source:
        raise dg.Failure("set MOTHWATCH_SOURCE to the folder or s3://bucket/prefix that holds the frames")
    return open_run(create_home(), settings.source, settings.model, settings.device, settings.scheduler)


defs = dg.Definitions(
    assets=[night_assets(calendar_start(Settings().first_night)), trends],
    jobs=[nights_job, trends_job],
    schedules=[night_ended],
    sensors=[new_frames, stale_trends],
    resources={"run": run_from_environment, "home": home_from_environment},
    executor=dg.in_process_executor,
)
