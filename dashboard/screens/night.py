"""One station's night: its frames with their boxes, and its individuals."""

from dataclasses import replace
from datetime import date

import pandas as pd
import streamlit as st
from markupsafe import Markup

from mothwatch.dashboard import charts, filters, markup, palette, pictures, summaries, wording
from mothwatch.dashboard.links import link, link_here
from mothwatch.dashboard.markup import Column, Tile, anchor
from mothwatch.dashboard.moon import moon_tile
from mothwatch.dashboard.results import Results
from mothwatch.dashboard.selection import Selection, by_taxon, names_below
from mothwatch.dashboard.splitting import split_offer
from mothwatch.dashboard.viewers import current_viewer
from mothwatch.pipeline.vision.taxonomy import UNNAMED, Taxon
from mothwatch.storage.browse_counts import CAMERA, MANUAL, Counts
from mothwatch.storage.browse_observations import read_renames
from mothwatch.storage.browse_record import Crop, NightRecord, read_crops
from mothwatch.storage.verdicts import Ref

CROPS_PER_PAGE = 48
MOST_POINTS = 400
WITHIN_NIGHT = ("frame", "individual", "kind", "taxon", "exact")
KINDS = {"moth": "Moths", "other_insect": "Other insects", "fixture": "Fixtures"}


def draw(results: Results) -> None:
    counts = results.counts
    top = st.container()
    station, night = _choose(counts)
    with top:
        title = anchor(station, link("station", station=station))
        markup.heading(title + (f", night of {wording.day(night)}" if night else ""), tab=station)
    selection = Selection(stations=(station,), start=night, end=night)
    nights = selection.nights(counts)
    if night is None or nights.empty:
        return markup.note(
            "Nothing came from this station for this night. It is missing, not a zero.", "empty"
        )
    camera, manual = (nights[nights["method"] == method] for method in (CAMERA, MANUAL))
    shown = camera if len(camera) else manual
    selection = selection.but(method=shown.iloc[0]["method"])
    markup.tiles(
        _status_tile(shown.iloc[0]),
        summaries.moths_tile(selection, shown),
        summaries.species_tile(selection, shown, by_taxon(counts, shown)),
        summaries.unnamed_tile(selection, shown),
        moon_tile(night, counts.stations.loc[station, "latitude"]),
    )
    if len(camera):
        _camera_night(results, station, night, camera)
    if len(manual):
        with markup.card("manual", "Manual count", "Imported trap records, which come without pictures."):
            summaries.names_table(counts, selection.but(method=MANUAL), by_taxon(counts, manual))


def _choose(counts: Counts) -> tuple[str, date | None]:
    nights = counts.nights
    # Without a choice, the page opens on the latest night that has moths to show.
    telling = nights.assign(shown=(nights["method"] == CAMERA) & (nights["moths"] > 0))
    best = telling.nlargest(1, ["shown", "night", "moths"])["station"]
    with filters.bar():
        names = {name: name for name in counts.stations.index}
        station = filters.one_of(
            "Station", "station", names, next(iter([*best, *names])), ("night", *WITHIN_NIGHT)
        )
        own = (
            nights[nights["station"] == station]
            .drop_duplicates("night")
            .sort_values("night", ascending=False)
        )
        statuses = dict(zip(own["night"].dt.date, own["status"], strict=True))
        if (night := filters.asked_date("night") or next(iter(statuses), None)) is None:
            return station, None
        labels = {
            str(day): wording.day(day) + ("" if status == "complete" else f" ({status})")
            for day, status in sorted(({night: "missing"} | statuses).items(), reverse=True)
        }
        st.selectbox(
            "Night",
            labels,
            format_func=labels.__getitem__,
            **filters.in_url("night", str(night), WITHIN_NIGHT),
        )
        markup.steps(statuses, night, lambda day: link("night", station=station, night=day))
    return station, night


def _status_tile(row: markup.Row) -> Tile:
    detail = summaries.night_effort(row)
    if row["status"] == "unusable":
        detail = "too few good frames"
    elif row["trigger"] == "motion":
        detail += ", on motion only"
    elif row["interval_seconds"] > 0:
        detail += f", one every {wording.duration(row['interval_seconds'] / 3600)}"
    return Tile("Effort", row["status"].capitalize(), detail)


