"""A sheet of moths to confirm or correct, beside the names that they might have."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import cast

import streamlit as st
from markupsafe import Markup

from mothwatch.dashboard import audit_views, filters, markup, review_bar, review_batches, wording
from mothwatch.dashboard.comparing import comparison_card
from mothwatch.dashboard.desk import Desk, open_desk, take_orders
from mothwatch.dashboard.filters import UnknownFilter
from mothwatch.dashboard.links import link, link_here
from mothwatch.dashboard.markup import anchor
from mothwatch.dashboard.review_cards import ShownCard, Taxa, of_individual, of_observation
from mothwatch.dashboard.screens import groups
from mothwatch.pipeline.population.survey import lineage
from mothwatch.pipeline.review.actions import NOT_A_MOTH
from mothwatch.storage.browse_observations import current_observations
from mothwatch.storage.home import Home
from mothwatch.storage.review_cards import EVERYWHERE
from mothwatch.storage.review_queues import QUEUES, Queue
from mothwatch.storage.verdicts import Ref

EXPLANATIONS = {
    **{str(queue): explanation for queue, explanation in QUEUES.items()},
    "audit": f"{QUEUES['audit']} Skip none: say “Cannot tell” instead.",
    "names": "Any moths, reviewed or not, the latest night first.",
    "one": "One individual of a night.",
    "observations": "Photos kept from the Identify page. Once reviewed, they help to teach the model.",
    "group": "One group, its most typical moth first. Tick all, untick the strangers, and name the rest.",
}


def draw(home: Home, reviewer: str) -> None:
    desk = open_desk()
    queue = filters.asked_one("queue", EXPLANATIONS) or "doubtful"
    review_bar.heading({"group": "groups", "one": "names"}.get(queue, queue), EXPLANATIONS[queue], reviewer)
    taxa = review_bar.taxa_to_choose(home)
    of_observations = queue == "observations"
    cards, nothing = _observations(home, desk) if of_observations else _individuals(home, desk, queue, taxa)
    merges = queue not in ("audit", "observations")
    review_bar.toolbar(home, desk, reviewer, taxa, bool(cards), merges and bool(cards), of_observations)
    labelled = {desk.label(card.item): card for card in cards}
    left, right = st.columns([2, 1]) if cards else (st.container(), None)
    with left, markup.card("sheet", *_progress(cards)):
        markup.show("sheet", cards=labelled.items(), batch=desk.batches)
        if not cards:
            markup.note(nothing, "empty")
    if right:
        with right:
            comparison_card(home, labelled, taxa)
    take_orders(desk)
    if queue == "audit":
        finished = desk.done if all(card.done for card in cards) else None
        audit_views.network_card(home, taxa, (desk.token, desk.batches, finished))


def _individuals(home: Home, desk: Desk, queue: str, taxa: Taxa) -> tuple[list[ShownCard], object]:
    """With what to say if there are none."""
    topic: Hashable = queue
    if queue == "group":
        if not (members := groups.members_of(topic := st.query_params.get("group", ""))):
            raise UnknownFilter("This group is no longer shown. Choose it again among the look-alike groups.")
        read = partial(review_batches.of_these, home, members)
    elif queue == "one":
        station, individual = (st.query_params.get(name, "") for name in ("station", "individual"))
        topic = Ref(station, filters.asked_date("night") or filters.EARLIEST, individual)
        read = partial(review_batches.of_these, home, [topic])
    elif queue == "audit":
        read = partial(review_batches.from_queue, home, "audit", EVERYWHERE)
    else:
        with filters.bar():
            kind, names = _names(taxa) if queue == "names" else ("", [])
            scope = review_bar.scope(home)
        topic = (queue, kind, st.query_params.get("taxon"), "exact" in st.query_params, scope)
        if queue == "names":
            read = partial(review_batches.by_name, home, kind, names, scope)
        else:
            read = partial(review_batches.from_queue, home, cast(Queue, queue), scope)
    with st.spinner("Looking through the nights"):
        batch = desk.batch(topic, read)
    if queue == "audit":
        cards = [of_individual(card, taxa, desk.name_of((card.ref,))) for card in batch.drawn]
    else:
        cards = [of_individual(card, taxa) for card in batch.cards(home)]
    if batch.passed:
        return cards, "That was the last of them. “Next batch” starts again from the first."
    unnamed = anchor("look-alike groups", "/groups")
    return cards, "No moth waits here. Those without a name are among the " + unnamed + "."


def _names(taxa: Taxa) -> tuple[str, list[str]]:
    if kind := filters.asked_one("kind", NOT_A_MOTH):
        markup.note(f"{wording.KINDS[kind]}s. " + anchor("Show the moths", link_here(kind=None)))
        return kind, []
    exact = "exact" in st.query_params
    taxon = filters.taxon(taxa)
    if exact:
        markup.note("With no finer name. " + anchor("Include those", link_here(exact=None)))
        return "moth", [taxon]
    return "moth", [name for name, one in taxa.items() if any(above.name == taxon for above in lineage(one))]


def _observations(home: Home, desk: Desk) -> tuple[list[ShownCard], object]:
    observed = {one.id: one for one in current_observations(home)}

    def still_to_see(before: list[str] | None) -> list[str]:
        unreviewed_first = sorted(observed, key=lambda name: bool(observed[name].reviewer))
        return (before or [])[review_batches.BATCH :] or unreviewed_first

    shown = desk.batch("observations", still_to_see)[: review_batches.BATCH]
    cards = [of_observation(home, observed[name]) for name in shown if name in observed]
    return cards, "There are none yet. " + anchor("Identify a photo", "/identify") + ", and keep it."


def _progress(cards: Sequence[ShownCard]) -> tuple[str, object]:
    if not cards:
        return "Nothing to review", ""
    title = f"{sum(card.done for card in cards)} of {len(cards)} reviewed"
    if all(card.done for card in cards):
        return title, "Go on with “Next batch”, or " + anchor(
            "teach the model", link("teach")
        ) + " what you have named."
    return title, Markup(
        '<span class="keys"><kbd>←</kbd> <kbd>→</kbd> move, '
        "<kbd>Space</kbd> ticks, <kbd>Shift</kbd> a run.</span> "
        "A verdict is for the ticked ones, or else for the one in the blue frame."
    )
