from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def backup(destination: Annotated[Path, typer.Argument(help="A new or empty folder.")]) -> None:
    """Copy all results. The copy is a working home, so to restore it, point MOTHWATCH_HOME at it."""
    from mothwatch.storage.backup import back_up
    from mothwatch.storage.home import open_home

    print(f"Copied {back_up(open_home(), destination):,} files to {destination}.")
