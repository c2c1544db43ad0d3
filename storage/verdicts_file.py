"""Importing a spreadsheet of verdicts, as one action."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.taxonomy import Taxon
from mothwatch.storage.database import Connection
from mothwatch.storage.home import Home
from mothwatch.storage.review_taxa import Names, plain_text
from mothwatch.storage.spreadsheets import NO_VALUE, STATION_ALIASES, TAXON_ALIASES, Sheet, read_sheet
from mothwatch.storage.station_sheets import matching_name
from mothwatch.storage.verdicts import Action, Naming, Ref, Unresolved, acting, record_names

REQUIRED = ("station", "night", "individual", "taxon")
OPTIONAL = ("reviewer", "audit_ticket")
ALIASES = {
    **STATION_ALIASES,
    "location": "station",
    "date": "night",
    **dict.fromkeys(("individual id", "id"), "individual"),
    "verdict": "taxon",
    **TAXON_ALIASES,
    **dict.fromkeys(("reviewed by", "determiner"), "reviewer"),
}
MOST_ROWS = 200_000
LATEST = """SELECT station, individual, v.reviewer, arg_max(v.name, action), bool_or(audit_of NOT NULL)
            FROM verdicts v JOIN actions USING (action) WHERE what = 'name' AND NOT undone GROUP BY ALL"""


@dataclass(frozen=True)
class VerdictImport:
    action: Action | None
    """None where there was nothing new."""
    repeated: int
    blank: int
    skipped_lines: list[int]
    new_taxa: list[str]


def import_verdicts(
    home: Home, path: Path, reviewer: str | None = None, skip_unknown: bool = False
) -> VerdictImport:
    """`reviewer` stands in where a row names none. What a reviewer has already said is not stored again."""
    sheet = read_sheet(path, REQUIRED, OPTIONAL, ALIASES)
    if not 0 < len(sheet) <= MOST_ROWS:
        raise MothwatchError(f"{path}: it needs from 1 to {MOST_ROWS:,} rows below the header")
    with acting(home) as connection:
        names = Names(connection)
        rows, blank = _namings(sheet, connection, names, reviewer)
        said = {row[:3]: row[3:] for row in connection.execute(LATEST).fetchall()}
        fresh = {row: naming for row, naming in rows.items() if not _is_repeated(naming, said, names)}
        _refuse_replaced_names(sheet, fresh, names)
        repeated, skipped = len(rows) - len(fresh), []
        known = {name for (name,) in connection.execute("SELECT taxon FROM taxa").fetchall()}
        action = None
        while fresh and not action:
            try:
                action = record_names(connection, home, list(fresh.values()))
            except Unresolved as error:
                gone = set(error.refs)
                lost = [row for row, naming in fresh.items() if naming.ref in gone]
                if not skip_unknown:
                    raise sheet.error(lost[0], f"{error} --skip-unknown imports the other rows.") from None
                skipped += [sheet.lines[row] for row in lost]
                fresh = {row: naming for row, naming in fresh.items() if naming.ref not in gone}
    brought = {one.name.name for one in fresh.values() if isinstance(one.name, Taxon) and not one.name.label}
    return VerdictImport(action, repeated, blank, skipped, sorted(brought - known))


def _namings(
    sheet: Sheet, connection: Connection, names: Names, default_reviewer: str | None
) -> tuple[dict[int, Naming], int]:
    """By row, and the number of rows without a taxon."""
    stations = [name for (name,) in connection.execute("SELECT station FROM stations").fetchall()]
    spelled = {matching_name(name): name for name in stations} | {name: name for name in stations}
    columns = [
        list(map(_unescaped, sheet.texts(name))) for name in ("station", "individual", "taxon", *OPTIONAL)
    ]
    namings: dict[int, Naming] = {}
    first_rows: dict[Ref, int] = {}
    blank = 0
    for row, (night, station, individual, taxon, reviewer, ticket) in enumerate(
        zip(sheet.dates("night"), *columns, strict=True)
    ):
        if taxon.lower() in NO_VALUE:
            blank += 1
            continue
        if not (station and night and individual):
            raise sheet.error(row, "a verdict needs its station, night and individual")
        if not (reviewer := reviewer or default_reviewer or ""):
            raise sheet.error(row, "the reviewer is empty; fill it in, or give --reviewer")
        station = spelled.get(station) or spelled.get(matching_name(station), station)
        ref = Ref(station, night, individual.lower(), ticket.lower())
        try:
            naming = Naming(ref, names.read(taxon), plain_text(reviewer, "reviewer's name"))
        except MothwatchError as error:
            raise sheet.error(row, str(error)) from None
        first = first_rows.setdefault(Ref(station, night, ref.individual), row)
        if namings.setdefault(first, naming).name != naming.name:
            raise sheet.error(row, f"line {sheet.lines[first]} gives {individual} another name; keep one")
    return namings, blank


def _refuse_replaced_names(sheet: Sheet, rows: Iterable[int], names: Names) -> None:
    typed = sheet.texts("taxon")
    for row in rows:
        try:
            names.refuse_replaced(_unescaped(typed[row]))
        except MothwatchError as error:
            raise sheet.error(row, str(error)) from None


def _is_repeated(naming: Naming, said: dict[tuple, tuple], names: Names) -> bool:
    name, audited = said.get((naming.ref.station, naming.ref.individual, naming.reviewer), (None, False))
    return name is not None and names.read(name) == naming.name and (audited or not naming.ref.draw)


def _unescaped(cell: str) -> str:
    """Exports put an apostrophe before what a spreadsheet would run."""
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell
