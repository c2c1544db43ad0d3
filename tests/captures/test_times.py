from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mothwatch.pipeline.captures.clock import place
from mothwatch.pipeline.captures.names import is_frame_name, may_be_station, may_hold_frames
from mothwatch.pipeline.captures.stations import Correction, Deployment, Station
from mothwatch.pipeline.captures.timestamps import day_in_name, time_in_name

TODAY = date(2026, 12, 1)
TIMES = st.datetimes(datetime(2006, 1, 1), datetime(2026, 1, 1)).map(lambda t: t.replace(microsecond=0))


def station(**deployment):
    return Station(name="a", deployments=(Deployment(**deployment),))


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("01-20231110214539-snapshot.jpg", "2023-11-10 21:45:39"),
        ("20220622000459-108-snapshot.jpg", "2022-06-22 00:04:59"),
        ("63-20190826004553-01.jpg", "2019-08-26 00:45:53"),
        ("20230124191342.jpg", "2023-01-24 19:13:42"),
        ("unit7-20260806T025318.jpg", "2026-08-06 02:53:18"),
        ("ríoAzul_2025_04_12__19_01_23_HDR0.jpg", "2025-04-12 19:01:23"),
        ("ManFocus_box08_240309200409.jpg", "2024-03-09 20:04:09"),
        ("NSCF----_250927194802_0017.JPG", "2025-09-27 19:48:02"),
        ("Lepmon#SN010099_BR_BR_2026-05-14_T_2255.jpg", "2026-05-14 22:55:00"),
        ("cam_2025-06-01_22-15-03-123456.jpg", "2025-06-01 22:15:03"),
        ("2021-01-01/IMG_20250601_221503.jpg", "2025-06-01 22:15:03"),
        ("2019-20250601221503123.jpg", "2025-06-01 22:15:03"),
        ("202506012215.jpg", "2025-06-01 22:15:00"),
        ("cam_200612221503.jpg", "2020-06-12 22:15:03"),
        ("19700101000512.jpg", "1970-01-01 00:05:12"),
        ("2021-10-14_Garden_4938.JPG", None),
        ("2021-07-02_0007.JPG", None),
        ("2023_WS1_0611_0310_WSCT3059.JPG", None),
        ("DSC_0390.JPG", None),
        ("20231345214539.jpg", None),
    ],
)
def test_time_in_name(name, time):
    assert time_in_name(name) == (time and datetime.fromisoformat(time))


@given(
    TIMES,
    st.sampled_from(["%Y%m%d%H%M%S", "%Y-%m-%d_%H-%M-%S", "%Y%m%dT%H%M%S", "%Y_%m_%d__%H_%M_%S"]),
    st.integers(0, 999),
)
def test_any_time_is_read_between_counters(time, spelling, counter):
    assert time_in_name(f"{counter}-{time:{spelling}}-{counter}.jpg") == time


@given(st.text())
def test_no_name_breaks_the_reader(name):
    assert time_in_name(name) is None or any(map(str.isdigit, name))


def test_a_date_alone_names_the_night():
    placement = place(day_in_name("2020_08_08_Lichtfang_6863.JPG"), station(), TODAY)
    assert (placement.night, placement.local) == (date(2020, 8, 8), None)


@given(TIMES, st.sampled_from(["America/Panama", "Asia/Tokyo", "Europe/Berlin", "UTC-03:30"]))
def test_a_night_runs_from_local_noon_to_noon(time, zone):
    placement = place(time, station(timezone=zone, clock="UTC"), TODAY)
    noon = datetime.combine(placement.night, datetime.min.time()) + timedelta(hours=12)
    assert placement.utc == time
    assert noon <= placement.local < noon + timedelta(days=1)


@pytest.mark.parametrize(
    ("evening", "morning", "hours"),
    [
        ("2023-12-31 22:00", "2024-01-01 05:00", 7),
        ("2024-02-28 22:00", "2024-02-29 05:00", 7),
        ("2024-02-29 22:00", "2024-03-01 05:00", 7),
        ("2024-03-30 22:00", "2024-03-31 05:00", 6),
        ("2024-10-26 22:00", "2024-10-27 05:00", 8),
    ],
)
def test_one_night_of_its_true_length(evening, morning, hours):
    berlin = station(timezone="Europe/Berlin")
    first, last = (place(datetime.fromisoformat(time), berlin, TODAY) for time in (evening, morning))
    assert first.night == last.night == date.fromisoformat(evening[:10])
    assert last.seconds - first.seconds == hours * 3600


@pytest.mark.parametrize(
    ("year", "reason"), [(1, "reset"), (1970, "reset"), (2000, "reset"), (9999, "future")]
)
def test_an_unbelievable_clock_is_set_aside(year, reason):
    placement = place(datetime(year, 1, 1, 3), station(timezone="Asia/Tokyo"), TODAY)
    assert placement.night is None
    assert reason in placement.problem


def test_a_correction_rescues_a_reset_clock():
    seconds = (datetime(2024, 6, 1, 21) - datetime(1970, 1, 1)).total_seconds()
    mended = Station(
        name="a", corrections=[Correction(start="1970-01-01", end="1970-02-01", seconds=seconds)]
    )
    assert place(datetime(1970, 1, 2, 4), mended, TODAY).local == datetime(2024, 6, 3, 1)


def test_by_products_are_no_frames():
    skipped = [
        "._x.jpg",
        ".DS_Store",
        "Thumbs.db",
        "a.log",
        "a.mp4",
        "a.jpg.part",
        "a_crop.jpg",
        "a_crop_12.jpg",
    ]
    assert not any(map(is_frame_name, [*skipped, "20240601220000_overlay.PNG"]))
    assert all(map(is_frame_name, ["a.JPG", "a.jpeg", "cropland_1.png", "cover_crop_20240601220000.jpg"]))
    assert not any(map(may_hold_frames, ["patches", "_crops", ".thumbnails", "@eaDir", "__MACOSX"]))
    assert all(map(may_be_station, ["cover crop", "=1+1", "<b>x", "O'Neil"]))
