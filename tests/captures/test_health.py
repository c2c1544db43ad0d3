from datetime import date, datetime, timedelta

import numpy as np
import pytest

from mothwatch.pipeline.captures.clock import place
from mothwatch.pipeline.captures.findings import silence, status_of
from mothwatch.pipeline.captures.frames import Content, Frame, arrange
from mothwatch.pipeline.captures.health import judge
from mothwatch.pipeline.captures.quality import Quality
from mothwatch.pipeline.captures.rhythm import rhythm_of
from mothwatch.pipeline.captures.stations import Deployment, Station
from mothwatch.pipeline.captures.summary import summarise

SOUND = Quality(brightness=210, burnt=0, contrast=100, edge=60, grain=1, texture=0.3)
FULL = np.arange(21, 29, 1 / 6)
BLOCKS = np.array([hour + minute / 60 for hour in (19, 21, 23, 26, 28) for minute in range(0, 60, 5)])
FINE = ("complete", [])


def verdicts(nights, deployments=({},), fault=lambda night, hour: None, quality=lambda night: SOUND, step=1):
    """`nights` holds each night's frame times, in hours from that day's start."""
    station = Station(name="a", deployments=[Deployment(**one) for one in deployments])
    by_night = {}
    for number, hours in enumerate(nights):
        for hour in hours:
            time = datetime(2024, 6, 1) + timedelta(days=number * step, seconds=round(hour * 3600))
            placement = place(time, station, date.max - timedelta(days=9))
            content = Content(str(time), fault(number, hour), quality=quality(number))
            frame = Frame(str(time), "1", "", date.min, time, placement, content)
            by_night.setdefault(placement.night, []).append(frame)
    summaries = {n: summarise(arrange(frames), n, station.deployment(n)) for n, frames in by_night.items()}
    judged = judge(station, summaries).values()
    return [(status_of(one.findings), [finding.problem for finding in one.findings]) for one in judged]


def test_a_battery_that_dies_at_midnight():
    assert verdicts([FULL, FULL[FULL < 24]]) == [FINE, ("partial", ["short_night"])]


def test_a_week_of_flat_batteries_does_not_become_the_habit():
    assert verdicts([FULL] * 10 + [FULL[FULL < 24]] * 7)[-1] == ("partial", ["short_night"])


def test_a_hole_in_the_night():
    holed = FULL[(FULL < 23) | (FULL > 26)]
    assert verdicts([FULL, holed, FULL])[1] == verdicts([holed])[0] == ("partial", ["gaps"])


def test_blocks_are_a_schedule_and_a_missing_block_is_not():
    missing = BLOCKS[(BLOCKS < 21) | (BLOCKS >= 24)]
    assert verdicts([BLOCKS, BLOCKS, missing]) == [FINE, FINE, ("partial", ["gaps"])]
    assert verdicts([BLOCKS]) == [FINE]


def test_hours_may_follow_the_sunset():
    assert verdicts([np.arange(22 - day / 40, 27 + day / 40, 1 / 6) for day in range(120)]) == [FINE] * 120


def test_a_lone_test_shot_is_no_complete_night():
    assert verdicts([FULL, FULL[:1], FULL[5:]], step=40) == [FINE, ("partial", ["short_night"]), FINE]


def test_one_frame_is_a_whole_night_only_where_that_is_the_habit():
    assert verdicts([FULL[:1]]) == [("partial", ["short_night"])]
    assert verdicts([FULL[:1]] * 3) == [FINE] * 3


def test_a_declared_change_of_schedule_is_no_short_night():
    assert verdicts([FULL, FULL, FULL[:12], FULL[:12]], [{}, {"since": "2024-06-03"}]) == [FINE] * 4


def test_a_quiet_night_on_motion_is_not_short():
    rng = np.random.default_rng(0)
    busy = [rng.uniform(21, 29, 80) for _ in range(4)]
    assert verdicts([*busy, [23.0, 23.1, 23.15]]) == [FINE] * 5


def test_triggers():
    rng = np.random.default_rng(0)
    bursts = np.concatenate([start + 2 * np.arange(15) for start in rng.integers(0, 28800, 30)])
    timed = np.arange(0, 28800, 600) + rng.integers(-1, 2, 48)
    assert rhythm_of(timed).trigger == rhythm_of(np.arange(0, 9000, 10)).trigger == "timed"
    assert rhythm_of(bursts).trigger == "motion"
    mixed = rhythm_of([*bursts, *timed])
    assert (mixed.trigger, mixed.interval) == ("mixed", 600)


@pytest.mark.parametrize("name", ["lamp_off", "burnt_out", "fogged"])
def test_spoiled_from_dusk_or_from_midnight(name):
    found = verdicts([FULL] * 3, fault=lambda night, hour: name if hour >= (99, 24, 0)[night] else None)
    assert found == [FINE, ("partial", [name]), ("unusable", [name])]


def test_a_camera_that_always_starts_before_its_lamp():
    assert verdicts([FULL] * 6, fault=lambda night, hour: "lamp_off" if hour < 23.5 else None) == [FINE] * 6


def test_fog_too_thick_to_show_anything():
    blank = Quality(brightness=200, burnt=0, contrast=4, edge=1, grain=1, texture=0)
    found = verdicts([FULL] * 3, quality=lambda night: blank if night == 2 else SOUND)
    assert found == [FINE, FINE, ("unusable", ["fogged"])]


@pytest.mark.parametrize(("zone", "offset"), [("America/Panama", -5), ("Asia/Tokyo", 9)])
def test_a_camera_on_utc(zone, offset):
    nights = [FULL - offset] * 3
    assert all("clock_wrong" in problems for _, problems in verdicts(nights))
    assert verdicts(nights, [{"timezone": zone, "clock": "UTC"}]) == [FINE] * 3


def test_the_sun_shows_a_clock_that_is_a_few_hours_off():
    denmark = [{"latitude": 56, "longitude": 10, "timezone": "Europe/Copenhagen"}]
    assert verdicts([FULL], denmark) == verdicts([FULL - 3.5]) == [FINE]
    assert verdicts([FULL - 3.5], denmark) == [("complete", ["clock_wrong"])]


def test_a_camera_that_never_pauses():
    assert verdicts([np.arange(12, 36, 0.5)] * 3) == [FINE] * 3


def test_silence_is_judged_by_the_usual_pause():
    nightly = [date(2024, 6, day) for day in range(1, 11)]
    weekends = [date(2024, 6, day) for day in (1, 2, 8, 9, 15, 16, 22, 23)]
    assert not silence(nightly, date(2024, 6, 11))
    assert silence(nightly, date(2024, 6, 12))
    assert not silence(weekends, date(2024, 6, 28))
    assert silence(weekends, date(2024, 6, 30))
