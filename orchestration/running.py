"""What `mothwatch run` does, as a function."""

from pathlib import Path

from mothwatch.orchestration.planning import Selection
from mothwatch.orchestration.progress import Progress
from mothwatch.orchestration.runs import Report, open_run
from mothwatch.storage.home import Home, create_home
from mothwatch.storage.trend_updates import update_trends

EVERYTHING = Selection()


def run_source(
    source: str | Path,
    home: Home,
    model_folder: Path | None = None,
    selection: Selection = EVERYTHING,
    device: str = "auto",
    progress: Progress | None = None,
    dry_run: bool = False,
    scheduler: str | None = None,
) -> Report:
    """Process every new or changed night. Check `Report.succeeded`: a night's failure raises nothing."""
    run = open_run(home, str(source), model_folder, device, scheduler, progress)
    run.plan(selection)
    if dry_run:
        return run.report
    create_home(home.path)
    if run.report.due:
        # Dagster takes seconds to start, which a run that finds nothing new can save.
        from mothwatch.orchestration.instance import materialize

        materialize(run, selection)
    else:
        for _ in run.execute():
            pass
    update_trends(home)
    return run.report
