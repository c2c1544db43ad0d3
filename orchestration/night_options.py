"""The options by which a verb is narrowed to some stations and nights."""

from datetime import date, datetime
from typing import Annotated

import typer

DAY = ["%Y-%m-%d"]

StationsOption = Annotated[
    list[str] | None, typer.Option("--station", help="Only this station. May be repeated.")
]
FirstOption = Annotated[
    datetime | None, typer.Option("--from", formats=DAY, metavar="YYYY-MM-DD", help="The first night.")
]
LastOption = Annotated[
    datetime | None, typer.Option("--to", formats=DAY, metavar="YYYY-MM-DD", help="The last night.")
]


def period(first: datetime | None, last: datetime | None) -> tuple[date | None, date | None]:
    if first and last and first > last:
        raise typer.BadParameter("--from lies after --to")
    return first and first.date(), last and last.date()
