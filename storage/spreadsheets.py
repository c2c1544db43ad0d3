"""The one reader of tables as people save them. What is ambiguous is refused with file, line and cause.

sheet = read_sheet(path, required=("station", "night"), optional=("count",), aliases={"date": "night"})
rows = zip(sheet.texts("station"), sheet.dates("night"), sheet.whole_numbers("count"), strict=True)
"""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.spellings import DATE_ORDERS, read_degrees, read_moment, read_number, read_whole_number

MAX_MEGABYTES = 500
MAX_TITLE_ROWS = 50
DELIMITERS = ",;\t|"
NO_VALUE = frozenset({"", "-", "na", "n/a", "#n/a", "null"})
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
STATION_ALIASES = dict.fromkeys(("station name", "site", "site name"), "station")
TAXON_ALIASES = dict.fromkeys(("scientific name", "species"), "taxon")
COORDINATE_ALIASES = {
    **dict.fromkeys(("lat", "decimalLatitude"), "latitude"),
    **dict.fromkeys(("lon", "long", "lng", "decimalLongitude"), "longitude"),
}

Value = TypeVar("Value")


@dataclass(frozen=True)
class Sheet:
    """The rows below the header, read by column. An optional column that is absent reads as empty cells."""

    name: str
    delimiter: str
    columns: Mapping[str, int]
    """The position of each wanted column that the file has."""
    other_columns: tuple[str, ...]
    rows: list[list[str]]
    lines: list[int]
    """Each row's line in the file."""

    def __len__(self) -> int:
        return len(self.rows)

    def error(self, row: int, cause: str) -> MothwatchError:
        return MothwatchError(f"{self.name}, line {self.lines[row]}: {cause}")

    def texts(self, column: str) -> list[str]:
        if column not in self.columns:
            return [""] * len(self)
        at = self.columns[column]
        cells = [row[at] if at < len(row) else "" for row in self.rows]
        tidy = {cell: _tidy(cell) for cell in set(cells)}
        return [tidy[cell] for cell in cells]

    def values(self, column: str, read: Callable[[str], Value]) -> list[Value | None]:
        """Each cell through `read`, whose ValueError continues the sentence `column "cell" ...`."""
        cells = self.texts(column)
        known: dict[str, Value | None] = {}
        for cell in dict.fromkeys(cells):
            try:
                known[cell] = None if cell.lower() in NO_VALUE else read(cell)
            except ValueError as cause:
                raise self.error(cells.index(cell), f'{column} "{cell}" {cause}') from None
        return [known[cell] for cell in cells]

    def numbers(self, column: str) -> list[float | None]:
        """Measurements, in which a comma is a decimal comma."""
        return self.values(column, read_number)

    def latitudes(self) -> list[float | None]:
        return self.values("latitude", lambda cell: read_degrees(cell, 90, "N", "S"))

    def longitudes(self) -> list[float | None]:
        return self.values("longitude", lambda cell: read_degrees(cell, 180, "E", "W"))

    def whole_numbers(self, column: str) -> list[int | None]:
        return self.values(column, lambda cell: read_whole_number(cell, self.delimiter == ","))

    def dates(self, column: str) -> list[date | None]:
        return [moment and moment.date() for moment in self.moments(column)]

    def moments(self, column: str) -> list[datetime | None]:
        """Dates with or without a time. The whole column decides whether day or month comes first."""
        readings = self.values(column, read_moment)
        cells = self.texts(column)
        orders = set(DATE_ORDERS)
        for row, reading in enumerate(readings):
            if reading and not (orders := orders & reading.keys()):
                raise self.error(
                    row, f'{column} "{cells[row]}" orders day and month unlike the rows above it'
                )
        for row, reading in enumerate(readings):
            if reading and len(meanings := {reading[order] for order in orders}) > 1:
                either = " or ".join(f"{moment:%Y-%m-%d}" for moment in sorted(meanings))
                raise self.error(row, f'{column} "{cells[row]}" could be {either}; write it as one of those')
        order = min(orders)
        return [reading[order] if reading else None for reading in readings]


class NoHeader(MothwatchError):
    pass


