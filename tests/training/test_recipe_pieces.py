import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from mothwatch.pipeline.simulation.composer import Placement, paste
from mothwatch.pipeline.simulation.drawn_moths import drawn_specimens
from mothwatch.pipeline.training.classification import Course
from mothwatch.pipeline.training.ensemble import doubling_cosines, ensemble_splits
from mothwatch.pipeline.training.inception_parts import METHOD, sparse_selector
from mothwatch.pipeline.training.photos import Photo, tidy
from mothwatch.pipeline.vision.appearance import size_and_look
from mothwatch.pipeline.vision.boxes import centres
from mothwatch.pipeline.vision.layers import Layers
from mothwatch.pipeline.vision.saliency import part_boxes, turned_back
from mothwatch.pipeline.vision.sameness import NEUTRAL_LIKENESS
from mothwatch.pipeline.vision.taxonomy import Taxon
from mothwatch.storage.datasets import read_photos
from mothwatch.storage.models import read_manifest

GREY = np.full((300, 300, 3), 128, np.uint8)


def test_the_rates_are_the_published_ones():
    assert [METHOD.pace(epoch, 60) for epoch in (0, 19, 20, 39, 40)] == pytest.approx([1, 1, 0.1, 0.1, 0.01])
    rates = np.array([doubling_cosines(15, step, 150) for step in range(150)])
    assert np.flatnonzero(rates > 0.99999).tolist() == [0, 10, 30, 70]
    assert rates[-1] < 0.001


@given(st.lists(st.integers(3, 20), min_size=2, max_size=5), st.integers(0, 9))
def test_every_member_sees_every_class_and_none_of_the_held_out_third(counts, seed):
    taxa = [Taxon(label=str(label), name=str(label)) for label in range(len(counts))]
    photos = [
        Photo("", taxon, bytes) for taxon, count in zip(taxa, counts, strict=True) for _ in range(count)
    ]
    course = Course(photos, None, None, seed=seed)
    split, members = ensemble_splits(course)
    assert np.bincount(course.labels[split.held_out]).tolist() == [round(count / 3) for count in counts]
    assert sorted(np.concatenate([member.held_out for member in members])) == sorted(split.fitted)
    for member in members:
        assert len(set(course.labels[member.fitted])) == len(counts)
        assert not set(member.fitted) & {*member.held_out, *split.held_out}


def test_a_wished_floor_applies_only_where_it_leaves_enough(photos):
    uneven = read_photos(photos)[1:]
    assert len(tidy(uneven, 3, 400, wished_least=5).photos) == 10
    assert len(tidy(uneven[:-1], 3, 400, wished_least=5).photos) == 13


def test_an_ensemble_averages_probabilities():
    rng = np.random.default_rng(0)
    whole, features = rng.normal(size=(5, 4, 6)), rng.normal(size=(2, 5, 3))
    layers = Layers(whole, np.empty(0), np.array([7.0]))
    likeness, _ = layers.branch_likeness(features.reshape(2, 15), np.empty((2, 0)))
    each = [softmax(features[:, n] @ whole[n, :3] + whole[n, 3], axis=1) for n in range(5)]
    assert softmax(7 * likeness, axis=1) == pytest.approx(np.mean(each, axis=0), abs=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_selector_uses_the_features_that_tell_classes_apart(classes):
    labels = np.arange(60) % classes
    features = np.random.default_rng(0).normal(size=(60, 40)) + 6 * np.eye(40)[labels]
    selector = sparse_selector(features, labels)
    assert ((features @ selector[:-1] + selector[-1]).argmax(axis=1) == labels).all()
    assert np.abs(selector[:classes]).sum() > 3 * np.abs(selector[classes:-1]).sum()


@pytest.mark.parametrize("turns", range(4))
def test_parts_lie_on_the_salient_spots_however_the_crop_was_turned(turns):
    spots, saliency = [(45, 60), (90, 240), (210, 75), (255, 195)], np.zeros((300, 300), np.float32)
    for x, y in spots:
        saliency[y - 15 : y + 15, x - 15 : x + 15] = 1
    boxes = turned_back(part_boxes(np.rot90(saliency, turns).copy(), GREY, 4), turns)
    assert np.array(sorted(map(tuple, 300 * centres(boxes)))) == pytest.approx(np.array(spots), abs=6)


def test_a_blank_crop_is_one_part():
    assert part_boxes(np.zeros((300, 300), np.float32), GREY, 4).tolist() == [[0, 0, 1, 1]]


def test_a_moths_size_and_look_survive_a_turn_and_tell_it_from_others():
    def seen(specimen, degrees, sheet):
        pixels, moth = np.full((300, 300, 3), 220, np.uint8), Placement(specimen, 150, 150, 80, degrees)
        paste(pixels, moth)
        size, look = size_and_look((pixels * sheet).astype(np.uint8), np.array(moth.box))
        assert size == pytest.approx(moth.size, rel=0.15)
        return look

    specimens = drawn_specimens(6, 1)
    first, second = (np.array([seen(own, *pose) for own in specimens]) for pose in ((0, 1), (50, 0.85)))
    likeness = first @ second.T
    assert likeness.diagonal().min() > 0.93
    assert np.median(likeness[~np.eye(6, dtype=bool)]) < NEUTRAL_LIKENESS


def test_a_model_without_a_published_network_keeps_the_first_format():
    manifest = read_manifest().changed(name="other")
    assert manifest.format == 1
    assert '"design"' not in manifest.model_dump_json()
