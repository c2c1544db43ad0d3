"""Cutting a track in two, where the frames show that another insect took the first one's place."""

from collections.abc import Sequence

import streamlit as st

from mothwatch.dashboard import markup
from mothwatch.dashboard.viewers import current_viewer
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.home import Home
from mothwatch.storage.review_cards import read_track
from mothwatch.storage.verdicts import Ref, split, undo

SPLIT = "last-split"


def split_offer(home: Home, ref: Ref, keys: Sequence[str], shown: str) -> None:
    """Under the frame `shown`, which is one of the night's `keys`."""
    track, reviewer = [sighting.key for sighting in read_track(home, ref)], current_viewer().reviewer
    which, action = st.session_state.get(SPLIT, (None, 0))
    if not reviewer:
        return
    try:
        if which == ref:
            markup.note("It is split, and now counts as two.", "done")
            if st.button("Undo the split", key="unsplit"):
                del st.session_state[SPLIT]
                undo(home, action, reviewer)
                st.rerun()
        if len(track) < 2:
            return
        first, last = (keys.index(key) + 1 for key in (track[0], track[-1]))
        with st.container(horizontal=True, vertical_alignment="center"):
            markup.note(
                f"It is on frames {first:,} to {last:,}. "
                "If another insect takes its place, go to the newcomer’s first frame."
            )
            if st.button(
                "Split it here",
                key=f"split-{ref.individual}-{keys.index(shown)}",
                disabled=shown not in track[1:],
            ):
                st.session_state[SPLIT] = ref, split(home, ref, shown, reviewer).number
                st.rerun()
    except MothwatchError as cause:
        markup.note(f"Nothing was changed: {cause}", "notice")
