from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mothwatch.pipeline.vision.findings import DetectedFrame, Detections, Track
from mothwatch.pipeline.vision.replacements import pieces
from mothwatch.pipeline.vision.tracking import link

INTERVALS = [1, 2, 10, 60, 600]


@dataclass
class Seen:
    x: float
    y: float
    species: int = 0
    score: float = 0.85
    side: float = 50


def frames_of(scenes, interval, zoom=lambda frame: 1):
    """Each scene lists what the detector saw. Species look unrelated, and boxes and looks jitter."""
    rng, frames = np.random.default_rng(0), []
    for number, scene in enumerate(scenes):
        scale = zoom(number)
        places = np.reshape([(seen.x, seen.y) for seen in scene], (-1, 2)) + rng.normal(
            0, 0.7, (len(scene), 2)
        )
        looks = np.eye(32)[[seen.species for seen in scene]] + rng.normal(0, 0.015, (len(scene), 32))
        halves = np.reshape([seen.side / 2 for seen in scene], (-1, 1))
        detections = Detections(
            boxes=(np.hstack([places - halves, places + halves]) * scale).astype(np.float32),
            scores=np.array([seen.score for seen in scene], np.float32),
            kinds=np.tile(np.float32([1, 0, 0]), (len(scene), 1)),
            sizes=(1.28 * halves[:, 0] * scale).astype(np.float32),
            looks=(looks / np.linalg.norm(looks, axis=1, keepdims=True)).astype(np.float16),
        )
        seconds = None if interval is None else number * interval
        frames.append(DetectedFrame(str(number), seconds, 1000 * scale, 600 * scale, detections))
    return frames


def lengths(scenes, interval, **options):
    return [len(track.frames) for track in link(frames_of(scenes, interval, **options))]


@pytest.mark.parametrize("interval", [*INTERVALS, None])
def test_a_resting_moth_missed_in_a_few_frames_is_one(interval):
    scenes = [[] if frame in (20, 70, 71, 140) else [Seen(300, 300)] for frame in range(180)]
    assert lengths(scenes, interval) == [176]


