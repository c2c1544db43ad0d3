"""What `mothwatch run` does, as a function."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from mothwatch.orchestration.planning import Selection
from mothwatch.orchestration.progress import Progress
from mothwatch.orchestration.runs import Report, Run, open_run
from mothwatch.orchestration.starting import loading_libraries
from mothwatch.pipeline.captures.pictures import decode
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.home import Home, create_home

EVERYTHING = Selection()
MOST_WARMING_BYTES = 50 * 10**6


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
        with ThreadPoolExecutor(1, "warming") as meanwhile:
            meanwhile.submit(_compile_networks, run)
            # Dagster takes a second to load, which a run that finds nothing new can save.
            with loading_libraries():
                from mothwatch.orchestration.instance import materialize
            materialize(run, selection)
    else:
        for _ in run.execute():
            pass
    # Imported late, so that neither the first night nor a dry run waits for the statistics.
    with loading_libraries():
        from mothwatch.storage.trend_updates import update_trends
    update_trends(home)
    return run.report


def _compile_networks(run: Run) -> None:
    """On the core that idles while Dagster starts. Any error comes again where it matters."""
    jobs = [job for _, job in run.report.due if job.files_to_read]
    if run.cluster or not jobs:
        return
    detector, encoder = run.model.detector, run.model.encoder
    # The detector is compiled for the shape of the frames.
    for frame in jobs[0].new[:1]:
        with suppress(MothwatchError):
            detector.detect(decode(run.source.read(frame.key, MOST_WARMING_BYTES) or b"", detector.side))
    encoder.describe([np.zeros((encoder.side, encoder.side, 3), np.uint8)])
