from typing import Annotated

import typer

from mothwatch.orchestration.dashboard_server import DEFAULT_PORT
from mothwatch.orchestration.model_options import DeviceOption
from mothwatch.orchestration.run_options import HomeModelOption, SchedulerOption

app = typer.Typer()


@app.command()
def serve(
    source: Annotated[str, typer.Argument(help="A folder of stations, or s3://bucket/prefix.")],
    model: HomeModelOption = None,
    device: DeviceOption = "auto",
    scheduler: SchedulerOption = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The dashboard's port.")] = DEFAULT_PORT,
    dagster_port: Annotated[int, typer.Option(min=1, max=65535, help="The port of Dagster's UI.")] = 3000,
    dashboard: Annotated[bool, typer.Option(help="Whether to start the dashboard.")] = True,
) -> None:
    """Process each night as it ends, and whatever arrives late, until stopped."""
    from mothwatch.orchestration.serving import serve as serve_until_stopped
    from mothwatch.orchestration.settings import read_settings
    from mothwatch.storage.home import open_home

    chosen = {"source": source, "model": model, "device": device, "scheduler": scheduler}
    settings = read_settings().model_copy(update=chosen)
    serve_until_stopped(open_home(), settings, dagster_port, port if dashboard else None)
