"""One photo: its likeliest names, the parts that decided, and keeping it as an observation."""

from datetime import date, timedelta

import numpy as np
import streamlit as st
from markupsafe import Markup
from streamlit.runtime.uploaded_file_manager import UploadedFile

from mothwatch.dashboard import filters, markup, pictures, uploads, wording
from mothwatch.dashboard.identifying import Identified, identify_upload, keep
from mothwatch.dashboard.links import link, link_here
from mothwatch.dashboard.markup import Column, anchor
from mothwatch.dashboard.pictures import Shown
from mothwatch.dashboard.viewers import Viewer
from mothwatch.pipeline.captures.pictures import UnreadablePicture, encode_jpeg
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.crops import crop_bounds
from mothwatch.pipeline.vision.findings import Name
from mothwatch.pipeline.vision.identification import Finding
from mothwatch.pipeline.vision.locality import Locality
from mothwatch.pipeline.vision.taxonomy import UNNAMED
from mothwatch.storage.home import Home

LATEST = "latest-upload"
SMALLEST_CLOSE_UP = 0.35


def draw(home: Home, viewer: Viewer) -> None:
    kept = "It is kept only if you ask for that." if viewer.reviewer else "It is not kept."
    markup.heading(
        "Identify a photo", f"Best from above, with the moth sharp and filling the picture. {kept}"
    )
    allowance = uploads.admit(bool(viewer.reviewer))
    upload = st.file_uploader(
        "A photo",
        ["jpg", "jpeg", "png"],
        key="photo",
        on_change=st.query_params.clear,
        label_visibility="collapsed",
    )
    if wait := allowance.seconds_to_wait():
        markup.note(
            f"That was a lot of photos. The next is taken in {wording.duration(wait / 3600)}.", "notice"
        )
    if upload is None:
        st.session_state.pop(LATEST, None)
        return
    try:
        identified = _identified(home, upload)
    except UnreadablePicture as cause:
        return markup.note(f"{upload.name} cannot be read: {cause}.", "notice")
    findings = identified.findings
    number = filters.asked_number("insect", len(findings))
    moth = findings[number - 1] if findings else None
    left, right = st.columns(2)
    with left:
        _photo(identified, number)
    with right:
        if not (moth and moth.name):
            return _no_moth(moth)
        _names(identified, moth.name)
        _parts(identified, moth)
    if viewer.reviewer:
        _observation(home, identified, moth, viewer.reviewer, f"{upload.file_id}-{number}")


def _identified(home: Home, upload: UploadedFile) -> Identified:
    file, identified = st.session_state.get(LATEST, (None, None))
    if file != upload.file_id:
        with st.spinner("Looking at it. The first photo takes longer, since the model has to be loaded."):
            identified = identify_upload(home, upload.getvalue())
            st.session_state[LATEST] = upload.file_id, identified
    return identified


def _photo(identified: Identified, chosen: int) -> None:
    size = np.tile([identified.width, identified.height], 2)
    boxes = [
        Shown(
            pictures.called(one.kind, identified.taxon(one.name.taxon) if one.name else None),
            link_here(insect=number),
            number == chosen,
            kind=one.kind,
            place=pictures.place(*np.clip(one.box / size, 0, 1)),
        )
        for number, one in enumerate(identified.findings, 1)
    ]
    several = f"{len(boxes)} things were found. Click a box for its name." if len(boxes) > 1 else ""
    with markup.card("photo", "Your photo", several):
        picture = pictures.for_the_screen(identified.photo.jpeg)
        markup.show("frame", picture=picture, boxes=boxes, ratio=f"{size[0] / size[1]:.4f}", caption="")


def _no_moth(finding: Finding | None) -> None:
    title = "This does not look like a moth" if finding else "No moth was found"
    with markup.card("names", title):
        markup.note("If there is one, try a sharper photo, or crop this one to the moth.", "empty")


