"""Names, times and files as stations really deliver them."""

import struct
from datetime import date, datetime, timedelta

import cv2
import numpy as np
import pytest

from mothwatch.pipeline.captures.pictures import decode
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.folder import Folder
from mothwatch.storage.frame_pictures import read_frame
from mothwatch.storage.network import read_network
from mothwatch.storage.record import known_stations
from tests.orchestration.scenes import EVENING, ONE_MOTH, encoded, scene
from tests.requirements import reference_data


def test_times_from_names_exif_and_counters(site):
    site.put("a/2019-08-25/63-20190825235959-00.jpg")
    site.put("a/2019-08-26/63-20190826004553-01.jpg")
    site.put("a/2019-08-26/63-20190826004553-00.jpg")
    site.put("a/2021-10-14_Garden_10.JPG")
    site.put("a/2021-10-14_Garden_9.JPG")
    site.put("a/DSC_0390.JPG", time="2022:07:20 02:28:16")
    site.put("a/20230124191342.jpg", time="2023:01:24 21:00:00")
    for name in ("IMG_0001", "19700101000512", "20000101000512", f"{date.today().year + 2}0101220000"):
        site.put(f"a/{name}.jpg")
    assert site.run().succeeded
    assert site.rows(
        "SELECT night::TEXT, key[-6:], captured_at::TEXT FROM frames "
        "WHERE night NOT NULL ORDER BY 1, position"
    ) == [
        ("2019-08-25", "00.jpg", "2019-08-25 23:59:59"),
        ("2019-08-25", "00.jpg", "2019-08-26 00:45:53"),
        ("2019-08-25", "01.jpg", "2019-08-26 00:45:53"),
        ("2021-10-14", "_9.JPG", None),
        ("2021-10-14", "10.JPG", None),
        ("2022-07-19", "90.JPG", "2022-07-20 02:28:16"),
        ("2023-01-24", "42.jpg", "2023-01-24 19:13:42"),
    ]
    assert site.column("SELECT frames FROM nights ORDER BY night") == [3, 2, 1, 1]
    reasons = site.column("SELECT problem FROM frames WHERE night IS NULL ORDER BY key")
    assert [reason.split()[-1] for reason in reasons] == ["reset", "reset", "future", "EXIF"]
    messages = " ".join(site.column("SELECT message FROM health"))
    assert "name and EXIF disagree" in messages
    assert "4 frames are set aside" in messages
    assert not site.run().due
    assert site.frames_read == []


