"""The options that `run` and `serve` share."""

from pathlib import Path
from typing import Annotated

import typer

HomeModelOption = Annotated[
    Path | None,
    typer.Option(
        envvar="MOTHWATCH_MODEL", help="A model folder, or `shipped`. Default: that of the latest run."
    ),
]
SchedulerOption = Annotated[
    str | None,
    typer.Option(envvar="MOTHWATCH_SCHEDULER", metavar="ADDRESS", help="A Dask scheduler: tcp://HOST:PORT."),
]