class Header(NamedTuple):
    delimiter: str
    line: int
    cells: list[str]
    columns: dict[str, int]


def read_sheet(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
) -> Sheet:
    """`aliases` maps other headings to the wanted ones, and of two that a file has, the earlier alias holds.

    Headings match whatever their case and spacing.
    """
    try:
        if path.stat().st_size > MAX_MEGABYTES * 10**6:
            raise MothwatchError(f"{path}: it is larger than {MAX_MEGABYTES} MB; split it")
        data = path.read_bytes()
    except OSError as error:
        raise MothwatchError(f"{path}: {error.strerror}") from error
    return parse_sheet(data, str(path), required, optional, aliases)


def parse_sheet(
    data: bytes,
    name: str,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
) -> Sheet:
    text = _decoded(data, name)
    delimiter, header_line, header, columns = _find_header(text, name, required, optional, aliases or {})
    headings = [_heading(cell) for cell in header]
    for column, at in columns.items():
        if headings.count(headings[at]) > 1:
            raise MothwatchError(f"{name}, line {header_line}: two columns are headed {column}")
    others = tuple(
        cell.strip() for at, cell in enumerate(header) if cell.strip() and at not in columns.values()
    )
    sheet = Sheet(name, delimiter, columns, others, [], [])
    for line, cells in _rows(text, delimiter, name, strict=True):
        if line <= header_line or cells == header:
            continue
        if len(cells) > len(header) and "".join(cells[len(header) :]).strip():
            raise MothwatchError(
                f"{name}, line {line}: it has more cells than the header; "
                f'put quotes around any value that holds "{delimiter}"'
            )
        sheet.rows.append(cells)
        sheet.lines.append(line)
    return sheet


def first_cells(data: bytes, name: str) -> list[str]:
    """Of a list that has no header."""
    rows = _rows(_decoded(data, name), ",", name, strict=True)
    return [_tidy(re.split(r"[;\t|]", cells[0])[0]) for _, cells in rows]


def _decoded(data: bytes, name: str) -> str:
    # Imported late, so that a run without any sheet does not wait for it.
    from bs4 import UnicodeDammit

    if data.startswith(WORKBOOK_SIGNATURES):
        raise MothwatchError(f"{name}: it is a workbook or an archive; save the sheet as CSV")
    if not data:
        raise MothwatchError(f"{name}: it is empty")
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def _find_header(
    text: str, name: str, required: Sequence[str], optional: Sequence[str], aliases: Mapping[str, str]
) -> Header:
    weakest_first = [*reversed([*aliases.items()]), *((column, column) for column in (*required, *optional))]
    wanted = [(_heading(heading), column) for heading, column in weakest_first]
    rows = []
    for delimiter in DELIMITERS:
        for line, cells in islice(_rows(text, delimiter, name, strict=False), MAX_TITLE_ROWS):
            at = {_heading(cell): position for position, cell in enumerate(cells)}
            columns = {column: at[heading] for heading, column in wanted if heading in at}
            rows.append(Header(delimiter, line, cells, columns))
    if found := [row for row in rows if row.columns and row.columns.keys() >= set(required)]:
        # Every delimiter finds a header of one column, so the one that finds the most columns wins.
        return max(found, key=lambda row: (len(row.columns), len(row.cells) > 1))
    closest = max((row.columns for row in rows), key=len, default={})
    missing = ", ".join(column for column in required or optional if column not in closest)
    raise NoHeader(f"{name}: found no header row with the column {missing}")


def _rows(text: str, delimiter: str, name: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the line on which it starts."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            # A quote that is never closed swallows the rows below it without complaint.
            if strict and reader.line_num > line and _holds_rows(cells, delimiter):
                raise csv.Error("a quotation mark is never closed")
            if "".join(cells).strip():
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise MothwatchError(f"{name}, line {line}: {error}") from None


def _holds_rows(cells: list[str], delimiter: str) -> bool:
    return any(line.count(delimiter) >= len(cells) - 1 for cell in cells for line in cell.splitlines()[1:])


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def _heading(cell: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", cell.casefold())
