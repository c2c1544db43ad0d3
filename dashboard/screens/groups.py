"""Unnamed moths that look alike, to be named a group at a time."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import streamlit as st
from markupsafe import Markup

from mothwatch.dashboard import filters, markup, review_bar, wording
from mothwatch.dashboard.desk import Desk, open_desk, take_orders
from mothwatch.dashboard.links import link
from mothwatch.dashboard.markup import anchor
from mothwatch.dashboard.pictures import for_the_screen
from mothwatch.dashboard.renaming import own_names_card
from mothwatch.dashboard.review_cards import Taxa, title_of
from mothwatch.dashboard.selection import Selection
from mothwatch.pipeline.captures.nights import fingerprint
from mothwatch.pipeline.review.actions import NOT_A_MOTH
from mothwatch.storage.browse_counts import results_version
from mothwatch.storage.home import Home
from mothwatch.storage.review_cards import Scope, read_cards
from mothwatch.storage.review_groups import Group, Groups, read_groups
from mothwatch.storage.verdicts import Ref

GROUPS, TYPICAL, UNTYPICAL = 8, 14, 8
PICTURE_SIDE = 160
TIGHTNESS = {"loose": "Fewer, looser groups", "usual": "Usual", "tight": "More, tighter groups"}


@dataclass(frozen=True)
class Batch:
    found: Groups
    start: int
    pictures: dict[Ref, str]

    @property
    def groups(self) -> list[Group]:
        return self.found.groups[self.start : self.start + GROUPS]


@dataclass(frozen=True)
class ShownGroup:
    label: int
    title: object
    detail: Markup
    pictures: dict[int, str]
    named: bool


@lru_cache(maxsize=1000)
def members_of(group: str) -> list[Ref]:
    """Filled when the group is shown, since grouping again could put other moths in it."""
    return []


def draw(home: Home, reviewer: str) -> None:
    desk = open_desk()
    explanation = "Name a whole group as a species or a morphospecies. Click a stranger to leave it out."
    review_bar.heading("groups", explanation, reviewer)
    with filters.bar():
        scope = review_bar.scope(home)
        tightness = filters.one_of("Grouping", "grouping", TIGHTNESS, "usual")
    with st.spinner("Comparing the moths"):
        batch = desk.batch(("groups", scope, tightness), partial(_batch, home, scope, tightness))
    taxa = review_bar.taxa_to_choose(home)
    review_bar.toolbar(home, desk, reviewer, taxa)
    shown = [_shown(desk, group, batch.pictures, taxa) for group in batch.groups]
    markup.show("groups", groups=shown, batch=desk.batches)
    markup.note(_remainder(batch, scope), "plain" if shown else "empty")
    own_names_card(home)
    take_orders(desk)


def _key(group: Group) -> str:
    return fingerprint(*group.members)


def _batch(home: Home, scope: Scope, tightness: Any, before: Batch | None) -> Batch:
    """The moths are grouped anew only after the last group, so that none is shown twice or missed."""
    if before and before.start + GROUPS < len(before.found.groups):
        batch = Batch(before.found, before.start + GROUPS, {})
    else:
        batch = Batch(_grouped(home, scope, tightness, results_version(home)), 0, {})
    ends = []
    for group in batch.groups:
        members_of(_key(group))[:] = group.members
        ends += group.members[:TYPICAL] + group.members[TYPICAL:][-UNTYPICAL:]
    pictures = {
        card.ref: for_the_screen(card.views[0], PICTURE_SIDE) for card in read_cards(home, ends) if card.views
    }
    return replace(batch, pictures=pictures)


@lru_cache(maxsize=4)
def _grouped(home: Home, scope: Scope, tightness: Any, version: Hashable) -> Groups:
    return read_groups(home, scope, tightness)


def _shown(desk: Desk, group: Group, shown: dict[Ref, str], taxa: Taxa) -> ShownGroup:
    pictures = {desk.label((ref,)): shown[ref] for ref in group.members if ref in shown}
    item, moths = tuple(group.members), wording.counted(len(group.members), "moth")
    stations, nights = ({getattr(ref, name) for ref in item} for name in ("station", "night"))
    where = min(stations) if len(stations) == 1 else wording.counted(len(stations), "station")
    details: list[object] = [f"{where}, {wording.span(min(nights), max(nights))}"]
    if len(item) > len(pictures):
        details.append(f"the {TYPICAL} most typical, then the {UNTYPICAL} least")
    details.append(
        anchor(f"Check all {len(item):,} one by one", link("review", queue="group", group=_key(group)))
    )
    title: object = moths
    if name := desk.name_of(item):
        title = "✓ " + title_of(name, taxa)
        if name not in NOT_A_MOTH and name in taxa:
            details += [anchor("Chart it", link("species", taxon=name)), anchor("Teach the model", "/teach")]
    return ShownGroup(desk.label(item), title, markup.joined(" · ", details), pictures, bool(name))


def _remainder(batch: Batch, scope: Scope) -> Markup:
    found, last = batch.found, batch.start + len(batch.groups)
    parts: list[object] = [
        f"Groups {batch.start + 1:,} to {last:,} of {len(found.groups):,}, the largest first."
        if found.groups
        else "No unnamed moths here look alike."
    ]
    if found.alone:
        address = Selection(
            stations=scope.stations, start=scope.first, end=scope.last, exact=True
        ).review_link()
        parts.append(
            f"In no group: {wording.counted(len(found.alone), 'moth')}. "
            + anchor("Name them one by one", address)
            + "."
        )
    if found.waiting:
        parts.append(f"Older moths, {found.waiting:,} of them, are grouped as these get their names.")
    return markup.joined(" ", parts)
