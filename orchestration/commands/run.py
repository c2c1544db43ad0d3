import time
from datetime import datetime
from typing import Annotated

import typer

from mothwatch.orchestration.model_options import DeviceOption
from mothwatch.orchestration.run_options import HomeModelOption, SchedulerOption

app = typer.Typer()

DAY = ["%Y-%m-%d"]


@app.command()
def run(
    source: Annotated[str, typer.Argument(help="A folder of stations, or s3://bucket/prefix.")],
    station: Annotated[list[str] | None, typer.Option(help="Only this station. May be repeated.")] = None,
    first: Annotated[datetime | None, typer.Option("--from", formats=DAY, help="The first night.")] = None,
    last: Annotated[datetime | None, typer.Option("--to", formats=DAY, help="The last night.")] = None,
    model: HomeModelOption = None,
    device: DeviceOption = "auto",
    scheduler: SchedulerOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how much there is to do.")] = False,
) -> None:
    """Process every new or changed night. An interrupted run goes on where it stopped."""
    if first and last and first > last:
        raise typer.BadParameter("--from lies after --to")
    started = time.monotonic()
    from mothwatch.orchestration.planning import Selection
    from mothwatch.orchestration.progress import progress_bar
    from mothwatch.orchestration.reports import print_plan, print_summary
    from mothwatch.orchestration.running import run_source
    from mothwatch.pipeline.errors import MothwatchError
    from mothwatch.storage.home import open_home

    home = open_home()
    selection = Selection(tuple(station or ()), first and first.date(), last and last.date())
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
