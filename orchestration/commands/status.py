from datetime import datetime
from typing import Annotated

import typer

from mothwatch.orchestration.night_options import DAY

app = typer.Typer()


@app.command()
def status(
    station: Annotated[str | None, typer.Argument(help="Show all of this station's nights.")] = None,
    night: Annotated[
        datetime | None, typer.Argument(formats=DAY, help="List this night's unused frames.")
    ] = None,
) -> None:
    """Stations, their last nights and their problems."""
    from mothwatch.orchestration.reports import print_station, print_status
    from mothwatch.storage.home import open_home

    if station is None:
        print_status(open_home())
    else:
        print_station(open_home(), station, night and night.date())
