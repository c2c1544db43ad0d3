from datetime import timedelta
from unittest.mock import patch

import cv2
import numpy as np

from benchmarks.rig import frame_name
from mothwatch.storage.night_reader import open_night
from mothwatch.storage.record import StationRecord
from tests.orchestration.scenes import EVENING, ONE_MOTH, THREE_MOTHS, encoded, scene

MOTHS = """SELECT coalesce(sum(individuals), 0) FROM nights LEFT JOIN abundance USING (station, night)
           GROUP BY night ORDER BY night"""


def test_resting_moths_count_once_and_an_empty_sheet_is_a_zero(site):
    site.night(THREE_MOTHS)
    site.night(day=1)
    site.run()
    assert site.column(MOTHS) == [3, 0]
    assert site.column("SELECT status FROM nights") == ["complete"] * 2
    assert site.rows("SELECT count(*), count(DISTINCT individual) FROM detections") == [(9, 3)]
    assert site.rows("SELECT DISTINCT first_seen, last_seen FROM individuals") == [
        (EVENING, EVENING + timedelta(seconds=20))
    ]


def test_spoiled_nights_are_missing_and_a_short_one_is_partial(site):
    site.night(frames=4, seconds=2 * 3600)
    site.night(ONE_MOTH, frames=2, seconds=2 * 3600, day=1)
    pixels = scene(THREE_MOTHS)
    for day, spoiled in enumerate(
        (pixels // 12, cv2.GaussianBlur(pixels, (0, 0), 7), cv2.multiply(pixels, (4,) * 4)), 2
    ):
        site.put(f"a/{frame_name(EVENING + timedelta(day))}", encoded(spoiled))
    site.run()
    assert site.rows("SELECT status, finding FROM nights LEFT JOIN health USING (night) ORDER BY night") == [
        ("complete", None),
        ("partial", "short_night"),
        ("unusable", "lamp_off"),
        ("unusable", "fogged"),
        ("unusable", "burnt_out"),
    ]
    assert site.column("SELECT night FROM abundance") == ["2024-06-02"]


def test_a_camera_that_freezes_has_a_short_night(site):
    site.night(frames=4, seconds=3600)
    first, *rest = site.night(frames=4, seconds=3600, day=1)
    for path in rest:
        path.write_bytes(first.read_bytes())
    site.run()
    assert site.column("SELECT status FROM nights ORDER BY night") == ["complete", "partial"]


def test_300_moths_on_one_frame_are_all_stored(site):
    small = cv2.resize(scene(ONE_MOTH)[140:260, 240:360], (80, 80))
    pixels = np.tile(small, (13, 24, 1))
    site.put("a/20240601220000.jpg", encoded(pixels))
    # Naming so many takes minutes, and the question is whether the frame passes and keeps its boxes.
    with patch("mothwatch.orchestration.computing.find_individuals", return_value=[]):
        site.run()
    with open_night(StationRecord(site.home, "a").path(EVENING.date())) as file:
        (frame,) = file.frames()
    assert frame.problem is None
    assert len(frame.content.detections) >= 300


def test_a_dead_moth_counts_once_in_whatever_order_the_nights_come(site):
    site.night()
    site.night(ONE_MOTH, day=1)
    site.night(ONE_MOTH, day=2)
    site.night(ONE_MOTH, day=3)
    site.night([(4, 300, 200, 20)], day=4)
    for day in (3, 0, 4, 2, 1):
        night = EVENING.date() + timedelta(day)
        site.run(first=night, last=night)
    assert site.column(MOTHS) == [0, 1, 0, 0, 1]
    assert site.column("SELECT kind FROM individuals ORDER BY night") == [
        "moth",
        "fixture",
        "fixture",
        "moth",
    ]
    assert site.tables() == site.clean_tables()


def test_a_station_abroad_or_with_a_checklist(site):
    for station in ("abroad", "listed"):
        site.night(ONE_MOTH, frames=1, station=station)
    site.put("local.csv", "Noctua pronuba\n")
    site.put("stations.csv", "station,latitude,longitude,checklist\nabroad,9.2,-79.8,\nlisted,52,5,local.csv")
    (notice,) = site.run().notices
    assert notice.startswith("abroad: ")
    assert site.rows(
        "SELECT species_named, taxon FROM nights LEFT JOIN checklists USING (checklist) ORDER BY station"
    ) == [
        (False, None),
        (True, "Noctua pronuba"),
    ]
    assert site.column(
        "SELECT count(*) FROM abundance WHERE rank = 'species' AND taxon <> 'Noctua pronuba'"
    ) == [0]
