"""Numbers, degrees and dates as people spell them. Each ValueError continues a sentence about the cell."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from dateutil import parser

DATE_ORDERS = ("dmy", "mdy", "ymd")
SPREADSHEET_DAY_ZERO = datetime(1899, 12, 30)
NUMERIC_DATE = re.compile(r"(\d{1,2})([-/. ]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?:,?[ T](.+))?")


def read_number(cell: str) -> float:
    plain = cell.replace("\N{MINUS SIGN}", "-").replace(",", ".")
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", plain):
        raise ValueError("is not a number")
    return float(plain)


def read_whole_number(cell: str, decimal_point: bool) -> int:
    """`decimal_point` says that the file is known not to use decimal commas."""
    if grouped := re.fullmatch(r"[1-9]\d{0,2}([,. '’])\d{3}((?:\1\d{3})*)([.,]0+)?", cell):
        mark, further_groups, decimals = grouped.groups()
        digits = cell.removesuffix(decimals or "").replace(mark, "")
        if mark not in ",." or further_groups or decimals or (mark == "," and decimal_point):
            return int(digits)
        if not decimal_point:
            raise ValueError(f"could be {digits} or {read_number(cell):g}; write it without a separator")
    number = read_number(cell)
    if not number.is_integer():
        raise ValueError("is not a whole number")
    return int(number)


def read_degrees(cell: str, limit: int, positive: str, negative: str) -> float:
    """`positive` and `negative` are the letters of the two hemispheres."""
    number, sides = cell.upper().strip(f"{positive}{negative}° "), re.findall("[A-Z]", cell.upper())
    try:
        degrees = read_number(number)
    except ValueError:
        raise ValueError("is not in decimal degrees, such as -79.84") from None
    if abs(degrees) > limit:
        raise ValueError(f"lies outside -{limit} to {limit}")
    return -abs(degrees) if sides == [negative] else degrees


def read_moment(cell: str) -> dict[str, datetime]:
    """What the cell means under each of the `DATE_ORDERS` that can read it. A stated offset is ignored."""
    readings = {}
    with suppress(ValueError, OverflowError):
        if numeric := NUMERIC_DATE.fullmatch(cell):
            readings = _numeric_readings(*numeric.groups())
        else:
            readings = dict.fromkeys(DATE_ORDERS, _unambiguous(cell).replace(tzinfo=None))
    if not readings:
        raise ValueError("is not a date; write it like 2024-06-30")
    return readings


def _numeric_readings(
    first: str, mark: str, second: str, last: str, clock: str | None
) -> dict[str, datetime]:
    fields = {"dmy": (last, second, first)}
    if mark != ".":
        fields["mdy"] = (last, first, second)
    if mark == "-" and len(first) == len(last):
        fields["ymd"] = (first, second, last)
    readings = {}
    for order, (year, month, day) in fields.items():
        with suppress(ValueError):
            midnight = datetime.strptime(
                f"{year} {month} {day}", "%Y %m %d" if len(year) == 4 else "%y %m %d"
            )
            readings[order] = parser.parse(clock, default=midnight, ignoretz=True) if clock else midnight
    return readings


def _unambiguous(cell: str) -> datetime:
    if re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", cell):
        return SPREADSHEET_DAY_ZERO + timedelta(seconds=round(read_number(cell) * 86400))
    with suppress(ValueError):
        return datetime.fromisoformat(cell)
    if not re.match(r"\d{4}\D|.*[A-Za-z]{3}", cell):
        raise ValueError
    # The parser fills in what is missing, so an incomplete date shows by changing with the default.
    one, other = (parser.parse(cell, default=datetime(n, n, n), ignoretz=True) for n in (1, 3))
    if one != other:
        raise ValueError
    return one
