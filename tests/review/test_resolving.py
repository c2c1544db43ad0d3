import numpy as np

from mothwatch.pipeline.review.actions import OTHER_INSECT, Verdict
from mothwatch.pipeline.review.resolving import MachineTrack, Standing, Tracks, anchors_of, resolve
from tests.review.conftest import JUNE, UNNAMED

MOTH, WING = (100, 100, 200, 160), (100, 100, 145, 160)


def one_frame(*boxes):
    tracks = [MachineTrack(str(box), "moth", UNNAMED, "order") for box in boxes]
    owners = np.arange(len(boxes))
    return Tracks("", ["a.jpg"], ["d"], [None], tracks, 0 * owners, np.float32(boxes), owners, 0 * owners)


def test_a_verdict_on_a_box_that_a_later_detector_drops_does_not_pass_to_its_neighbour():
    anchors = anchors_of(one_frame(MOTH, WING), np.array([1]))
    said = {"individual": "m", "track": "m", "reviewer": "Curator", "name": OTHER_INSECT}
    standing = [Standing(1, "name", Verdict(station="a", night=JUNE, anchors=anchors, **said))]

    def named(*boxes):
        return [bool(insect.named) for insect in resolve(one_frame(*boxes), standing)]

    assert named(MOTH, WING) == [False, True]
    assert named((102, 99, 198, 161)) == [False]
    assert named(MOTH, (95, 115, 130, 170)) == [False, True]
