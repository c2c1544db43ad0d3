"""The published recipes, trained briefly on small backbones."""

import json
import shutil
from datetime import datetime

import duckdb
import numpy as np
import pytest

import mothwatch
from mothwatch.orchestration import detector_recipes
from mothwatch.pipeline.captures.pictures import decode, encode_jpeg
from mothwatch.pipeline.simulation.drawn_moths import drawn_specimens
from mothwatch.pipeline.simulation.night import NightPlan, SimulatedNight
from mothwatch.pipeline.training import classification, layer_heads
from mothwatch.pipeline.vision import backbones
from mothwatch.pipeline.vision.boxes import ious
from mothwatch.pipeline.vision.manifest import SsdSettings
from mothwatch.pipeline.vision.ssd_network import SsdNetwork
from mothwatch.storage.models import load_model
from mothwatch.storage.simulated_stations import write_night
from tests.commands import invoke
from tests.training.conftest import draw_dataset
from tests.training.test_train import SMALL_BACKBONE, scores_of

TINY_BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"


@pytest.fixture(scope="module", autouse=True)
def few_trials():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(classification, "INVENTED_STRANGERS", 8)
        patch.setattr(layer_heads, "MOST_VIEWS", 4)
        yield


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipes")
    photos = draw_dataset(folder / "photos", each=8)

    def train(name, *options):
        if not (folder / name).exists():
            invoke("train", photos, "--out", folder / name, "--epochs", 3, *options)
        return folder / name

    return train


@pytest.fixture(scope="module")
def with_parts(trained):
    return trained("parts", "--recipe", "inception-parts", "--backbone", TINY_BACKBONE)


@pytest.fixture(scope="module")
def ensemble(trained):
    return trained("ensemble", "--recipe", "efficientnet-ensemble", "--backbone", TINY_BACKBONE)


@pytest.fixture(scope="module")
def ssd(trained, with_parts):
    return trained("ssd", "--recipe", "ssd300", "--backbone", SMALL_BACKBONE, "--model", with_parts)


def test_inception_parts_trains_two_networks_that_each_name_unseen_photos(with_parts, unseen_photos):
    scores = scores_of(with_parts, unseen_photos, "--one-look")
    assert min(scores["top1"], scores["top1_without_parts"], scores["top1_parts_alone"]) >= 7 / 9
    assert scores["named_to_species"]["count"] >= 5
    weights = load_model(with_parts).encoder.blueprint.weights
    assert not np.array_equal(weights["0.conv_stem.weight"], weights["1.conv_stem.weight"])
    assert 0 < np.mean(weights["selector"] != 0) < 0.1
    curves = (with_parts / "curves.html").read_text("utf-8")
    assert "Training on parts" in curves and "Top-1 on held-out photos" in curves


@pytest.mark.parametrize("options", [(), ("--no-parts",)])
def test_the_last_layer_alone_learns(trained, unseen_photos, options):
    recipe = ("--recipe", "inception-parts", "--last-layer", "--backbone", TINY_BACKBONE)
    model = trained(f"last{len(options)}", *recipe, *options)
    scores = scores_of(model, unseen_photos)
    assert scores["top1"] >= 7 / 9
    assert (scores["top1_parts_alone"] is None) == bool(options)
    assert set(load_model(model).encoder.blueprint.weights) <= {"selector"}


def test_the_ensemble_learns_and_reports_its_members(ensemble, unseen_photos):
    scores = scores_of(ensemble, unseen_photos)
    assert scores["top1"] >= 7 / 9
    assert len(scores["top1_members"]) == 5
    card = (ensemble / "README.md").read_text("utf-8")
    assert "held-out third, 9 photos" in card and "floor of 30 photos a class would leave too little" in card


def test_trained_layers_refuse_more_classes_and_name_a_way_that_works(ensemble, photos, tmp_path):
    more, quick = draw_dataset(tmp_path / "more", species=4, each=3), ("--epochs", 3)
    with pytest.raises(mothwatch.MothwatchError, match="--recipe parts"):
        invoke("train", more, "--recipe", "add-species", "--model", ensemble, "--out", tmp_path / "four")
    invoke("train", photos, "--model", ensemble, "--out", tmp_path / "means", *quick)
    invoke(
        "train",
        more,
        "--recipe",
        "add-species",
        "--model",
        tmp_path / "means",
        "--out",
        tmp_path / "four",
        *quick,
    )
    assert scores_of(tmp_path / "four", draw_dataset(tmp_path / "new", 4, 2, seed=1))["top1"] >= 6 / 8


