"""The `mothwatch` command: every module in `commands` adds the verbs of its `app`."""

import importlib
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
    try:
        app(prog_name="mothwatch")
    except (MothwatchError, OSError) as error:
        sys.exit(f"mothwatch: {error}")


if __name__ == "__main__":
    main()
