from pathlib import Path
from typing import Annotated, Literal

import typer

from mothwatch.orchestration.night_options import FirstOption, LastOption, StationsOption, period

app = typer.Typer()

Format = Literal["csv", "parquet", "camtrap-dp", "darwin-core", "review"]
Table = Literal["counts", "nights", "individuals", "verdicts", "audit", "trends", "indices", "indicator"]
Queue = Literal["doubtful", "first-records", "out-of-season", "audit", "all"]
Licence = Literal["CC0-1.0", "CC-BY-4.0", "CC-BY-NC-4.0"]


@app.command()
def export(
    kind: Annotated[
        Format,
        typer.Argument(
            metavar="FORMAT", help="csv, parquet, camtrap-dp, darwin-core, or review for a specialist."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The file to write; for camtrap-dp and review, the folder.")],
    table: Annotated[Table | None, typer.Option(help="For csv and parquet. The default is counts.")] = None,
    stations: StationsOption = None,
    first: FirstOption = None,
    last: LastOption = None,
    coarsen: Annotated[
        float | None,
        typer.Option(min=0.0001, max=10, metavar="DEGREES", help="Round coordinates; 0.1 is about 10 km."),
    ] = None,
    title: Annotated[str, typer.Option(help="The data set's title.")] = "Moth counts",
    creator: Annotated[str | None, typer.Option(help="Who publishes the data set.")] = None,
    licence: Annotated[Licence | None, typer.Option(case_sensitive=False, help="Its licence.")] = None,
    boxes: Annotated[bool, typer.Option("--boxes", help="For camtrap-dp: add every box.")] = False,
    absences: Annotated[bool, typer.Option(help="For darwin-core: list the species not seen.")] = True,
    queue: Annotated[Queue | None, typer.Option(help="For review: whom. The default is doubtful.")] = None,
    most: Annotated[int, typer.Option(min=1, max=10_000, help="For review: how many at most.")] = 500,
) -> None:
    """Write counts for a spreadsheet, an analysis or a data archive."""
    if table and kind not in ("csv", "parquet"):
        raise typer.BadParameter("--table goes with csv and parquet")
    if queue and kind != "review":
        raise typer.BadParameter("--queue goes with review")
    from mothwatch.storage.exports.camtrap_dp import export_camtrap_dp
    from mothwatch.storage.exports.darwin_core import export_darwin_core
    from mothwatch.storage.exports.destination import checked_destination
    from mothwatch.storage.exports.review_sheet import export_review
    from mothwatch.storage.exports.selection import SIMULATED, ExportOptions
    from mothwatch.storage.exports.tables import export_table
    from mothwatch.storage.home import open_home

    home = open_home()
    options = ExportOptions(tuple(stations or ()), *period(first, last), coarsen, title, creator, licence)
    out = checked_destination(home, out, kind)
    notices = []
    if kind == "camtrap-dp":
        notices = export_camtrap_dp(home, out, options, boxes)
    elif kind == "darwin-core":
        notices = export_darwin_core(home, out, options, absences)
    elif kind == "review":
        notices = export_review(home, out, options, queue or "doubtful", most)
    else:
        export_table(home, out, kind, table or "counts", options)
    print(f"Wrote {out}.", *notices, *[SIMULATED] * home.simulated, sep="\n")
