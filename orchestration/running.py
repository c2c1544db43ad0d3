"""What `mothwatch run` does, as a function."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from mothwatch.orchestration.planning import Selection
from mothwatch.orchestration.progress import Progress
from mothwatch.orchestration.runs import Report, open_run
from mothwatch.pipeline.vision.model import Model
from mothwatch.storage.home import Home, create_home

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
        with ThreadPoolExecutor(1, "warming") as meanwhile:
            if not run.cluster and any(job.files_to_read for _, job in run.report.due):
                meanwhile.submit(_compile_encoder, run.model)
            # Dagster takes seconds to start, which a run that finds nothing new can save.
            from mothwatch.orchestration.instance import materialize

            materialize(run, selection)
    else:
        for _ in run.execute():
            pass
    # Imported late, so that neither the first night nor a dry run waits for the statistics.
    from mothwatch.storage.trend_updates import update_trends

    update_trends(home)
    return run.report


def _compile_encoder(model: Model) -> None:
    """On the core that idles while Dagster starts. Any error comes again at the first moth."""
    model.encoder.describe([np.zeros((model.encoder.side, model.encoder.side, 3), np.uint8)])