def _camera_night(results: Results, station: str, night: date, camera: pd.DataFrame) -> None:
    _remarks(results, station, night, camera.iloc[0])
    record = results.night(station, night)
    if record.frames.empty:
        return markup.note("This night’s frames are not in the record.", "empty")
    if results.public:
        # What is no moth may be a piece of a banner that gives the station's position.
        record = replace(record, individuals=record.individuals[record.individuals["kind"] == "moth"])
    chosen = filters.asked_one("individual", set(record.individuals["individual"]))
    views = read_crops(results.home, station, night, [chosen], best_only=False) if chosen else []
    numbers = {key: number for number, key in enumerate(record.frames["key"].tolist(), 1)}
    usable = camera.iloc[0]["status"] != "unusable"
    left, right = st.columns([2, 1])
    with right:
        if views:
            _individual(results, views, numbers)
        else:
            _names(results.counts, record, camera, usable)
            if usable:
                _through_the_night(record.frames, results.public)
    if usable:
        _individuals(results, station, night, record, chosen)
    # Last, since the picture may have to come from a slow bucket.
    with (
        left,
        markup.card(
            "frames", "Frames", "Drag through the night, or use the arrow keys. Click a box for its insect."
        ),
    ):
        fullest = int(record.frames["moths"].where(record.frames["problem"].isna(), -1).argmax()) + 1
        _viewer(
            results, station, night, numbers.get(views[0].key or "", fullest) if views else fullest, chosen
        )


def _remarks(results: Results, station: str, night: date, row: markup.Row) -> None:
    findings = results.health.findings
    own = findings[(findings["station"] == station) & (findings["night"] == pd.Timestamp(night))]
    lines = [
        Markup("<b>{}:</b> {}.").format(
            wording.problem_title(one["finding"]), markup.message(one["message"].rstrip("."))
        )
        for one in markup.records(own)
    ]
    if row["status"] == "unusable":
        lines.append(Markup("This night counts as missing, never as a zero."))
    elif row["status"] == "partial":
        lines.append(Markup("Its moths are shown, but left out of nightly means and trends."))
    if not row["species_named"]:
        lines.append(
            Markup("The station lies outside the model’s region, so only reviewers’ names are given.")
        )
    if lines:
        markup.note(Markup("<br>").join(lines), "notice")


@st.fragment
def _viewer(results: Results, station: str, night: date, opening: int, chosen: str | None) -> None:
    # A fragment outlives the page's check of who is looking.
    if not (results.public or current_viewer().reviewer):
        st.rerun()
    frames = results.night(station, night).frames
    number = filters.asked_number("frame", len(frames), opening)
    frame = frames.iloc[number - 1]
    when = f" at {frame['captured_at']:%H:%M:%S}" if pd.notna(frame["captured_at"]) else ", time unknown"
    label = f"Frame {number:,} of {len(frames):,}{when}"
    if len(frames) > 1:
        st.slider(label, 1, len(frames), **filters.in_url("frame", number))
    else:
        markup.note(label)
    pictures.frame_with_boxes(results, station, night, frame, chosen)
    if chosen and not results.public:
        split_offer(results.home, Ref(station, night, chosen), frames["key"].tolist(), frame["key"])


def _names(counts: Counts, record: NightRecord, camera: pd.DataFrame, usable: bool) -> None:
    with markup.card("count", "The night’s count", "Peak is the most on one frame."):
        names = by_taxon(counts, camera).drop(columns="nights")
        if not usable:
            return markup.note("An unusable night has no count.", "empty")
        if names.empty:
            return markup.note("The frames were usable and showed no moth: a true zero.", "empty")
        names["peak"] = names["taxon"].map(record.peaks)
        rows = [
            (
                anchor(
                    markup.taxon_name(counts.taxa[row["taxon"]], True), link("species", taxon=row["taxon"])
                ),
                anchor(
                    row["moths"], link_here(taxon=row["taxon"], exact="yes", kind=None, page=None), stay=True
                ),
                wording.number(row["peak"]),
            )
            for row in markup.records(names)
        ]
        markup.table(
            [Column("Name"), Column("Moths", "number"), Column("Peak", "number")], rows, scrolls=True
        )
        markup.download("count", names)


