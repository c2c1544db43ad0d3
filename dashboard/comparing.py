"""The moth under the review page's cursor, beside the names that it might have."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import streamlit as st
from markupsafe import Markup

from mothwatch.dashboard import markup, wording
from mothwatch.dashboard.desk import looked_at
from mothwatch.dashboard.pictures import for_the_screen
from mothwatch.dashboard.review_cards import ShownCard, Taxa, title_of
from mothwatch.dashboard.viewers import current_viewer
from mothwatch.pipeline.vision.taxonomy import UNNAMED
from mothwatch.storage.home import Home
from mothwatch.storage.observations import PHOTO, read_picture, remove_observation
from mothwatch.storage.review_cards import confirmed_examples, reviewed_names

EXAMPLES = 4
PHOTO_SIDE = 640


@dataclass(frozen=True)
class Offer:
    name: str
    title: Markup
    share: str
    examples: Sequence[str]


@st.fragment
def comparison_card(home: Home, cards: dict[int, ShownCard], taxa: Taxa) -> None:
    label = looked_at()
    if label not in cards:
        label = next((label for label, card in cards.items() if not card.done), next(iter(cards)))
    card, confirmed = cards[label], reviewed_names(home)

    def examples(name: str) -> list[str]:
        found = _examples(home, name, confirmed[name]) if name in confirmed else []
        return [picture for picture in found if picture not in card.pictures][:EXAMPLES]

    # The shares of an unknown moth's closest species still add up to 100%, and would pass for confidence.
    offers = [
        Offer(name, title_of(name, taxa), wording.share(chance, 1) * card.recognised, examples(name))
        for name, chance in card.suggestions
    ]
    namesakes = [] if card.name in (*dict(card.suggestions), UNNAMED) else examples(card.name)
    pictures = list(card.pictures)
    if isinstance(card.item, str):
        pictures.append(for_the_screen(read_picture(home, card.item, PHOTO), PHOTO_SIDE))
    with markup.card("compare", card.title, card.about):
        markup.show(
            "comparison",
            label=label,
            pictures=pictures,
            namesakes=namesakes,
            offers=offers,
            recognised=card.recognised,
        )
        if isinstance(card.item, str):
            _deletion(home, card.item)


def _deletion(home: Home, observation: str) -> None:
    with st.popover("Delete this observation", type="tertiary", key=f"delete-{observation}"):
        markup.note("Its photo, place and date are deleted for good. Backups keep their copies.")
        if st.button("Delete it", key=f"deleted-{observation}") and current_viewer().reviewer:
            remove_observation(home, observation)
            st.rerun()


@lru_cache(maxsize=256)
def _examples(home: Home, taxon: str, version: Hashable) -> list[str]:
    cards = confirmed_examples(home, taxon, EXAMPLES + 1)
    return [markup.data_url(card.views[0], "jpeg") for card in cards if card.views]
