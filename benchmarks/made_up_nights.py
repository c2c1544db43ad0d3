"""Simulated nights without pictures: boxes and embeddings are made up, and all that follows them is real."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cache

import numpy as np
from numpy.typing import NDArray

from mothwatch.orchestration.computing import NightTask, compute_night
from mothwatch.pipeline.captures.clock import place
from mothwatch.pipeline.captures.frames import Content, Frame
from mothwatch.pipeline.captures.nights import Night, digest, fingerprint
from mothwatch.pipeline.captures.pictures import encode_jpeg
from mothwatch.pipeline.captures.quality import measure
from mothwatch.pipeline.captures.stations import Deployment, Station
from mothwatch.pipeline.vision.findings import Detections, View
from mothwatch.pipeline.vision.head import unit
from mothwatch.pipeline.vision.model import Model
from mothwatch.storage.home import Home
from mothwatch.storage.models import load_model
from mothwatch.storage.publishing import publish
from mothwatch.storage.rebuild import ensure_database
from mothwatch.storage.record import StationRecord

WIDTH, HEIGHT, SIDE, PITCH = 4000, 3000, 100, 190
PER_ROW = WIDTH // PITCH - 1
EUROPE = Station(name="meadow", deployments=(Deployment(latitude=52.2, longitude=0.1),))
PANAMA = Station(name="forest", deployments=(Deployment(latitude=9.2, longitude=-79.8),))


@dataclass(frozen=True)
class Visitor:
    species: str
    """A class of the shipped model, which it then looks like, or any other text for a stranger.
    Strangers such as "pale and large" and "pale and small" share a part of their looks."""
    frames: range | None = None
    spot: int | None = None


class Expired:
    """A source whose files are all gone."""

    address, name, requests_in_flight = "simulated", "simulated", 1

    def read(self, key: str, limit: int | None = None) -> None:
        return None


def made_up_night(
    station: Station,
    evening: date,
    visitors: Sequence[Visitor | str],
    frames: int = 6,
    model: Model | None = None,
    jitter: float = 0,
    crop_side: int = 16,
) -> Night:
    """`jitter` moves the boxes by up to that many pixels, as another detector would."""
    model = model or load_model()
    guests = [Visitor(one) if isinstance(one, str) else one for one in visitors]
    rng, shifts = np.random.default_rng([evening.toordinal(), len(station.name)]), np.random.default_rng(1)
    embeddings = [embedding(guest.species, rng) for guest in guests]
    looks = unit(rng.normal(size=(len(guests), 48))).astype(np.float16)
    crops = [encode_jpeg(rng.integers(0, 255, (crop_side, crop_side, 3), np.uint8)) for _ in guests]
    spots = np.array([at if guest.spot is None else guest.spot for at, guest in enumerate(guests)], int)
    # Nobody sits where anybody sat the night before, which would make a fixture of it.
    corners = (
        np.column_stack([spots % PER_ROW, spots // PER_ROW]) + 0.3 + evening.toordinal() % 3 / 4
    ) * PITCH
    stored, views = [], []
    for frame in range(frames):
        stamp = datetime.combine(evening, time(22)) + timedelta(minutes=frame)
        key = f"{station.name}/{stamp:%Y%m%d%H%M%S}.jpg"
        here = [at for at, guest in enumerate(guests) if guest.frames is None or frame in guest.frames]
        boxes = np.hstack([corners[here], corners[here] + SIDE])
        boxes = (boxes + shifts.uniform(-jitter, jitter, boxes.shape)).astype(np.float32)
        ones = np.ones(len(here), np.float32)
        kinds = np.outer(ones, np.array([0.9, 0.05, 0.05], np.float32))
        found = Detections(boxes, 0.9 * ones, kinds, SIDE * ones, looks[here])
        content = Content(digest(key.encode()), None, None, WIDTH, HEIGHT, None, _quality())
        content = replace(content, detector=model.detector.fingerprint, detections=found)
        stored.append(Frame(key, "1-1", "simulated", evening, stamp, place(stamp, station, evening), content))
        views += [
            View(key, tuple(box), crops[at], model.encoder.fingerprint, embeddings[at], ())
            for at, box in zip(here, boxes.tolist(), strict=True)
        ]
    night = compute_night(NightTask(station, evening, [], stored, views), Expired(), model)
    revision = fingerprint(night.header.revision, guests, jitter)
    return replace(night, header=night.header.model_copy(update={"revision": revision}))


def store(home: Home, station: Station, *nights: Night) -> None:
    ensure_database(home)
    record = StationRecord(home, station.name)
    record.save_settings(station)
    for night in nights:
        with record.lock(night.header.night):
            record.save(night)
    publish(home, [station.name])


def on_another_evening(night: Night, station: Station, evening: date) -> Night:
    """A quick copy, with frames and ids of its own."""
    shift, mark = evening - (night.header.night or evening), f"{station.name}/{evening}/"
    aside = (evening.toordinal() % 3 - (evening - shift).toordinal() % 3) * PITCH / 4
    frames = [
        replace(
            frame,
            key=mark + frame.key,
            placement=replace(frame.placement, night=evening, local=frame.placement.local + shift),
            content=replace(
                frame.content,
                digest=digest((mark + frame.key).encode()),
                detections=replace(found := frame.content.detections, boxes=found.boxes + aside),
            ),
        )
        for frame in night.frames
    ]
    individuals = [
        replace(
            one,
            id="m" + digest((mark + one.id).encode())[:15],
            views=tuple(
                replace(v, key=mark + v.key, box=tuple(edge + aside for edge in v.box)) for v in one.views
            ),
        )
        for one in night.individuals
    ]
    header = night.header.model_copy(update={"station": station.name, "night": evening})
    return replace(night, header=header, frames=frames, individuals=individuals)


def embedding(species: str, rng: np.random.Generator) -> NDArray:
    model, parts = load_model(), []
    known = [taxon.name for taxon in model.taxa]
    for branch, inverse in zip((model.head.whole, model.head.parts), _inverses(), strict=True):
        traits = (np.random.default_rng(zlib.crc32(one.encode())) for one in species.split(" and "))
        stranger = sum(trait.normal(size=len(inverse)) for trait in traits)
        mean = branch.means[known.index(species)] if species in known else unit(stranger)
        parts.append(
            branch.origin + (mean + 0.6 * unit(rng.normal(size=len(mean)))).astype(np.float32) @ inverse
        )
    return np.concatenate(parts).astype(np.float16)


@cache
def _inverses() -> list[NDArray]:
    head = load_model().head
    return [np.linalg.solve(w.T @ w, w.T) for w in (head.whole.whitening, head.parts.whitening)]


@cache
def _quality():
    sheet = np.full((540, 960, 3), 200, np.uint8)
    sheet[200:260, 300:360] = 40
    return measure(sheet)[0]
