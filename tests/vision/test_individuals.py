"""The shipped model on simulated frames."""

import numpy as np
import pytest

from mothwatch.pipeline.captures.pictures import decode, encode_jpeg
from mothwatch.pipeline.simulation.composer import Placement, paste
from mothwatch.pipeline.simulation.drawn_moths import draw_moth, drawn_specimens
from mothwatch.pipeline.simulation.night import NightPlan, SimulatedNight
from mothwatch.pipeline.simulation.sheets import plain_sheet
from mothwatch.pipeline.training.props import drawn, specimens_from
from mothwatch.pipeline.vision import classifier, encoder
from mothwatch.pipeline.vision.boxes import ious
from mothwatch.pipeline.vision.findings import DetectedFrame
from mothwatch.pipeline.vision.individuals import find_individuals
from mothwatch.pipeline.vision.tracking import link
from mothwatch.storage.datasets import read_photos
from mothwatch.storage.models import load_model
from tests.requirements import reference_data


def scene(placements, width=1920):
    sheet = plain_sheet(np.random.default_rng(3), width * 9 // 16, width)
    for placement in placements:
        paste(sheet, placement)
    return encode_jpeg(sheet)


def detected(files, interval=10):
    detector = load_model().detector
    pictures = (decode(data, detector.side) for data in files)
    return [
        DetectedFrame(str(number), number * interval, picture.width, picture.height, detector.detect(picture))
        for number, picture in enumerate(pictures)
    ]


def individuals(files, **options):
    return find_individuals(detected(files), lambda key: files[int(key)], load_model(), **options)


def moths(found):
    return [individual for individual in found if individual.kind == "moth"]


def unseen_specimen(name):
    photos = read_photos(reference_data("eu-moths"), folds=[0])
    return specimens_from([photo for photo in photos if photo.taxon.name == name])[0]


@pytest.fixture(scope="module")
def night():
    simulated = SimulatedNight(NightPlan(frames=60, in_view=6, stay=300, seed=11), drawn_specimens(12, 2))
    return simulated, [encode_jpeg(simulated.render(frame)) for frame in range(60)]


def test_a_night_is_counted_and_invented_moths_get_no_species(night):
    simulated, files = night
    found = moths(individuals(files))
    assert len(found) == pytest.approx(len(simulated.visits), rel=0.1)
    assert {moth.name.rank for moth in found} <= {"order", "family"}
    assert len({moth.id for moth in found}) == len(found)


def test_the_shortcuts_give_the_plain_counts_under_noise_flicker_and_walking(night, monkeypatch):
    _, files = night
    quick = moths(individuals(files))
    monkeypatch.setattr(encoder, "telling_patches", lambda _, across: np.arange(across**2))
    monkeypatch.setattr(classifier, "SETTLED", 2)
    plain = moths(individuals(files))
    assert [moth.id for moth in quick] == [moth.id for moth in plain] != []
    assert not np.array_equal(quick[0].views[0].embedding, plain[0].views[0].embedding)


def test_few_frames_are_read_again_and_stored_views_replace_them(night):
    _, files = night
    frames, asked = detected(files), []
    first = find_individuals(frames, lambda key: asked.append(key) or files[int(key)], load_model())
    assert len(asked) == len(set(asked)) < len(files) / 2
    stored = [view for individual in first for view in individual.views]
    again = find_individuals(frames, lambda key: None, load_model(), stored_views=stored)
    assert [(one.id, one.kind, one.name) for one in again] == [(one.id, one.kind, one.name) for one in first]


def test_other_frames_serve_where_the_best_have_vanished(night):
    _, files = night
    found = find_individuals(
        detected(files), lambda key: None if int(key) % 2 else files[int(key)], load_model()
    )
    assert all(one.views for one in found if len(one.track.frames) > 3)
    assert {int(view.key) % 2 for one in found for view in one.views} == {0}


@pytest.mark.parametrize("share", [0.02, 0.06, 0.33])
def test_moths_are_found_from_a_fiftieth_to_a_third_of_the_width(share):
    placement = Placement(unseen_specimen("Biston strataria"), 1900, 1000, share * 3840, 30)
    (moth,) = moths(individuals([scene([placement], 3840)]))
    assert ious(np.array([moth.views[0].box]), np.array([placement.box])) > 0.6


def test_a_pale_moth_touching_another_is_found():
    pale, dark = unseen_specimen("Spilosoma lubricipeda"), unseen_specimen("Noctua pronuba")
    assert (
        len(moths(individuals([scene([Placement(pale, 900, 500, 120), Placement(dark, 975, 510, 130)])])))
        == 2
    )


def test_touching_moths_of_one_species_are_counted_apart():
    specimen = unseen_specimen("Noctua pronuba")
    row = [Placement(specimen, 800 + 72 * place, 500 + 15 * (place % 2), 120) for place in range(3)]
    assert len(moths(individuals([scene(row)]))) == 3


def test_three_hundred_moths_on_one_frame_are_all_boxed():
    rng = np.random.default_rng(0)
    specimens = [draw_moth(species, rng) for species in range(5)]
    grid = [
        Placement(specimens[i % 5], 60 + 75 * (i % 25), 50 + 88 * (i // 25), 55, i * 37) for i in range(300)
    ]
    assert np.sum(detected([scene(grid)])[0].detections.scores > 0.4) == pytest.approx(300, abs=3)


@pytest.mark.parametrize("kind", ["other_insect", "fixture"])
def test_what_is_no_moth_is_set_apart(kind):
    things = drawn(kind, 18, seed=99)
    grid = [
        Placement(thing, 200 + 300 * (i % 6), 200 + 330 * (i // 6), 90, i * 50)
        for i, thing in enumerate(things)
    ]
    kinds = [individual.kind for individual in individuals([scene(grid)])]
    assert "moth" not in kinds
    assert kinds.count(kind) >= 14


def test_a_similar_species_on_the_same_spot_is_a_second_moth():
    first, second = (
        scene([Placement(unseen_specimen(name), 900, 500, 170)])
        for name in ("Noctua pronuba", "Agrotis exclamationis")
    )
    assert [len(moth.track.frames) for moth in moths(individuals([first] * 6 + [second] * 6))] == [6, 6]


def test_on_snapshots_a_newcomer_is_not_taken_for_the_moth_that_has_left():
    pronuba, other = map(unseen_specimen, ("Noctua pronuba", "Agrotis exclamationis"))
    poses = [(pronuba, 900, 0), (pronuba, 1000, 40), (other, 1100, 40)]
    files = [scene([Placement(moth, x, 500, 170, degrees)]) for moth, x, degrees in poses]
    frames = detected(files, 600)
    # The detector cannot tell such pairs apart now and then.
    frames[2].detections.looks[:] = frames[1].detections.looks[0]
    assert len(link(frames)) == 1
    found = find_individuals(frames, lambda key: files[int(key)], load_model())
    assert [len(moth.track.frames) for moth in moths(found)] == [2, 1]


def test_a_moth_that_turns_on_the_spot_is_one_and_is_named():
    specimen = unseen_specimen("Arctia caja")
    files = [scene([Placement(specimen, 900, 500, 200, degrees)]) for degrees in (0, 70, 200)]
    (moth,) = moths(individuals([file for file in files for _ in range(4)]))
    assert moth.name.taxon == "Arctia caja"
    assert moth.views[0].parts