def test_a_backbone_that_cannot_be_downloaded_names_the_way_out(photos, tmp_path, monkeypatch):
    def offline(*arguments, **options):
        raise OSError("no connection")

    monkeypatch.setattr(backbones.timm, "create_model", offline)
    with pytest.raises(mothwatch.MothwatchError, match=r"(?s)efficientnet_b6.*--backbone efficientnet_b0"):
        invoke("train", photos, "--recipe", "efficientnet-ensemble", "--out", tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_ssd300_finds_unseen_moths(ssd):
    plan = NightPlan(frames=1, in_view=8, lengths=(0.07, 0.12))
    night = SimulatedNight(plan, drawn_specimens(6, 1, seed=2))
    found = load_model(ssd).detector.detect(decode(encode_jpeg(night.render(0))))
    truth = np.array([box for _, box in night.boxes(0)])
    assert np.mean(ious(truth, found.boxes[: len(truth) + 2]).max(axis=1) >= 0.5) >= 0.5


def test_ssd300_and_saliency_parts_run_a_night(ssd, tmp_path, monkeypatch):
    plan = NightPlan(frames=4, in_view=5, stay=36_000, rest=36_000, lengths=(0.09, 0.13), seed=1)
    night = SimulatedNight(plan, drawn_specimens(3, 2, seed=1))
    write_night(night, tmp_path / "frames" / "garden", datetime(2024, 7, 1, 23))
    monkeypatch.setenv("MOTHWATCH_HOME", str(tmp_path / "home"))
    invoke("run", tmp_path / "frames", "--model", ssd)
    with duckdb.connect(tmp_path / "home" / "mothwatch.duckdb", read_only=True) as connection:
        [(counted,)] = connection.sql("SELECT sum(individuals) FROM abundance").fetchall()
    assert abs(counted - len(night.visits)) <= 2
    moths = mothwatch.identify(next((tmp_path / "frames" / "garden").iterdir()), ssd).findings
    assert {len(moth.parts) for moth in moths} <= {2, 3, 4}
    visits, boxes = zip(*night.boxes(0), strict=True)
    nearest = ious(np.array(boxes), np.array([moth.box for moth in moths])).argmax(axis=1)
    names = [moths[row].name.candidates[0].taxon for row in nearest]
    assert np.mean([name == visit.specimen.label for name, visit in zip(names, visits, strict=True)]) >= 0.5


def test_ssd300_takes_a_users_boxes_and_a_frame_without_moths(tmp_path, monkeypatch):
    monkeypatch.setattr(detector_recipes, "LEAST_SSD_SCENES_PER_EPOCH", 25)
    night = SimulatedNight(NightPlan(frames=1), drawn_specimens(3, 1))
    (tmp_path / "0.jpg").write_bytes(encode_jpeg(night.render(0)))
    shutil.copy(tmp_path / "0.jpg", tmp_path / "1.jpg")
    rows = [f"0.jpg,{x0},{y0},{x1},{y1},moth" for _, (x0, y0, x1, y1) in night.boxes(0)]
    rows = ["frame,x0,y0,x1,y1,kind", *rows, "1.jpg,0,0,1280,720,ignore"]
    (tmp_path / "boxes.csv").write_text("\n".join(rows))
    options = ("--recipe", "ssd300", "--backbone", TINY_BACKBONE, "--epochs", 1)
    assert (
        "2 boxed frames"
        in invoke("train", tmp_path / "boxes.csv", *options, "--out", tmp_path / "out").stdout
    )
    assert json.loads((tmp_path / "out" / "model.json").read_bytes())["format"] == 2
    with pytest.raises(mothwatch.MothwatchError, match="--recipe ssd300"):
        invoke("train", tmp_path / "boxes.csv", "--model", tmp_path / "out", "--out", tmp_path / "again")


def test_the_default_ssd300_has_the_published_anchors_and_starts_from_vgg16():
    network = SsdNetwork(SsdSettings(design="ssd300"), {})
    assert network.anchors.shape == (8732, 4)
    first = backbones.pretrained_backbone("vgg16.tv_in1k").features[0].weight
    assert network.ssd.backbone.features[0].weight.equal(first)
