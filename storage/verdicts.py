"""Giving verdicts. Each call is one action: refused, or in the record and the counts when it returns."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.captures.nights import fingerprint
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.review.actions import FIXTURE as FIXTURE
from mothwatch.pipeline.review.actions import OTHER_INSECT, Entry, Verdict, What
from mothwatch.pipeline.review.resolving import Insect, Tracks, anchors_of, views_of
from mothwatch.pipeline.vision.taxonomy import Taxon
from mothwatch.storage.database import Connection, reading, writing
from mothwatch.storage.home import Home
from mothwatch.storage.record import StationRecord
from mothwatch.storage.review_taxa import Names, next_morphospecies, plain_text
from mothwatch.storage.reviewed_nights import catch_up, resolved_nights
from mothwatch.storage.verdict_log import append_entry, last_action, withdraw_entry

UNDOABLE = "what <> 'undo' AND NOT undone"


@dataclass(frozen=True)
class Ref:
    station: str
    night: date
    individual: str
    draw: str = ""
    """The random audit's ticket. Only a verdict that brings it back counts in the audit."""


@dataclass(frozen=True)
class Naming:
    ref: Ref
    name: str | Taxon
    reviewer: str


@dataclass(frozen=True)
class Action:
    number: int
    what: What
    individuals: int
    taxon: str | None
    old_name: str | None = None
    undoes: int | None = None

    @property
    def summary(self) -> str:
        named = f" as {self.taxon.replace(OTHER_INSECT, 'other insect')}" if self.taxon else ""
        return {
            "name": f"Named {self.individuals:,}{named}",
            "split": "Split a track",
            "merge": f"Merged {self.individuals:,} tracks",
            "rename": f"Renamed {self.old_name} to {self.taxon}",
            "undo": f"Undid action {self.undoes}",
        }[self.what]


class Unresolved(MothwatchError):
    def __init__(self, refs: Sequence[Ref]) -> None:
        others = f", nor {len(refs) - 1:,} others that were given" if len(refs) > 1 else ""
        super().__init__(
            f"{refs[0].station} has no individual {refs[0].individual} on {refs[0].night}{others}. "
            "An id changes when its night is processed again or its track is merged. Nothing was stored."
        )
        self.refs = refs


def audit_ticket(model_fingerprint: str, individual: str) -> str:
    return "a" + fingerprint("audit", model_fingerprint, individual)[:8]


def give_names(home: Home, names: Mapping[Ref, str | Taxon], reviewer: str) -> Action:
    """A name is any taxon, `OTHER_INSECT` or `FIXTURE`. Giving an individual its own name confirms it."""
    with acting(home) as connection:
        return record_names(connection, home, [Naming(ref, name, reviewer) for ref, name in names.items()])


def name_as_morphospecies(home: Home, refs: Collection[Ref], reviewer: str) -> Action:
    with acting(home) as connection:
        taxon = next_morphospecies(connection)
        return record_names(connection, home, [Naming(ref, taxon, reviewer) for ref in refs])


def rename_taxon(home: Home, old: str, new: str | Taxon, reviewer: str) -> Action:
    """Replace a name that reviewers brought in, in verdicts and in a taught model's results alike."""
    with acting(home) as connection:
        names = Names(connection)
        before, after = names.taxon(old), names.taxon(new, follow_renames=False)
        if not connection.execute("FROM reviewed_taxa WHERE own AND taxon = ?", [before.name]).fetchall():
            raise MothwatchError(f"{old} is not a name that a reviewer brought in; only those can be renamed")
        if after.name == before.name:
            raise MothwatchError(f"{before.name} has that name already")
        # Taking such a name up again would bring back to it all the moths that once bore it.
        if (successor := names.successor(after)) not in (None, before.name):
            raise MothwatchError(
                f"{after.name} was renamed to {successor}. Write that, or first undo the renaming"
            )
        return _record(connection, home, "rename", reviewer, old_name=before.name, taxa=(after,))


def split(home: Home, ref: Ref, key: str, reviewer: str) -> Action:
    """The frame `key` starts a new individual. A name that was given stays with the best view."""
    with acting(home) as connection:
        ((_, night, insect),) = _found(connection, home, [ref])
        keys = [night.keys[frame] for frame in night.frames[insect.rows]]
        if key not in keys or key == keys[0]:
            raise MothwatchError(f"{key} is not one of the later frames of {ref.individual}")
        parts = np.split(insect.rows, [keys.index(key)])
        verdicts = [_verdict(ref, night, insect, reviewer, rows) for rows in parts]
        return _record(connection, home, "split", reviewer, verdicts=verdicts)


