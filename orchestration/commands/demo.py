import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from mothwatch.orchestration.dashboard_server import DEFAULT_PORT, dashboard_process, serve_dashboard
from mothwatch.orchestration.model_options import DeviceOption

app = typer.Typer()


@app.command()
def demo(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The dashboard's port.")] = DEFAULT_PORT,
    keep: Annotated[
        Path | None, typer.Option(help="Build it in this new folder, and leave it there.")
    ] = None,
    dashboard: Annotated[bool, typer.Option(help="Serve the dashboard afterwards.")] = True,
    device: DeviceOption = "auto",
) -> None:
    """Take simulated stations through the real pipeline, then show them. Your own results are not touched."""
    started = time.monotonic()
    from mothwatch.orchestration.demo import build_demo
    from mothwatch.orchestration.reports import print_summary
    from mothwatch.storage.home import create_home
    from mothwatch.storage.new_folders import refuse_occupied

    with ExitStack() as cleanup:
        folder = keep or Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="mothwatch-demo-")))
        refuse_occupied(folder)
        home = create_home(folder, simulated=True)
        if dashboard:
            # A port that is taken should fail now, not after a minute's work.
            dashboard_process(home, port)
        print("Everything in this demo is simulated: the stations, the moths and their names.", flush=True)
        report = build_demo(home, device)
        print_summary(report, home, time.monotonic() - started)
        if not report.succeeded:
            raise typer.Exit(1)
        if keep:
            print(f"To see it again, set MOTHWATCH_HOME to {home.path} and run `mothwatch dashboard`.")
        if dashboard:
            serve_dashboard(home, port)
