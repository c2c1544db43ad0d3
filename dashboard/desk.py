"""Carries a reviewer's orders from the browser to the store: each exactly once, in order, however fast.

The browser numbers its orders and sends them again until it hears that they are done. Streamlit's own
buttons would lose a key press that came while the page was being drawn.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cache
from threading import Lock
from typing import Any, Literal, TypeVar
from uuid import uuid4

import streamlit as st
from pydantic import BaseModel, ValidationError

from mothwatch.dashboard import markup, wording
from mothwatch.dashboard.viewers import current_viewer
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage import observations, verdicts
from mothwatch.storage.home import Home, open_home
from mothwatch.storage.review_cards import naming_actions
from mothwatch.storage.review_taxa import match_taxon
from mothwatch.storage.verdicts import Ref

Item = tuple[Ref, ...] | str
"""What one click names: an individual, a group of them, or an observation's id."""
Batch = TypeVar("Batch")
LEFT_UNDONE = " What you asked for after it was left undone."


class Order(BaseModel):
    number: int
    what: Literal["name", "morphospecies", "merge", "undo", "undo observation", "next"]
    names: dict[int, str] = {}
    """By each item's label. Only the order `name` reads the names themselves."""
    left_out: list[int] = []
    """The labels of single moths that their group's name is not for."""


@dataclass
class Desk:
    """One browser tab's."""

    token: str = field(default_factory=lambda: uuid4().hex)
    """So that a browser's old orders are not carried out again by a server that has been restarted."""
    done: int = 0
    said: str = ""
    refused: bool = False
    turned: int = 0
    """How often the next batch has been asked for."""
    batches: int = 0
    given: dict[int, dict[Item, str]] = field(default_factory=dict)
    """The names given here that still stand, by the number of their action."""
    _dropped: int = 0
    """The number of the last order that was refused, or left undone because of a refusal."""
    _labels: dict[Item, int] = field(default_factory=dict)
    _batch: tuple[Hashable, int, Any] = (None, 0, None)
    _lock: Lock = field(default_factory=Lock)

    def label(self, item: Item) -> int:
        return self._labels.setdefault(item, len(self._labels))

    def name_of(self, item: Item) -> str | None:
        return next((names[item] for names in reversed(list(self.given.values())) if item in names), None)

    def batch(self, topic: Hashable, read: Callable[[Batch | None], Batch]) -> Batch:
        """What is on the desk stays put while it is named, so that nothing moves under a key press.

        `read` is given the batch before, when the next one on the same topic is asked for.
        """
        before, turned, batch = self._batch
        if (before, turned) != (topic, self.turned):
            self._batch = topic, self.turned, read(batch if before == topic else None)
            self.said, self.refused, self.batches = "", False, self.batches + 1
        return self._batch[2]

    def clear(self) -> None:
        self._batch = None, 0, None

    def carry_out(self, home: Home, orders: list[Order], reviewer: str) -> None:
        with self._lock:
            for order in [order for order in orders if order.number > self.done]:
                # What was typed before a refusal showed, an undo above all, counted on success.
                if orders[0].number <= self._dropped:
                    self.said, self._dropped = self.said.removesuffix(LEFT_UNDONE) + LEFT_UNDONE, order.number
                else:
                    try:
                        self.said, self.refused = self._carry_out(home, order, reviewer), False
                    except MothwatchError as cause:
                        self.said = f"Nothing was changed: {str(cause).rstrip('.')}."
                        self.refused, self._dropped = True, order.number
                self.done = order.number

    def _carry_out(self, home: Home, order: Order, reviewer: str) -> str:
        items = {label: item for item, label in list(self._labels.items())}
        names = {items[label]: name for label, name in order.names.items() if label in items}
        match order.what:
            case "next":
                self.turned += 1
                return ""
            case "undo observation":
                observations.undo_observation_review(home, reviewer)
                return "Your last review of observations is undone."
            case "undo":
                if not (last := verdicts.last_standing_action(home, reviewer)):
                    raise MothwatchError("you have nothing to undo")
                verdicts.undo(home, last.number, reviewer)
                self.given.pop(last.number, None)
                return f"Undone: {last.summary}."
            case "merge":
                return f"{verdicts.merge(home, _by_ref(names), reviewer).summary}."
            case "name" if any(isinstance(item, str) for item in names):
                taxa = {name: match_taxon(home, name) for name in {*names.values()}}
                given = {str(item): taxa[name] for item, name in names.items()}
                observations.review_observations(home, given, reviewer)
                return f"Reviewed {wording.counted(len(given), 'observation')}."
        left_out = _by_ref({items[label]: "" for label in order.left_out if label in items})
        settled = {ref for item in names for ref in self._named_elsewhere(home, item)}
        by_ref = {
            ref: name for ref, name in _by_ref(names).items() if not (ref in left_out or ref in settled)
        }
        if settled and not by_ref:
            raise MothwatchError("these moths have been named elsewhere since the group was shown")
        if order.what == "morphospecies":
            action = verdicts.name_as_morphospecies(home, by_ref, reviewer)
        else:
            action = verdicts.give_names(home, by_ref, reviewer)
        self.given[action.number] = {item: action.taxon or name for item, name in names.items()}
        kept = f" Left as named elsewhere meanwhile: {wording.counted(len(settled), 'moth')}."
        return f"{action.summary}.{kept if settled else ''}"

    def _named_elsewhere(self, home: Home, item: Item) -> list[Ref]:
        """A group does not show its members' later verdicts, so it must not overrule them."""
        if isinstance(item, str) or len(item) == 1:
            return []
        return [
            ref for ref, last in naming_actions(home, item).items() if item not in self.given.get(last, ())
        ]


def _by_ref(names: dict[Item, str]) -> dict[Ref, str]:
    return {ref: name for item, name in names.items() if isinstance(item, tuple) for ref in item}


def open_desk() -> Desk:
    """With every order that has come carried out."""
    desk: Desk = st.session_state.setdefault("desk", Desk())
    if "desk-orders" not in st.session_state:
        # The reviewer comes from another page, and much may have happened since.
        desk.clear()
    post = (st.session_state.get("desk-orders") or {}).get("value") or {}
    if post.get("token") == desk.token and (reviewer := current_viewer().reviewer):
        try:
            orders = [Order.model_validate(order) for order in post["orders"]]
        except (KeyError, ValidationError) as error:
            raise MothwatchError("this page is out of date; reload it") from error
        desk.carry_out(open_home(), orders, reviewer)
    return desk


def take_orders(desk: Desk) -> None:
    """Call it once the page shows what came of the orders, since it tells the browser that they are done."""
    _channel()(
        key="desk-orders",
        data={"channel": "orders", "token": desk.token, "done": desk.done},
        on_value_change=open_desk,
    )


def looked_at() -> int | None:
    """The label of the item under the browser's cursor. Inside a fragment, a move redraws that alone."""
    return _channel()(key="desk-cursor", data={"channel": "cursor"}, on_value_change=lambda: None).get(
        "value"
    )


@cache
def _channel() -> Any:
    """It can be registered only once the server runs."""
    return st.components.v2.component("desk", js=(markup.ASSETS / "desk.js").read_text("utf-8"))