def merge(home: Home, refs: Collection[Ref], reviewer: str) -> Action:
    """The result has the latest name that a reviewer gave any of them, or else the machine's finest."""
    if len({(ref.station, ref.night) for ref in refs}) > 1:
        raise MothwatchError("only individuals of one station and night can be merged")
    if len(distinct := {ref.individual: ref for ref in refs}.values()) < 2:
        raise MothwatchError("choose two or more individuals to merge")
    with acting(home) as connection:
        found = list(_found(connection, home, distinct))
        frames = np.concatenate([np.unique(night.frames[insect.rows]) for _, night, insect in found])
        if len(np.unique(frames)) < len(frames):
            raise MothwatchError(
                "these are on the sheet at the same time, so they are not one insect. "
                "If one is a second box on the same moth, mark it as not a moth."
            )
        verdicts = [_verdict(ref, night, insect, reviewer, insect.rows) for ref, night, insect in found]
        return _record(connection, home, "merge", reviewer, verdicts=verdicts)


def undo(home: Home, action: int, reviewer: str) -> Action:
    """The action stays in the record, and no longer counts."""
    with acting(home) as connection:
        if not _last_action(connection, f"action = ? AND {UNDOABLE}", action):
            raise MothwatchError(f"there is no action {action} left to undo")
        return _record(connection, home, "undo", reviewer, undoes=action)


def last_standing_action(home: Home, reviewer: str) -> Action | None:
    """What this reviewer's next undo takes back."""
    with reading(home) as connection:
        return _last_action(
            connection, f"reviewer = ? AND {UNDOABLE}", plain_text(reviewer, "reviewer's name")
        )


@contextmanager
def acting(home: Home) -> Iterator[Connection]:
    home.require_results()
    earlier = None

    def withdraw() -> None:
        if earlier is not None:
            withdraw_entry(home, earlier + 1)

    with writing(home, on_refusal=withdraw) as connection:
        catch_up(connection, home)
        earlier = last_action(connection)
        yield connection


def record_names(connection: Connection, home: Home, namings: Sequence[Naming]) -> Action:
    """Within `acting`."""
    if not namings:
        raise MothwatchError("choose at least one individual")
    names, by_ref = Names(connection), {naming.ref: naming for naming in namings}
    read = {given: names.read(given) for given in dict.fromkeys(naming.name for naming in namings)}
    for given in read:
        names.refuse_replaced(given)
    verdicts = []
    for ref, night, insect in _found(connection, home, by_ref):
        name = read[by_ref[ref].name]
        drawn = ref.draw == audit_ticket(night.model_fingerprint, ref.individual)
        seen = views_of(night, insect.rows, insect.origin)[:2]
        said = {
            "name": name if isinstance(name, str) else name.name,
            "audit_of": night.model_fingerprint if drawn else None,
        }
        verdicts.append(_verdict(ref, night, insect, by_ref[ref].reviewer, insect.rows, seen, **said))
    taxa = {taxon.name: taxon for taxon in read.values() if isinstance(taxon, Taxon)}
    reviewers = sorted({verdict.reviewer for verdict in verdicts})
    reviewer = reviewers[0] if len(reviewers) == 1 else f"{len(reviewers)} reviewers"
    return _record(connection, home, "name", reviewer, verdicts=verdicts, taxa=tuple(taxa.values()))


def _found(connection: Connection, home: Home, refs: Collection[Ref]) -> Iterator[tuple[Ref, Tracks, Insect]]:
    """Raises `Unresolved` at the end, unless all were found."""
    wanted: dict[str, dict[date, list[Ref]]] = defaultdict(lambda: defaultdict(list))
    for ref in refs:
        wanted[ref.station][ref.night].append(ref)
    missing = dict.fromkeys(refs)
    for station, nights in wanted.items():
        for one in resolved_nights(connection, StationRecord(home, station), nights):
            insects = {insect.id: insect for insect in one.insects}
            for ref in nights[one.night]:
                if ref.individual in insects:
                    del missing[ref]
                    yield ref, one.tracks, insects[ref.individual]
    if missing:
        raise Unresolved(list(missing))


def _verdict(
    ref: Ref,
    night: Tracks,
    insect: Insect,
    reviewer: str,
    rows: NDArray,
    seen: Sequence[int] = (),
    **said: Any,
) -> Verdict:
    return Verdict(
        station=ref.station,
        night=ref.night,
        individual=ref.individual,
        track=night.tracks[insect.origin].id,
        reviewer=plain_text(reviewer, "reviewer's name"),
        anchors=anchors_of(night, rows, seen),
        **said,
    )


def _record(connection: Connection, home: Home, what: What, reviewer: str, **content: Any) -> Action:
    entry = Entry(
        what=what, reviewer=plain_text(reviewer, "reviewer's name"), at=datetime.now(UTC), **content
    )
    number = append_entry(connection, home, entry)
    catch_up(connection, home)
    action = _last_action(connection, "action = ?", number)
    assert action
    return action


def _last_action(connection: Connection, condition: str, value: object) -> Action | None:
    query = f"""SELECT action, what, individuals, name, old_name, undoes FROM actions
                WHERE {condition} ORDER BY action DESC LIMIT 1"""
    row = connection.execute(query, [value]).fetchone()
    return Action(*row) if row else None
