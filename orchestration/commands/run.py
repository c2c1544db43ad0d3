import time
from typing import Annotated

import typer

from mothwatch.orchestration.model_options import DeviceOption
from mothwatch.orchestration.night_options import FirstOption, LastOption, StationsOption, period
from mothwatch.orchestration.run_options import HomeModelOption, SchedulerOption
from mothwatch.orchestration.starting import loading_libraries
from mothwatch.pipeline.errors import MothwatchError

app = typer.Typer()


@app.command()
def run(
    source: Annotated[str, typer.Argument(help="A folder of stations, or s3://bucket/prefix.")],
    stations: StationsOption = None,
    first: FirstOption = None,
    last: LastOption = None,
    model: HomeModelOption = None,
    device: DeviceOption = "auto",
    scheduler: SchedulerOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how much there is to do.")] = False,
) -> None:
    """Process every new or changed night. An interrupted run goes on where it stopped."""
    nights = period(first, last)
    started = time.monotonic()
    with loading_libraries():
        from mothwatch.orchestration.planning import Selection
        from mothwatch.orchestration.progress import progress_bar
        from mothwatch.orchestration.reports import print_plan, print_summary
        from mothwatch.orchestration.running import run_source
        from mothwatch.storage.home import open_home

    home = open_home()
    selection = Selection(tuple(stations or ()), *nights)
    with progress_bar() as progress:
        report = run_source(source, home, model, selection, device, progress, dry_run, scheduler)
    if dry_run:
        print_plan(report)
    elif report.stopped_by and not report.outcomes:
        raise MothwatchError(report.stopped_by)
    else:
        print_summary(report, home, time.monotonic() - started)
    if not report.succeeded:
        raise typer.Exit(1)