def test_what_is_no_frame_is_skipped_and_what_is_broken_is_listed(site):
    good = site.night(frames=12)[0].read_bytes()
    for name in (
        "._20240601220500.jpg",
        ".DS_Store",
        "Thumbs.db",
        "x.log",
        "x.mp4",
        "20240601220500.jpg.part",
    ):
        site.put(f"a/{name}", good)
    for name in ("patches/20240601220500.jpg", "20240601220500_crop.jpg", "20240601220500_overlay.jpg"):
        site.put(f"a/{name}")
    size = good.index(b"\xff\xc0") + 5
    site.put("a/20240601220200.jpg", b"")
    site.put("a/20240601220210.jpg", good[: len(good) // 2])
    site.put("a/20240601220220.jpg", good[:size] + struct.pack(">HH", 30000, 30000) + good[size + 4 :])
    assert site.run().succeeded
    empty, truncated, huge = site.column("SELECT problem FROM frames WHERE problem NOT NULL ORDER BY key")
    assert ("empty" in empty, "truncated" in truncated, "200 megapixels" in huge) == (True, True, True)
    assert site.rows("SELECT frames, files FROM nights") == [(12, 15)]


def test_formats_and_awkward_names_are_read(site):
    site.put("a/20240601220000 #1 100%.JPG", mode="L")
    site.put("a/é 'x' \"y\"/20240601220010.jpeg", mode="CMYK")
    site.put("a/20240601220020.png", kind="PNG")
    site.run()
    assert site.column("SELECT frames FROM nights") == [3]


def test_copies_and_exposures_count_once_but_other_stations_count(site):
    data = site.put("a/ríoAzul_2025_04_12__19_01_23_HDR0.jpg").read_bytes()
    site.put("a/ríoAzul_2025_04_12__19_01_23_HDR1.jpg")
    site.put("a/ríoAzul_2025_04_12__19_01_23_HDR2.jpg", encoded(np.full((540, 960, 3), 255, np.uint8)))
    site.put("a/copy/ríoAzul_2025_04_12__19_01_23_HDR0.jpg", data)
    site.put("a/20250412190500.jpg", data)
    site.put("b/ríoAzul_2025_04_12__19_01_23_HDR0.jpg", data)
    site.run()
    assert site.column("SELECT key FROM frames WHERE problem IS NULL ORDER BY key") == [
        f"{station}/ríoAzul_2025_04_12__19_01_23_HDR0.jpg" for station in "ab"
    ]
    # One capture is a short night, but the burnt-out exposure is no fault.
    assert site.column("SELECT finding FROM health") == ["short_night"] * 2


def test_a_turned_picture_has_upright_boxes_and_crops(site):
    upright = scene(ONE_MOTH)
    site.put("a/20240601220000.jpg", encoded(np.rot90(upright), orientation=6))
    site.run()
    assert site.rows("SELECT width, height FROM frames") == [(960, 540)]
    assert site.rows("SELECT (x0 + x1) / 2, (y0 + y1) / 2 FROM detections") == [
        pytest.approx((300, 200), abs=20)
    ]
    crop = decode(site.column("SELECT jpeg FROM views")[0]).pixels
    shown = decode(read_frame(site.home, "a", EVENING.date(), "a/20240601220000.jpg")).pixels
    _, fit, _, corner = cv2.minMaxLoc(cv2.matchTemplate(shown, crop, cv2.TM_CCOEFF_NORMED))
    assert fit > 0.9
    assert np.add(corner, len(crop) / 2) == pytest.approx((300, 200), abs=20)


def test_64_megapixels_in_the_middle_of_a_night(site):
    site.night(ONE_MOTH, frames=2)
    site.put("a/20240601220020.jpg", encoded(cv2.resize(scene(ONE_MOTH, 99), (10667, 6000))))
    assert site.run().succeeded
    assert site.column("SELECT frames FROM nights") == [3]
    assert site.column("SELECT frames FROM individuals") == [3]


def test_a_camera_on_utc_gets_local_nights_once_that_is_said(site):
    site.night(frames=4, start=datetime(2024, 6, 1, 10, 30), seconds=3 * 3600)
    site.run()
    assert site.column("SELECT night FROM nights ORDER BY night") == ["2024-05-31", "2024-06-01"]
    assert "`clock` in stations.csv" in " ".join(site.column("SELECT message FROM health"))
    site.put("stations.csv", "station,latitude,longitude,timezone,clock\na,35.7,139.7,Asia/Tokyo,UTC")
    site.run()
    assert site.frames_read == []
    assert site.rows("SELECT night, status, hours, started_at FROM nights") == [
        (date(2024, 6, 1), "complete", 9, datetime(2024, 6, 1, 19, 30))
    ]
    assert site.tables() == site.clean_tables()


def test_a_correction_moves_frames_that_are_long_gone_and_keeps_their_moths(site):
    paths = site.night(ONE_MOTH) + site.night([(4, 700, 350, 0)], day=1)
    paths += site.night([(8, 500, 300, 0)], start=datetime(2024, 6, 3, 22))
    site.run()
    before = site.rows("SELECT individual, night, taxon FROM individuals ORDER BY night")
    for path in paths:
        path.unlink()
    for hours, days in ((24, 1), (24 * 365 * 50, None), (0, 0)):
        site.put("clock-corrections.csv", f"station,from,to,add_hours\na,2024-06-01,2024-06-03,{hours}")
        assert site.run().succeeded
        moved = (
            [] if days is None else [(one, night + timedelta(days), taxon) for one, night, taxon in before]
        )
        assert site.rows("SELECT individual, night, taxon FROM individuals ORDER BY night") == moved
        assert site.column("SELECT count(*) FROM frames") == [9]
        assert not site.run().due
    assert len(before) == 3
    assert not list(site.home.record.glob("nights/a/moving/*"))


def test_a_card_that_counts_from_one_again_loses_no_night(site):
    site.put("a/DSC_0001.JPG", time="2024:06:01 22:00:00")
    site.put("a/DSC_0002.JPG", b"half an upl")
    site.run()
    site.put("a/DSC_0001.JPG", time="2024:06:09 22:00:00")
    site.put("a/DSC_0002.JPG", time="2024:06:09 22:00:10")
    site.run()
    assert site.column("SELECT night FROM frames ORDER BY night") == [
        "2024-06-01",
        "2024-06-09",
        "2024-06-09",
    ]
    assert read_frame(site.home, "a", date(2024, 6, 1), "a/DSC_0001.JPG") is None


def test_the_real_stations(site):
    site.source = reference_data("stations")
    assert site.run(stations=("ammod", "dslr", "mothbox-overexposed", "vermont", "cyprus")).succeeded
    assert site.rows("SELECT station, night::TEXT, status = 'unusable' FROM nights ORDER BY ALL") == [
        ("ammod", "2020-08-08", False),
        ("ammod", "2021-07-02", False),
        ("cyprus", "2022-09-16", False),
        ("cyprus", "2022-09-23", False),
        ("dslr", "2022-07-19", True),
        ("mothbox-overexposed", "2024-03-09", True),
        ("vermont", "2022-06-22", False),
    ]
    assert set(site.column("SELECT station FROM abundance")) - {"vermont"} == {"ammod", "cyprus"}
    assert site.column("SELECT DISTINCT station FROM stayed_put") == ["cyprus"]


def test_a_folder_above_or_below_the_source_makes_no_second_station(site):
    site.night(station="heath/card 1/DCIM")
    site.run()

    def stations(folder):
        return list(read_network(Folder(str(folder)), known_stations(site.home)).folders)

    assert stations(site.source / "heath") == ["heath"]
    for folder in (site.source / "heath/card 1", site.source / "heath/card 1/DCIM", site.source.parent):
        with pytest.raises(MothwatchError, match="reads as heath, and count their moths twice"):
            stations(folder)
    site.night(station="card/DCIM/100WSCIM")
    with pytest.raises(MothwatchError, match="one camera's card"):
        stations(site.source / "card/DCIM")


def test_an_unread_sheet_and_missing_coordinates_are_pointed_out(site):
    site.night(frames=1)
    site.put("Stations.xlsx", b"PK")
    unread, unplaced = site.run().notices
    assert unread == "Stations.xlsx is not read; save it as stations.csv."
    assert unplaced.startswith("No coordinates in stations.csv for a. ")
    site.put("stations.csv", "station,latitude,longitude\na,52,5")
    assert site.run().notices == []
