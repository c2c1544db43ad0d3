"""Stations and nights as Dagster partitions."""

from collections.abc import Iterable
from datetime import date, timedelta
from urllib.parse import unquote

import dagster as dg

from mothwatch.storage.files import file_name
from mothwatch.storage.home import open_home
from mothwatch.storage.record import earliest_night

STATIONS = "stations"


def calendar_start(asked: date | None) -> date:
    """The first night of the home that the environment names, or `asked` if that is earlier."""
    known = filter(None, (asked, earliest_night(open_home())))
    return min(known, default=date.today() - timedelta(days=365))


def station_nights(first_night: date) -> dg.MultiPartitionsDefinition:
    # East of Greenwich, a night begins before its day has ended in UTC.
    nights = dg.DailyPartitionsDefinition(start_date=str(first_night), end_offset=2)
    return dg.MultiPartitionsDefinition(
        {"station": dg.DynamicPartitionsDefinition(name=STATIONS), "night": nights}
    )


def register_stations(instance: dg.DagsterInstance, stations: Iterable[str]) -> None:
    instance.add_dynamic_partitions(STATIONS, [file_name(station) for station in stations])


def partition_key(station: str, night: date) -> dg.MultiPartitionKey:
    """The name is escaped, since Dagster gives `|`, `,` and brackets a meaning."""
    return dg.MultiPartitionKey({"station": file_name(station), "night": str(night)})


def station_night(key: str) -> tuple[str, date]:
    night, station = key.split("|")
    return unquote(station), date.fromisoformat(night)
