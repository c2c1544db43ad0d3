import typer

app = typer.Typer()


@app.command()
def rebuild() -> None:
    """Make mothwatch.duckdb anew from the record, without reading a frame."""
    from mothwatch.pipeline.errors import MothwatchError
    from mothwatch.storage import rebuild as rebuilding
    from mothwatch.storage.home import open_home

    home = open_home()
    if not home.record.exists():
        raise MothwatchError(f"{home.path} holds no results")
    rebuilding.rebuild(home)
    print(f"Rebuilt {home.database}.")
