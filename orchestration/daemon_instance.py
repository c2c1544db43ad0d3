"""How the daemon queues and retries runs."""

import dagster as dg
from dagster._core.instance.config import dagster_instance_config
from dagster._core.instance.ref import InstanceRef

from mothwatch.orchestration.assets import BACKFILL_TAG, LANE_TAG
from mothwatch.orchestration.instance import dagster_home, instance_reference
from mothwatch.storage.home import Home

DEFINITIONS = "mothwatch.orchestration.definitions"
TICKS_KEPT = {"purge_after_days": {"skipped": 2, "failure": 30, "success": 30}}
DEFAULTS = {
    # Backfills share one place and each lane has its own, so the last night always finds one free.
    "concurrency": {
        "runs": {
            "tag_concurrency_limits": [
                {"key": BACKFILL_TAG, "limit": 1},
                {"key": LANE_TAG, "value": {"applyLimitPerUniqueValue": True}, "limit": 1},
            ]
        }
    },
    "run_queue": {"dequeue_interval_seconds": 1},
    "run_retries": {"enabled": True, "max_retries": 3},
    "run_monitoring": {"enabled": True, "start_timeout_seconds": 600},
    "retention": {"sensor": TICKS_KEPT, "schedule": TICKS_KEPT},
    "nux": {"enabled": False},
}


def daemon_reference(home: Home) -> InstanceRef:
    """A section of the instance's own dagster.yaml replaces the default of that name."""
    folder = dagster_home(home)
    own, _ = dagster_instance_config(str(folder))
    # A run coordinator has its own queue, and Dagster refuses to be given both.
    taken = {*own, "run_queue"} if "run_coordinator" in own else set(own)
    return instance_reference(folder, {name: value for name, value in DEFAULTS.items() if name not in taken})


def fail_interrupted_runs(instance: dg.DagsterInstance) -> None:
    """Call while no daemon runs. Its runs ended with it, but would hold their places for ever."""
    statuses = [dg.DagsterRunStatus[name] for name in ("STARTING", "STARTED", "CANCELING")]
    for run in instance.get_runs(dg.RunsFilter(statuses=statuses)):
        if run.remote_job_origin and run.remote_job_origin.location_name == DEFINITIONS:
            if run.status == dg.DagsterRunStatus.CANCELING:
                instance.report_run_canceled(run)
            else:
                instance.report_run_failed(run, "Mothwatch was stopped. A later run takes over its nights.")