def _names(identified: Identified, name: Name) -> None:
    region = identified.model.region
    if name.taxon != UNNAMED:
        title = markup.taxon_name(identified.taxon(name.taxon), remainder=True)
        verdict = f"{wording.share(name.confidence, 1)} sure."
        verdict += " No species is likely enough to be given." * (name.rank in ("genus", "family"))
    elif region and identified.model.region_notice(Locality(*identified.photo.place or ())):
        title = Markup("A moth that the model cannot name")
        verdict = f"The photo was taken outside {region.name}, whose moths the model knows."
    else:
        title = Markup("A moth that the model cannot name")
        verdict = "It is like none of the known species, or the photo shows too little."
    with markup.card("names", title, verdict):
        rows = [
            (
                markup.taxon_name(identified.taxon(one.taxon)),
                markup.meter(one.probability) + wording.share(one.probability, 1),
            )
            for one in name.candidates
        ]
        markup.table([Column("The closest"), Column("Confidence", "number")], rows)
        markup.note(
            f"These share 100% among the {len(identified.model.taxa):,} kinds that the model knows. "
            "A moth that it does not know still has closest ones, so trust the heading over the list."
        )


def _parts(identified: Identified, moth: Finding) -> None:
    crop = identified.crop(moth)
    x0, y0, x1, _ = crop_bounds(moth.box)
    parts = np.clip((np.reshape(moth.parts, (-1, 4)) - (x0, y0, x0, y0)) / (x1 - x0), 0, 1)
    picture = markup.data_url(encode_jpeg(crop), "jpeg")
    title = "The parts that decided"
    explanation = "The name rests on the whole moth and on a closer look at each of these."
    if not len(parts):
        title, explanation = "What the model saw", "This model judges the whole moth at once."
    with markup.card("parts", title, explanation):
        shown = [Shown(Markup(), None, False, picture, [pictures.place(*part) for part in parts], "Whole")]
        for number, part in enumerate(parts, 1):
            side = max(*(part[2:] - part[:2]), SMALLEST_CLOSE_UP)
            corner = np.clip((part[:2] + part[2:] - side) / 2, 0, 1 - side)
            left, top, right, bottom = (np.append(corner, corner + side) * len(crop)).round().astype(int)
            piece = markup.data_url(encode_jpeg(crop[top:bottom, left:right]), "jpeg")
            outline = pictures.place(*(part - np.tile(corner, 2)) / side)
            shown.append(Shown(Markup(), None, False, piece, [outline], f"Part {number}"))
        markup.show("gallery", crops=shown)


def _observation(home: Home, identified: Identified, moth: Finding, observer: str, key: str) -> None:
    photo = identified.photo
    explanation = (
        "It appears on the species’ map, never in counts or trends, and helps to teach the model once it "
        "has been reviewed."
    )
    if offered := " and ".join(["date"] * bool(photo.day) + ["place"] * bool(photo.place)):
        explanation += f" The photo gave its {offered}; change whatever you like."
    latitude, longitude = photo.place or (None, None)
    # The photographer's today may be this machine's tomorrow.
    latest = date.today() + timedelta(days=1)
    with markup.card("observation", "Keep it as an observation", explanation):
        with st.form(f"observation-{key}", enter_to_submit=False, border=False):
            with filters.bar("observation"):
                taken = photo.day if photo.day and photo.day <= latest else None
                day = st.date_input("Date", taken, filters.EARLIEST, latest, format="YYYY-MM-DD")
                latitude = _degrees("Latitude (south is negative)", 90.0, latitude)
                longitude = _degrees("Longitude (west is negative)", 180.0, longitude)
                if photo.place and st.checkbox("Leave the place out"):
                    latitude = longitude = None
            consents = st.checkbox(
                "I agree that this photo is stored with this date and place, shown to the reviewers, and "
                "used to teach the model. The stored copy has none of the camera’s hidden details (EXIF)."
            )
            if not st.form_submit_button("Save the observation", type="primary"):
                return
        try:
            if not consents:
                raise MothwatchError("it needs your agreement")
            if day is None:
                raise MothwatchError("it needs a date")
            if (latitude is None) != (longitude is None):
                raise MothwatchError("give both latitude and longitude, or neither")
            taxon = keep(home, identified, moth, observer, day, Locality(latitude, longitude))
        except MothwatchError as cause:
            return markup.note(f"Nothing was saved: {cause}.", "notice")
        ways = [anchor("Review its name", link("review", queue="observations"))]
        if latitude is not None:
            ways.append(anchor("The page with its map", link("species", taxon=taxon.name)))
        markup.note("Saved. " + markup.joined(" · ", ways), "done")


def _degrees(label: str, most: float, offered: float | None) -> float | None:
    return st.number_input(label, -most, most, offered, 0.001, "%.5f")