def _individual(results: Results, views: list[Crop], numbers: dict[str, int]) -> None:
    counts, one = results.counts, views[0]
    stay = wording.counted(one.frames, "frame")
    if one.first_seen and one.last_seen:
        stay += f", {one.first_seen:%H:%M:%S} to {one.last_seen:%H:%M:%S}"
    back = anchor("Back to the count", link_here(individual=None), stay=True)
    if not results.public:
        address = link("review", queue="one", station=one.station, night=one.night, individual=one.individual)
        back = anchor("Review it", address) + " · " + back
    name = pictures.individual_name(counts, one.kind, one.taxon)
    title = anchor(name, link("species", taxon=one.taxon) if one.taxon in counts.taxa else None)
    with markup.card("individual", title, f"On {stay}. " + back):
        pictures.views(views, numbers)
        if one.candidates:
            known = {**counts.known, **read_renames(results.home)}
            rows = [
                (
                    markup.taxon_name(known.get(taxon) or Taxon(label="", name=taxon)),
                    wording.share(chance, 1),
                )
                for taxon, chance in one.candidates
            ]
            markup.table([Column("Closest species that the model knows"), Column("Score", "number")], rows)
            markup.note(
                "A moth that the model does not know still has closest species, so these are not names."
            )
        markup.note("Its id is " + markup.code(one.individual))


def _individuals(
    results: Results, station: str, night: date, record: NightRecord, chosen: str | None
) -> None:
    counts, everything = results.counts, record.individuals
    kind = filters.asked_one("kind", KINDS) or "moth"
    taxon = filters.asked_one("taxon", counts.taxa) if kind == "moth" else None
    exact, with_parts = "exact" in st.query_params, st.query_params.get("parts") != "off"
    rows = everything[everything["kind"] == kind]
    title: object = KINDS[kind]
    if taxon:
        rows = rows[rows["taxon"].isin([taxon] if exact else names_below(counts, taxon))]
        title = markup.taxon_name(counts.taxa[taxon], remainder=exact)
    choices = [
        anchor(
            f"{label} ({(everything['kind'] == other).sum():,})",
            None if other == kind and not taxon else link_here(kind=other, taxon=None, exact=None, page=None),
            stay=True,
        )
        for other, label in KINDS.items()
        if other == "moth" or not results.public
    ]
    ordered = rows.assign(unnamed=rows["taxon"] == UNNAMED).sort_values(["unnamed", "taxon"], kind="stable")
    page, pager = markup.paged(ordered, CROPS_PER_PAGE)
    crops = read_crops(results.home, station, night, page["individual"].tolist()) if len(page) else []
    explanation = "Each one’s best view."
    if any(crop.parts for crop in crops):
        explanation += " The yellow outlines are the parts that its name was judged by." * with_parts
        toggle = link_here(parts="off" if with_parts else None)
        choices.append(anchor("Hide the parts" if with_parts else "Show the parts", toggle, stay=True))
    if len(rows) and not results.public:
        these = Selection(taxon or UNNAMED, (station,), night, night, exact=bool(taxon) and exact)
        choices.append(
            anchor("Review or merge these", these.review_link() + f"&kind={kind}" * (kind != "moth"))
        )
    with markup.card("individuals", title, explanation):
        markup.chips(choices)
        if rows.empty:
            return markup.note("None was seen on this night.", "empty")
        pictures.night_gallery(counts, crops, chosen, with_parts)
        if pager:
            markup.note(pager)
        markup.download("individuals", rows)


def _through_the_night(frames: pd.DataFrame, public: bool) -> None:
    used = frames[frames["problem"].isna()]
    if len(used) < 3:
        return
    with markup.card("presence", "Moths on the sheet", "Click a dot for its frame."):
        fullest = used.groupby(used.index * MOST_POINTS // len(frames))["moths"].idxmax()
        shown = used.loc[fullest]
        timed, numbers = shown["captured_at"].notna().all(), (shown.index + 1).tolist()
        here = link_here(frame=None, individual=None)
        trace = {
            "type": "scatter",
            "mode": "markers",
            "x": shown["captured_at"].astype(str).tolist() if timed else numbers,
            "y": shown["moths"].tolist(),
            "marker": {"color": palette.BLUE, "size": 7 if len(shown) < 80 else 4},
            "customdata": [f"{here}&frame={number}" for number in numbers],
            **charts.hovers(
                [f"Frame {n:,}" for n in numbers], [wording.counted(n, "moth") for n in shown["moths"]]
            ),
        }
        figure = charts.figure(
            [trace],
            height=150,
            xaxis={"showgrid": False, "nticks": 4, "tickangle": 0} | ({} if timed else {"title": "Frame"}),
            yaxis=charts.from_zero("Moths", shown["moths"].max(), whole=True),
        )
        columns = ["captured_at"] if public else ["key", "captured_at", "problem"]
        table = frames[columns].assign(moths=used["moths"].astype("Int64"))
        charts.show("frames", figure, table)
