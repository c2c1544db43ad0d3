import cv2
import numpy as np
import pytest

from mothwatch.pipeline.captures.framing import has_moved
from mothwatch.pipeline.captures.pictures import decode
from mothwatch.pipeline.captures.quality import measure
from tests.orchestration.scenes import THREE_MOTHS, scene
from tests.requirements import reference_data

SPOILED = {
    "lamp_off": lambda pixels: pixels // 12,
    "burnt_out": lambda pixels: cv2.convertScaleAbs(pixels, alpha=4),
    "fogged": lambda pixels: cv2.GaussianBlur(pixels // 2 + 100, (0, 0), pixels.shape[1] / 150),
}


def fault(pixels):
    return measure(pixels)[0].fault


def real(station):
    return decode(min(reference_data(f"stations/{station}").iterdir()).read_bytes(), 960).pixels


@pytest.mark.parametrize("name", SPOILED)
def test_spoiled_frames(name):
    assert fault(SPOILED[name](scene(THREE_MOTHS))) == name


def test_sound_frames_empty_dim_or_tiny():
    full = scene(THREE_MOTHS)
    assert [fault(pixels) for pixels in (full, scene([]), full // 3, full[:1, :1], full[:2])] == [None] * 5


@pytest.mark.parametrize(
    "station", ["ammod", "cyprus", "hubbard", "mcc-september", "panama", "vermont", "vermont-2"]
)
def test_real_stations_are_sound_until_spoiled(station):
    pixels = real(station)
    assert fault(pixels) is None
    assert all(fault(spoil(pixels)) for spoil in SPOILED.values())


def test_real_unusable_frames():
    assert (fault(real("mothbox-overexposed")), fault(real("dslr"))) == ("burnt_out", "no_sheet")


def test_a_shifted_picture_is_a_moved_camera_and_other_moths_are_not():
    first, second = (
        decode(path.read_bytes(), 960).pixels
        for path in sorted(reference_data("stations/cyprus").iterdir())[:2]
    )
    before, after, shifted = (measure(p)[1] for p in (first, second, np.roll(second, 70, axis=1)))
    assert not has_moved(before, after)
    assert has_moved(before, shifted)


def test_one_moth_in_another_place_is_no_moved_camera():
    assert not has_moved(*(measure(scene([(0, x, 270, 0)]))[1] for x in (300, 380)))
