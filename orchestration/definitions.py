"""What `dagster dev` and the daemon load. The settings come from the environment."""

import dagster as dg

from mothwatch.orchestration.assets import night_assets
from mothwatch.orchestration.runs import Run
from mothwatch.orchestration.settings import Settings, first_night
from mothwatch.orchestration.trend_asset import home_from_environment, trends
from mothwatch.storage.home import create_home
from mothwatch.storage.models import load_model
from mothwatch.storage.sources import open_source


@dg.resource(description="The home, source and model that the MOTHWATCH_ variables name.")
def run_from_environment() -> Run:
    settings = Settings()
    if not settings.source:
        raise dg.Failure("set MOTHWATCH_SOURCE to the folder or s3://bucket/prefix that holds the frames")
    return Run(create_home(), open_source(settings.source), load_model(settings.model, settings.device))


defs = dg.Definitions(
    assets=[night_assets(first_night()), trends],
    resources={"run": run_from_environment, "home": home_from_environment},
    executor=dg.in_process_executor,
)
