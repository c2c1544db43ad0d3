from pathlib import Path
from typing import Annotated

import typer

from mothwatch.orchestration.dashboard_server import DEFAULT_PORT, serve_dashboard

app = typer.Typer()


@app.command()
def dashboard(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on this machine.")] = DEFAULT_PORT,
    address: Annotated[
        str | None,
        typer.Option(help="Where to listen; by default 127.0.0.1. Any other needs --sign-in or --public."),
    ] = None,
    sign_in: Annotated[
        Path | None, typer.Option(help="A TOML file with the reviewers and their OpenID Connect provider.")
    ] = None,
    public: Annotated[
        bool, typer.Option("--public", help="Show anybody read-only pages with coarse coordinates.")
    ] = False,
) -> None:
    """Browse the results, review names, teach the model, and identify photos."""
    from mothwatch.storage.browse_access import read_access
    from mothwatch.storage.home import open_home

    serve_dashboard(open_home(), port, read_access(address=address, sign_in=sign_in, public=public))
