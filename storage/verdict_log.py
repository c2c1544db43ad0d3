"""Reviewers' actions: in the record, one file each that is final once it counts, and in the tables."""

from pathlib import Path

import pyarrow as pa

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.review.actions import Entry
from mothwatch.pipeline.vision.taxonomy import Taxon
from mothwatch.storage.database import Connection, insert, records
from mothwatch.storage.files import numbers_in, read_stored, write_whole
from mothwatch.storage.home import Home
from mothwatch.storage.vocabularies import TAXON_FIELDS, taxon_row


def append_entry(connection: Connection, home: Home, entry: Entry) -> int:
    """The caller is within `writing`, whose lock keeps the numbers apart."""
    number = max(numbers_in(_folder(home)), default=0) + 1
    # The tables would take the new action for one that they have already.
    if number <= last_action(connection):
        raise MothwatchError(
            f"{_path(home, number)} is missing. Restore it or, if the record has come from a backup, "
            "run `mothwatch rebuild`. Nothing was stored."
        )
    write_whole(_path(home, number), entry.model_dump_json(exclude_none=True).encode())
    return number


def withdraw_entry(home: Home, number: int) -> None:
    """Only for one that the tables could not take in, while `writing` still holds its lock."""
    _path(home, number).unlink(missing_ok=True)


def last_action(connection: Connection) -> int:
    return connection.execute("SELECT coalesce(max(action), 0) FROM actions").fetchall()[0][0]


def is_behind(connection: Connection, home: Home) -> bool:
    """So it is where a writer was killed between the record and the tables."""
    return _path(home, last_action(connection) + 1).exists()


def take_in_entries(connection: Connection, home: Home) -> None:
    """Copy the actions that the tables lack. No night is counted again."""
    known = last_action(connection)
    rows: dict[str, list[dict[str, object]]] = {"actions": [], "verdicts": [], "reviewed_taxa": []}
    for number in (number for number in numbers_in(_folder(home)) if number > known):
        entry = read_stored(_path(home, number), Entry)
        rows["actions"].append(_action_row(number, entry))
        rows["verdicts"] += [
            {"action": number, "position": at, **verdict.model_dump()}
            for at, verdict in enumerate(entry.verdicts)
        ]
        rows["reviewed_taxa"] += [
            {"action": number, "own": not taxon.label, **taxon_row(taxon)} for taxon in entry.taxa
        ]
    for table, own in rows.items():
        insert(connection, table, pa.Table.from_pylist(own))
    if any(row["what"] in ("undo", "rename") for row in rows["actions"]):
        connection.execute("UPDATE actions SET undone = true WHERE action IN (SELECT undoes FROM actions)")
        _list_renames(connection)


def _action_row(number: int, entry: Entry) -> dict[str, object]:
    names = {one.name for one in entry.verdicts} or {taxon.name for taxon in entry.taxa}
    return entry.model_dump(include={"reviewer", "what", "old_name", "undoes"}) | {
        "action": number,
        "given_utc": entry.at.replace(tzinfo=None),
        "individuals": len(entry.verdicts),
        "name": names.pop() if len(names) == 1 else None,
        "undone": False,
    }


def _list_renames(connection: Connection) -> None:
    query = f"""SELECT old_name, {TAXON_FIELDS} FROM actions JOIN reviewed_taxa USING (action)
                WHERE what = 'rename' AND NOT undone ORDER BY action"""
    renamed: dict[str, Taxon] = {}
    for row in records(connection, query):
        old, new = row.pop("old_name"), Taxon(**row)
        renamed = {name: new if now.name == old else now for name, now in renamed.items()} | {old: new}
        renamed.pop(new.name, None)
    connection.execute("DELETE FROM renamed")
    rows = [{"old_name": old, **taxon_row(new)} for old, new in renamed.items()]
    insert(connection, "renamed", pa.Table.from_pylist(rows))


def _folder(home: Home) -> Path:
    return home.record / "verdicts"


def _path(home: Home, number: int) -> Path:
    return _folder(home) / f"{number:08}.json"
