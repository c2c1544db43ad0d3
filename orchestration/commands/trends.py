import sys
from typing import Annotated

import typer

from mothwatch.orchestration.night_options import StationsOption

app = typer.Typer()


@app.command()
def trends(
    stations: StationsOption = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print every column as CSV, and nothing else.")] = False,
) -> None:
    """Which moths are rising or falling, and how sure that is."""
    from mothwatch.orchestration.trend_reports import print_trends, remarks_on
    from mothwatch.storage.exports.delimited import as_csv
    from mothwatch.storage.home import open_home
    from mothwatch.storage.trend_updates import update_trends
    from mothwatch.storage.trends import as_known, read_trends, trend_stations

    home = open_home()
    update_trends(home)
    found = read_trends(home, as_known(stations, trend_stations(home)) if stations else None)
    if csv:
        sys.stdout.buffer.write(as_csv(found.table.assign(simulated=home.simulated)))
    else:
        print_trends(found)
    for remark in remarks_on(found, home):
        print(remark, file=sys.stderr if csv else sys.stdout)
