"""Individuals and observations in the one form that the review page shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from mothwatch.dashboard import markup, pictures, wording
from mothwatch.dashboard.desk import Item
from mothwatch.dashboard.links import link
from mothwatch.dashboard.markup import anchor
from mothwatch.pipeline.review.actions import NOT_A_MOTH, OTHER_INSECT
from mothwatch.pipeline.vision.taxonomy import UNNAMED, Taxon
from mothwatch.storage.home import Home
from mothwatch.storage.observations import CROP, Observed, read_picture
from mothwatch.storage.review_cards import Card

Taxa = Mapping[str, Taxon]


@dataclass(frozen=True)
class ShownCard:
    item: Item
    name: str
    """What confirming it says."""
    title: Markup
    done: bool
    state: str
    where: str
    pictures: Sequence[str]
    suggestions: Sequence[tuple[str, float]]
    recognised: bool
    """Whether the model gave it any name at all."""
    about: Markup


def title_of(name: str, taxa: Taxa) -> Markup:
    if name in NOT_A_MOTH:
        return pictures.called(name, None)
    return pictures.called("moth", taxa.get(name) or Taxon(label="", name=name))


def of_individual(card: Card, taxa: Taxa, audited_as: str | None = None) -> ShownCard:
    """A moth that was drawn for the audit needs a verdict there, whatever has been said of it elsewhere."""
    ref, name = card.ref, audited_as or card.name
    done = bool(audited_as if ref.draw else card.reviewer)
    state = "✓ Audited" if ref.draw else f"✓ {card.reviewer}"
    if not done:
        named = card.confidence is not None and card.taxon not in (None, UNNAMED)
        state = f"{wording.share(card.confidence or 0, 1)} sure" if named else ""
    stay = wording.counted(card.frames, "frame")
    if card.first_seen:
        stay += f" from {card.first_seen:%H:%M}"
    frames = link("night", station=ref.station, night=ref.night, individual=ref.individual)
    about = [card.reason, stay, anchor("See its frames, or split it", frames)]
    if card.reviewer and card.machine_taxon and card.machine_taxon != name:
        about.insert(0, "Before review: " + title_of(card.machine_taxon, taxa))
    return ShownCard(
        (ref,),
        name,
        title_of(name, taxa),
        done,
        state,
        f"{ref.station}, {wording.day(ref.night)}",
        [markup.data_url(view, "jpeg") for view in card.views],
        card.suggestions,
        card.machine_taxon not in (None, UNNAMED),
        markup.joined(" · ", filter(None, about)),
    )


def of_observation(home: Home, one: Observed) -> ShownCard:
    saved, name = one.saved, one.taxon.name if one.taxon else OTHER_INSECT
    place = "No place" if saved.latitude is None else f"{saved.latitude:.4f}°, {saved.longitude:.4f}°"
    return ShownCard(
        one.id,
        name,
        pictures.called("moth", one.taxon) if one.taxon else Markup("<span>Not a moth</span>"),
        bool(one.reviewer),
        f"✓ {one.reviewer}" if one.reviewer else "",
        f"{saved.observer}, {wording.day(saved.day)}",
        [markup.data_url(read_picture(home, one.id, CROP), "jpeg")],
        saved.suggestions,
        saved.taxon.name != UNNAMED,
        Markup.escape(place),
    )
