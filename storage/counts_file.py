"""Reading a file of manual trap records."""

import re
from datetime import date, timedelta
from pathlib import Path

import pyarrow as pa

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.spreadsheets import (
    COORDINATE_ALIASES,
    NO_VALUE,
    STATION_ALIASES,
    TAXON_ALIASES,
    read_sheet,
)

REQUIRED = ("station", "night", "taxon", "count")
ALIASES = {
    **STATION_ALIASES,
    "location": "station",
    "date": "night",
    **TAXON_ALIASES,
    **dict.fromkeys(("quantity", "individuals", "abundance", "number"), "count"),
    **COORDINATE_ALIASES,
}
EARLIEST = date(1850, 1, 1)
MOST_MOTHS = 1_000_000
CONTROL = re.compile(r"[\x00-\x1f\x7f]")
SUMS = frozenset({"total", "totals", "subtotal", "grand total", "sum"})


def read_counts(path: Path) -> pa.Table:
    """The columns `REQUIRED`, `latitude` and `longitude`. An empty taxon marks a night as run."""
    sheet = read_sheet(path, REQUIRED, ("latitude", "longitude"), ALIASES)
    if not len(sheet):
        raise MothwatchError(f"{path}: there are no rows below the header")
    stations, nights, counts = sheet.texts("station"), sheet.dates("night"), sheet.whole_numbers("count")
    taxa = ["" if cell.lower() in NO_VALUE else cell for cell in sheet.texts("taxon")]
    # Somewhere on Earth it is already tomorrow.
    latest = date.today() + timedelta(days=1)
    for row, cells in enumerate(zip(stations, nights, taxa, counts, strict=True)):
        if cause := _fault(*cells, latest):
            raise sheet.error(row, cause)
    columns = dict(zip(REQUIRED, (stations, nights, taxa, [count or 0 for count in counts]), strict=True))
    place = {"latitude": sheet.latitudes(), "longitude": sheet.longitudes()}
    return pa.table(columns | {name: pa.array(degrees, pa.float64()) for name, degrees in place.items()})


def _fault(station: str, night: date | None, taxon: str, count: int | None, latest: date) -> str | None:
    if taxon.lower() in SUMS or station.lower() in SUMS:
        return "this row is a sum of others, whose moths would count twice; delete it"
    if CONTROL.search(station + taxon):
        return "the station or taxon holds an invisible control character; type it anew"
    if not station or night is None:
        return f"the {'night' if station else 'station'} is empty; fill it in on every row"
    if not EARLIEST <= night <= latest:
        return f"the night {night} lies {'in the future' if night > latest else f'before {EARLIEST.year}'}"
    if count is None:
        return f'"{taxon}" has no count' if taxon else None
    if not 0 <= count <= MOST_MOTHS:
        return f"the count {count} is not between 0 and {MOST_MOTHS:,}"
    if count and not taxon:
        return f"the count {count} has no taxon; write Lepidoptera for moths without a name"
    return None
