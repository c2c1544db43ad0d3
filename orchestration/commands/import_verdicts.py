from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

LISTED = 20


@app.command()
def import_verdicts(
    file: Annotated[Path, typer.Argument(help="A CSV file of station, night, individual, taxon, reviewer.")],
    reviewer: Annotated[str | None, typer.Option(help="For the rows that name no reviewer.")] = None,
    skip_unknown: Annotated[
        bool, typer.Option("--skip-unknown", help="Pass over ids that no longer exist, instead of stopping.")
    ] = False,
) -> None:
    """Add a specialist's names. `mothwatch export review` writes a sheet to fill in."""
    from mothwatch.storage import verdicts_file
    from mothwatch.storage.home import open_home

    done = verdicts_file.import_verdicts(open_home(), file, reviewer, skip_unknown)
    if done.action:
        number = done.action.number
        print(f"New verdicts: {done.action.individuals:,}. `mothwatch undo {number}` takes them back.")
    else:
        print("There is no new verdict, so nothing was stored.")
    if done.repeated:
        print(f"Rows that were stored before: {done.repeated:,}.")
    if done.blank:
        print(f"Rows without a taxon, which were passed over: {done.blank:,}.")
    for title, items in (
        ("Passed over, since their ids no longer exist, are the lines", done.skipped_lines),
        ("Check the spelling of these new taxa", done.new_taxa),
    ):
        if items:
            more = f" and {len(items) - LISTED:,} more" if len(items) > LISTED else ""
            print(f"{title}: {', '.join(map(str, items[:LISTED]))}{more}.")
