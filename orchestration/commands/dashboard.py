from typing import Annotated

import typer

from mothwatch.orchestration.dashboard_server import DEFAULT_PORT, serve_dashboard

app = typer.Typer()


@app.command()
def dashboard(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on this machine.")] = DEFAULT_PORT,
) -> None:
    """Browse the results: last night, trends, species, stations, frames and health."""
    from mothwatch.storage.home import open_home

    serve_dashboard(open_home(), port)
