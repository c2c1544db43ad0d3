"""The `mothwatch` command: every module in `commands` adds the verbs of its `app`."""

import atexit
import gc
import importlib
import io
import pkgutil
import sys

import typer

from mothwatch.orchestration import commands
from mothwatch.pipeline.errors import MothwatchError

app = typer.Typer(
    help="From camera-station frames to moth counts and population trends.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for verb in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
    app.add_typer(importlib.import_module(verb.name).app)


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