@pytest.mark.parametrize("interval", INTERVALS)
def test_another_species_on_the_same_spot_is_a_second_moth(interval):
    assert lengths([[Seen(300, 300, species=frame // 10)] for frame in range(20)], interval) == [10, 10]


def test_moths_that_cross_keep_their_tracks():
    scenes = [[Seen(100 + 15 * frame, 300), Seen(700 - 15 * frame, 305, species=1)] for frame in range(41)]
    assert [set(track.rows) for track in link(frames_of(scenes, 2))] == [{0}, {1}]


def test_a_moth_hidden_while_it_is_walked_over_is_one():
    walker = [Seen(100 + 10 * frame, 300, species=1) for frame in range(41)]
    scenes = [[seen] if abs(seen.x - 300) < 35 else [seen, Seen(300, 300)] for seen in walker]
    assert lengths(scenes, 2) == [41, 34]


def test_a_moth_that_another_sits_on_for_ten_minutes_is_one():
    under, beside, on_top = Seen(300, 300), Seen(345, 300, species=1), Seen(315, 300, species=1)
    assert lengths([[under, beside]] * 5 + [[on_top]] * 60 + [[under, beside]] * 5, 10) == [10, 70]
    assert lengths([[under, beside]] * 5 + [[beside]] * 60 + [[under, beside]] * 5, 10) == [5, 70, 5]


def test_a_box_that_comes_and_goes_with_a_larger_moth_is_part_of_it():
    large, head = Seen(300, 300, side=90), Seen(345, 300, species=1, side=30)
    assert lengths([[]] * 3 + [[large, head]] * 10 + [[]] * 3, 10) == [10]
    lands_later = [[]] * 3 + [[large]] * 5 + [[large, head]] * 5
    walks_off = [[]] * 3 + [[large, replace(head, x=345 + 6 * step)] for step in range(10)]
    assert (lengths(lands_later, 10), lengths(walks_off, 10)) == ([10, 5], [10, 10])


def test_a_neighbour_that_changes_a_look_is_no_replacement():
    def cuts(neighbours):
        frames = frames_of([[Seen(300, 300)]] * 6 + [[Seen(300, 300, species=1), *neighbours]] * 6, 10)
        return len(pieces(frames, Track(np.arange(12), np.zeros(12, int)))) - 1

    assert (cuts([]), cuts([Seen(325, 300, species=1)])) == (1, 0)


def test_a_short_flight_is_one_moth():
    assert lengths([[Seen(300, 300)]] * 10 + [[]] + [[Seen(450, 380)]] * 10, 2) == [20]


def test_a_moth_that_lands_blurred_after_a_flight_is_known_by_its_later_frames():
    scenes = [[Seen(300, 300)]] * 10 + [[Seen(450, 380, species=5)]] + [[Seen(450, 380)]] * 20
    frames = frames_of(scenes, 2)
    blurred = frames[10].detections.looks
    blurred[:] = 0.7 * (blurred + frames[9].detections.looks)
    assert [len(track.frames) for track in link(frames)] == [31]


def test_elapsed_time_decides_whether_a_look_alike_elsewhere_is_the_same_moth():
    scenes = [[Seen(300, 300)]] * 5 + [[Seen(600, 400)]] * 5
    assert lengths(scenes, 2) == [10]
    assert lengths(scenes, 600) == [5, 5]


def test_a_spot_left_for_long_gets_a_new_moth():
    assert lengths([[Seen(300, 300)]] * 10 + [[]] * 60 + [[Seen(300, 300)]] * 10, 10) == [10, 10]


def test_a_stain_that_scores_well_now_and_then_is_nothing():
    assert (
        lengths([[Seen(300, 300, score=0.6 if frame % 15 == 0 else 0.25)] for frame in range(300)], 10) == []
    )


@pytest.mark.parametrize(("interval", "tracks"), [(1, []), (2, []), (10, [1]), (600, [1])])
def test_one_frame_of_a_fast_series_is_a_moth_flying_past(interval, tracks):
    assert lengths([[]] * 5 + [[Seen(300, 300)]] + [[]] * 5, interval) == tracks


def test_faint_boxes_carry_a_moth_on():
    assert lengths([[Seen(300, 300, score=0.25 if 20 < frame < 45 else 0.8)] for frame in range(70)], 10) == [
        70
    ]


def test_a_change_of_resolution_changes_nothing():
    assert lengths([[Seen(300, 300)]] * 20, 10, zoom=lambda frame: 1 + 3 * (frame > 9)) == [20]


def test_a_track_is_cut_only_where_its_look_changes_for_good():
    frames = frames_of([[Seen(300, 300)]] * 30, 10)
    (track,) = link(frames)
    other = (0.75 * np.eye(32)[0] + 0.66 * np.eye(32)[1]).astype(np.float16)
    for frame in (frames[5], *frames[20:]):
        frame.detections.looks[0] = other
    assert [len(piece.frames) for piece in pieces(frames, track)] == [20, 10]


anything = st.builds(Seen, st.floats(0, 1000), st.floats(0, 600), st.integers(0, 3), st.floats(0.2, 1))


@given(st.lists(st.lists(anything, max_size=5), max_size=12), st.sampled_from([0, *INTERVALS, None]))
def test_no_box_is_in_two_tracks_and_no_track_is_twice_in_a_frame(scenes, interval):
    frames = frames_of(scenes, interval)
    tracks = [piece for track in link(frames) for piece in pieces(frames, track)]
    boxes = [box for track in tracks for box in zip(track.frames, track.rows, strict=True)]
    assert len(boxes) == len(set(boxes))
    assert all(len(track.frames) and (np.diff(track.frames) > 0).all() for track in tracks)


visit = st.tuples(st.integers(0, 20), st.integers(3, 20))


@given(st.lists(visit, max_size=20), st.sampled_from(INTERVALS))
def test_resting_moths_of_different_species_are_counted_exactly(visits, interval):
    scenes = [
        [
            Seen(80 + 180 * (moth % 5), 80 + 140 * (moth // 5), species=moth)
            for moth, (arrival, stay) in enumerate(visits)
            if arrival <= frame < arrival + stay
        ]
        for frame in range(40)
    ]
    assert sorted(lengths(scenes, interval)) == sorted(stay for _, stay in visits)
