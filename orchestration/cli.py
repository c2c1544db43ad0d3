"""The `mothwatch` command: every module in `commands` adds the verbs of its `app`."""

import atexit
import gc
import importlib
import io
import pkgutil
import sys
from typing import Annotated

import typer

from mothwatch.orchestration import commands
from mothwatch.pipeline.errors import MothwatchError

app = typer.Typer(
    help="From camera-station frames to moth counts and population trends.",
    epilog=(
        "To begin, try `mothwatch demo`. Then `mothwatch run FOLDER` and `mothwatch dashboard`. "
        "Results go to ./mothwatch-data, or to the folder in MOTHWATCH_HOME."
    ),
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for verb in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
    app.add_typer(importlib.import_module(verb.name).app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"Mothwatch {version('mothwatch')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Python would search all the libraries' objects for cycles before it exits.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A log file on Windows has an encoding that lacks the letters of some stations' names.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="mothwatch")
    except (MothwatchError, OSError) as error:
        sys.exit(f"mothwatch: {error}")


if __name__ == "__main__":
    main()
