"""What the review pages share: their tabs, their filters and their toolbar."""

import streamlit as st

from mothwatch.dashboard import filters, markup
from mothwatch.dashboard.desk import Desk
from mothwatch.dashboard.links import link
from mothwatch.dashboard.viewers import LONGEST_NAME, NAME, current_viewer
from mothwatch.pipeline.vision.taxonomy import Taxon
from mothwatch.storage.browse_counts import with_lineage
from mothwatch.storage.browse_observations import current_observations
from mothwatch.storage.browse_record import station_names
from mothwatch.storage.home import Home
from mothwatch.storage.review_cards import Scope
from mothwatch.storage.review_taxa import known_taxa
from mothwatch.storage.verdicts import last_standing_action

TABS = {
    "groups": "Look-alike groups",
    "doubtful": "Doubtful",
    "first_records": "First records",
    "out_of_season": "Out of season",
    "audit": "Random audit",
    "names": "By name",
    "observations": "Observations",
}


def heading(current: str, explanation: object, reviewer: str) -> None:
    left, right = st.columns([4, 1], vertical_alignment="bottom")
    with left:
        markup.heading("Review", explanation, TABS[current])
    if not current_viewer().account:

        def store() -> None:
            st.session_state[NAME] = st.session_state["reviewer"].strip()

        st.session_state["reviewer"] = reviewer
        with right, filters.bar("reviewer"):
            st.text_input("Reviewing as", max_chars=LONGEST_NAME, key="reviewer", on_change=store)
    kept = {name: st.query_params.get_all(name) for name in ("station", "from", "to")}
    tabs = [
        (
            title,
            link("groups", **kept) if tab == "groups" else link("review", queue=tab, **kept),
            tab == current,
        )
        for tab, title in TABS.items()
    ]
    markup.show("tabs", tabs=tabs)


def scope(home: Home) -> Scope:
    """Call it inside a bar of filters."""
    return Scope(filters.stations(station_names(home)), *filters.period())


def taxa_to_choose(home: Home) -> dict[str, Taxon]:
    observed = [one.taxon for one in current_observations(home) if one.taxon]
    return with_lineage([*known_taxa(home), *observed])


def toolbar(
    home: Home,
    desk: Desk,
    reviewer: str,
    taxa: dict[str, Taxon],
    cards: bool = False,
    merges: bool = False,
    observations: bool = False,
) -> None:
    last = None if observations else last_standing_action(home, reviewer)
    markup.show("taxa", taxa=sorted(taxa.values(), key=lambda taxon: taxon.name.casefold()))
    markup.show(
        "toolbar",
        cards=cards,
        merges=merges,
        observations=observations,
        undoes=f"Takes back: {last.summary}" if last else "",
        said=markup.message(desk.said),
        refused=desk.refused,
    )
