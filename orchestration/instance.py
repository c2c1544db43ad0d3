"""The Dagster instance that keeps a home's history of runs, and running the assets in this process."""

import os
import shutil
import sqlite3
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import dagster as dg
from alembic.config import Config
from alembic.script import ScriptDirectory
from dagster._core.instance.config import dagster_instance_config
from dagster._core.instance.ref import InstanceRef
from filelock import Timeout
from sqlalchemy.exc import SQLAlchemyError

from mothwatch.orchestration.assets import STEP, Nights, night_assets
from mothwatch.orchestration.event_log import OpenEventLog
from mothwatch.orchestration.planning import Selection
from mothwatch.orchestration.runs import Run
from mothwatch.pipeline.captures.clock import FIRST_NIGHT
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.home import Home

LOCK_TAG = "mothwatch/lock"
SETTINGS = "telemetry:\n  enabled: false\nnux:\n  enabled: false\n"
# Capturing the output would swallow the progress bar.
UNCAPTURED = {
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    },
}


def dagster_home(home: Home) -> Path:
    """DAGSTER_HOME where that is set, and otherwise a folder in the home, made on first use."""
    if chosen := os.environ.get("DAGSTER_HOME"):
        return Path(chosen)
    folder = home.path / "dagster"
    with home.lock("dagster"):
        if not folder.exists():
            # Dagster cannot open a database whose creation was cut short, so it is made under another name.
            draft = home.scratch / "dagster"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            (draft / "dagster.yaml").write_text(SETTINGS)
            with dg.DagsterInstance.from_config(str(draft)) as instance:
                instance.get_runs(limit=1)
                instance.all_asset_keys()
            draft.rename(folder)
    return folder


def materialize(run: Run, selection: Selection) -> None:
    """Run the assets on what `run` has planned. What went wrong with nights is in its report."""
    first_night = min((job.night for _, job in run.report.due if job.night), default=FIRST_NIGHT)
    config = Nights(
        stations=list(selection.stations), first=str(selection.first or ""), last=str(selection.last or "")
    )
    lock = run.home.lock(name := f"run-{uuid.uuid4().hex}")
    try:
        with (
            _migrations_read_once(),
            dg.DagsterInstance.from_ref(instance_reference(dagster_home(run.home), UNCAPTURED)) as instance,
            lock,
        ):
            _fail_killed_runs(instance, run.home)
            dg.materialize(
                [night_assets(first_night)],
                instance=instance,
                resources={"run": run},
                tags={LOCK_TAG: name, "dagster/max_retries": "0"},
                run_config=dg.RunConfig(
                    ops={STEP: config}, loggers={"console": {"config": {"log_level": "CRITICAL"}}}
                ),
            )
    except dg.Failure:
        if run.report.succeeded:
            raise
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    except (SQLAlchemyError, sqlite3.Error) as error:
        cause = getattr(error, "orig", error)
        raise MothwatchError(
            f"could not write Dagster's history of runs in {run.home.path}: {cause}"
        ) from error
    finally:
        Path(lock.lock_file).unlink(missing_ok=True)


def instance_reference(folder: Path, settings: Mapping[str, object]) -> InstanceRef:
    """`settings` are sections that replace those of the folder's dagster.yaml."""
    own, _ = dagster_instance_config(str(folder))
    overrides = {**settings, "telemetry": {"enabled": False}}
    if "storage" not in own and "event_log_storage" not in own:
        overrides["event_log_storage"] = {
            "module": OpenEventLog.__module__,
            "class": OpenEventLog.__name__,
            "config": {"base_dir": str(folder.resolve() / "history" / "runs")},
        }
    return InstanceRef.from_dir(str(folder), overrides=overrides)


@contextmanager
def _migrations_read_once() -> Iterator[None]:
    """Dagster loads its 90 migration scripts whenever it opens a file: twelve times in a first run."""
    read, scripts = ScriptDirectory.from_config, {}

    def read_once(config: Config) -> ScriptDirectory:
        if (place := config.get_main_option("script_location")) not in scripts:
            scripts[place] = read(config)
        return scripts[place]

    with patch.object(ScriptDirectory, "from_config", read_once):
        yield


def _fail_killed_runs(instance: dg.DagsterInstance, home: Home) -> None:
    """Otherwise they would count as running for ever, and hold up the daemon's queue."""
    for other in instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])):
        if name := other.tags.get(LOCK_TAG):
            lock = home.lock(name)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            lock.release()
            Path(lock.lock_file).unlink(missing_ok=True)
            instance.report_run_failed(other, "The process was killed. A later run took over its nights.")
