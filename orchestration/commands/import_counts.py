from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def import_counts(
    file: Annotated[Path, typer.Argument(help="A CSV file of station, night, taxon, count.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Drop earlier records of the file's nights that it lacks.")
    ] = False,
    withdraw: Annotated[
        bool, typer.Option("--withdraw", help="Take the file's nights back, as if they had never been run.")
    ] = False,
) -> None:
    """Add manual trap records. An empty taxon marks the night as run. Nothing counts twice."""
    if replace and withdraw:
        raise typer.BadParameter("give either --replace or --withdraw")
    from mothwatch.orchestration.trend_reports import print_import
    from mothwatch.storage import imported_counts
    from mothwatch.storage.counts_file import read_counts
    from mothwatch.storage.home import open_home
    from mothwatch.storage.trend_updates import update_trends

    home = open_home()
    mode: imported_counts.Mode = "replace" if replace else "withdraw" if withdraw else "add"
    print_import(imported_counts.import_counts(home, read_counts(file), file.name, mode))
    if update := update_trends(home):
        print(f"The trends of {update.taxa:,} taxa are up to date; `mothwatch trends` shows them.")
