import numpy as np

from mothwatch.pipeline.captures.fixtures import Sitter, resting_box, stayed_put
from mothwatch.pipeline.captures.pictures import encode_jpeg
from mothwatch.pipeline.population.abundance import Abundance, Moth, count
from tests.orchestration.scenes import scene


def sitter(name, specimen=0, x=300, degrees=0, first=0.0, last=1.0):
    box = (x - 40, 230, x + 40, 310)
    pixels = scene([(specimen, x, 270, degrees)], frame=ord(name))
    return Sitter(name, box, first, last, lambda: encode_jpeg(pixels[225:315, x - 45 : x + 45]))


def test_a_dead_moth_counts_on_the_night_it_came_and_never_again():
    came, lay = sitter("a", first=0.5), sitter("b")
    assert stayed_put([came], [], [[lay], [lay]]) == set()
    assert stayed_put([lay], [[came]], []) == {"b"}


def test_a_screw_is_hardware_from_the_first_night():
    assert stayed_put([sitter("a")], [], [[sitter("b")], [sitter("c")]]) == {"a"}


def test_a_screw_that_the_detector_loses_for_a_while():
    pieces = [sitter("a", last=0.3), sitter("b", first=0.6)]
    assert stayed_put(pieces, [[sitter("c")], []], []) == {"a", "b"}


def test_other_moths_on_a_favourite_spot_are_kept():
    last_night = [[sitter("a")]]
    for moth in (
        sitter("b", specimen=4),
        sitter("b", degrees=40),
        sitter("b", first=0.4),
        sitter("b", x=500),
    ):
        assert stayed_put([moth], last_night, []) == set()
    assert stayed_put([sitter("b")], [[sitter("a", last=0.5)]], []) == set()


def test_a_walker_has_no_resting_box():
    boxes = np.tile(np.float32([0, 0, 10, 10]), (10, 1))
    assert resting_box(boxes) == (0, 0, 10, 10)
    assert resting_box(boxes + 2 * np.arange(10)[:, None]) is None


def test_individuals_and_peak():
    tracks = [("A b", [0, 1]), ("A b", [1, 2]), ("A b", [5]), ("C d", [1])]
    moths = [Moth(str(at), taxon, "species", np.array(frames)) for at, (taxon, frames) in enumerate(tracks)]
    assert count(moths) == [Abundance("A b", "species", 3, 2), Abundance("C d", "species", 1, 1)]
