"""What `mothwatch serve` does: check the settings, then keep the daemon, its UI and the dashboard running."""

import os
import re
import sys
from pathlib import Path

import dagster as dg
from dagster._utils.schedules import is_valid_cron_string
from dagster_shared.serdes import serialize_value
from filelock import Timeout

from mothwatch.orchestration.daemon_instance import DEFINITIONS, daemon_reference, fail_interrupted_runs
from mothwatch.orchestration.dashboard_server import (
    HEALTH_PATH,
    LOOPBACK,
    answers,
    dashboard_process,
    listening_address,
)
from mothwatch.orchestration.instance import dagster_home
from mothwatch.orchestration.jobs import running_jobs
from mothwatch.orchestration.runs import open_run
from mothwatch.orchestration.settings import Settings
from mothwatch.orchestration.supervisor import supervising
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.home import HOME_VARIABLE, Home, create_home
from mothwatch.storage.lessons import asked_folder
from mothwatch.storage.network import read_network
from mothwatch.storage.record import known_stations

PYTHON = [sys.executable, "-P", "-m"]
# A launched run prints each of its events, whatever the daemon's level. They are all in the UI.
CHATTER = re.compile(rb" - dagster - \S*(DEBUG|INFO)|No cursor for event type")


def serve(home: Home, settings: Settings, ui_port: int, dashboard_port: int | None) -> None:
    """Serve until Ctrl-C or SIGTERM. Call it from the main thread."""
    source = open_run(home, settings.source or "", settings.model, settings.device, settings.scheduler).source
    for notice in read_network(source, known_stations(home)).notices:
        print(notice, file=sys.stderr)
    if not is_valid_cron_string(settings.schedule):
        raise MothwatchError(f"MOTHWATCH_SCHEDULE must be a cron expression, not {settings.schedule}")
    if ui_port == dashboard_port:
        raise MothwatchError(f"Dagster's UI and the dashboard cannot share the port {ui_port}")
    home = create_home(home.path)
    try:
        held = home.lock("serve").acquire(blocking=False)
    except Timeout:
        raise MothwatchError(f"another `mothwatch serve` is working in {home.path}") from None
    with held, supervising(CHATTER, home.scratch / "serve-processes.json") as supervisor, running_jobs(home):
        address = listening_address("Dagster's UI", ui_port)
        dashboard = dashboard_process(home, dashboard_port) if dashboard_port else None
        folder = dagster_home(home).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        reference = daemon_reference(home)
        with dg.DagsterInstance.from_ref(reference) as instance:
            fail_interrupted_runs(instance)
        environment = _environment(home, settings, source.address, folder)
        daemon = ["mothwatch.orchestration.dagster_daemon", "run", "--module-name", DEFINITIONS]
        daemon += ["--log-level", "warning", "--instance-ref", serialize_value(reference)]
        supervisor.start("Dagster's daemon", PYTHON + daemon, environment, folder)
        ui = ["mothwatch.orchestration.dagster_ui", address, str(ui_port)]
        supervisor.start("Dagster's UI", PYTHON + ui, environment, folder)
        print(f"Watching {source.address}. Results go to {home.path}. Ctrl-C stops it.", flush=True)
        starting = {"Dagster's UI": (ui_port, "/server_info", LOOPBACK, f"http://{LOOPBACK}:{ui_port}")}
        if dashboard and dashboard_port:
            supervisor.start("the dashboard", dashboard.arguments, dashboard.environment, folder)
            starting["The dashboard"] = (dashboard_port, HEALTH_PATH, dashboard.host, dashboard.url)
        while supervisor.keeps_running(0.5):
            for name, (port, path, host, url) in list(starting.items()):
                if answers(port, path, host):
                    print(f"{name} is at {url}", flush=True)
                    del starting[name]


def _environment(home: Home, settings: Settings, source: str, dagster_folder: Path) -> dict[str, str]:
    """Paths are absolute, since the children work in Dagster's folder, away from any stray .env file."""
    chosen = {
        HOME_VARIABLE: str(home.path),
        "MOTHWATCH_SOURCE": source,
        "MOTHWATCH_MODEL": str(asked_folder(settings.model)) if settings.model else "",
        "MOTHWATCH_DEVICE": settings.device,
        "MOTHWATCH_SCHEDULER": settings.scheduler or "",
        "DAGSTER_HOME": str(dagster_folder),
        "DAGSTER_DISABLE_TELEMETRY": "1",
    }
    paths = (name for name in ("AWS_CA_BUNDLE", "MOTHWATCH_CACHE") if os.environ.get(name))
    return {**os.environ, **{name: str(Path(os.environ[name]).resolve()) for name in paths}, **chosen}
