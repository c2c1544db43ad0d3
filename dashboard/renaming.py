"""Giving a morphospecies, or a misspelt species, its proper name."""

import streamlit as st

from mothwatch.dashboard import filters, markup
from mothwatch.dashboard.links import link
from mothwatch.dashboard.viewers import current_viewer
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.home import Home
from mothwatch.storage.review_taxa import LONGEST_TEXT, own_taxa
from mothwatch.storage.verdicts import rename_taxon

REFUSAL = "renaming-refused"


def own_names_card(home: Home) -> None:
    if not (taxa := own_taxa(home)):
        return
    explanation = (
        "Morphospecies and species that reviewers have brought in. Each has a page, where it can be renamed."
    )
    with markup.card("own", "Your own names", explanation):
        markup.chips(markup.anchor(markup.taxon_name(one), link("species", taxon=one.name)) for one in taxa)


def rename_form(home: Home, taxon: str) -> None:
    """For the page of one of `own_taxa`. It leads on to the page of the new name."""

    def rename() -> None:
        try:
            if reviewer := current_viewer().reviewer:
                st.query_params["taxon"] = (
                    rename_taxon(home, taxon, st.session_state["new-name"], reviewer).taxon or taxon
                )
        except MothwatchError as cause:
            st.session_state[REFUSAL] = f"Nothing was renamed: {cause}."

    explanation = (
        "It changes everywhere: in counts, verdicts and the taught model. "
        "A name that exists already joins the two. Undo on the Review page takes it back."
    )
    with markup.card("rename", "Rename it", explanation):
        with st.form("rename", clear_on_submit=True, border=False), filters.bar("rename"):
            st.text_input("New name", max_chars=LONGEST_TEXT, key="new-name")
            st.form_submit_button("Rename", on_click=rename)
        if refusal := st.session_state.pop(REFUSAL, None):
            markup.note(refusal, "notice")
