"""The option that `run` and `serve` share."""

from typing import Annotated

import typer

SchedulerOption = Annotated[
    str | None,
    typer.Option(envvar="MOTHWATCH_SCHEDULER", metavar="ADDRESS", help="A Dask scheduler: tcp://HOST:PORT."),
]
