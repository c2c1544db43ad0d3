import json
import shutil

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

import mothwatch
from mothwatch.orchestration import detector_recipes
from mothwatch.pipeline.captures.pictures import decode, encode_jpeg
from mothwatch.pipeline.simulation.drawn_moths import drawn_specimens
from mothwatch.pipeline.simulation.night import NightPlan, SimulatedNight
from mothwatch.pipeline.training import classification
from mothwatch.pipeline.vision.boxes import ious
from mothwatch.storage.models import load_model
from tests.commands import invoke
from tests.training.conftest import draw_dataset

SMALL_BACKBONE = "resnet18.a1_in1k"


def scores_of(model, dataset, *options):
    return json.loads(invoke("evaluate", dataset, "--model", model, "--json", *options).stdout)


@pytest.fixture(scope="module")
def model(photos, tmp_path_factory):
    out = tmp_path_factory.mktemp("models") / "drawn"
    invoke("train", photos, "--out", out, "--epochs", 4)
    return out


def test_a_new_model_names_its_species_and_not_strangers(model, tmp_path):
    scores = scores_of(
        model, draw_dataset(tmp_path / "six", species=6, each=3, seed=1), "--html", tmp_path / "r.html"
    )
    assert scores["top1"] == scores["macro_f1"] == 1
    assert scores["named_to_species"]["count"] >= 8
    assert scores["false_names"] == {"count": 0, "of": 9}
    assert "Confusion matrix" in (tmp_path / "r.html").read_text("utf-8")
    assert "15 photos of 3 classes" in (model / "README.md").read_text("utf-8")
    assert load_model(model).region is None


def test_scores_on_the_training_photos_say_so(model, photos):
    assert "trained on these photos" in scores_of(model, photos)["notes"][0]


def test_a_model_is_never_overwritten(model, photos):
    with pytest.raises(mothwatch.MothwatchError, match="is not empty"):
        invoke("train", photos, "--out", model)


def test_species_are_added_and_the_old_ones_stay(model, tmp_path):
    more = draw_dataset(tmp_path / "more", species=5)
    result = invoke(
        "train", more, "--recipe", "add-species", "--model", model, "--out", tmp_path / "out", "--epochs", 4
    )
    assert result.stdout.count("knows it already") == 3
    scores = scores_of(tmp_path / "out", draw_dataset(tmp_path / "new", species=5, each=2, seed=1))
    assert (scores["photos"], scores["top1"]) == (10, 1)


def test_a_backbone_from_a_folder_travels_with_the_model(photos, unseen_photos, tmp_path):
    for file in ("config.json", "model.safetensors"):
        hf_hub_download(f"timm/{SMALL_BACKBONE}", file, local_dir=tmp_path / "backbone")
    invoke("train", photos, "--backbone", tmp_path / "backbone", "--out", tmp_path / "out", "--epochs", 4)
    shutil.rmtree(tmp_path / "backbone")
    assert load_model(tmp_path / "out").encoder.blueprint().backbone.num_features == 512
    assert scores_of(tmp_path / "out", unseen_photos)["top1"] >= 8 / 9


def test_an_unknown_backbone_is_refused(photos, tmp_path):
    with pytest.raises(mothwatch.MothwatchError, match="neither a folder nor a model"):
        invoke("train", photos, "--backbone", "mothnet", "--out", tmp_path / "out")


def test_adapting_changes_the_backbone_and_names_unseen_photos(photos, unseen_photos, tmp_path, monkeypatch):
    monkeypatch.setattr(classification, "MOST_VIEWS", 3)
    monkeypatch.setattr(classification, "DRAWINGS", 4)
    options = ("--recipe", "adapted-parts", "--backbone", "vit_small_patch14_dinov2.lvd142m", "--epochs", 2)
    invoke("train", photos, *options, "--out", tmp_path / "out")
    assert np.abs(load_model(tmp_path / "out").encoder.blueprint.weights["blocks.0.attn.qkv.up"]).max() > 0
    assert scores_of(tmp_path / "out", unseen_photos)["top1"] >= 8 / 9


def test_a_detector_learns_a_users_boxes(tmp_path, monkeypatch):
    """These users draw their boxes half as large again, which only fine-tuning can know."""
    monkeypatch.setattr(detector_recipes, "SCENES_PER_EPOCH", 160)
    specimens, annotations = drawn_specimens(6, 1), []
    for seed in range(5):
        night = SimulatedNight(NightPlan(frames=1, in_view=12, width=960, height=540, seed=seed), specimens)
        (tmp_path / f"{seed}.jpg").write_bytes(encode_jpeg(night.render(0)))
        for _, (x0, y0, x1, y1) in night.boxes(0):
            bbox = (x0 - (x1 - x0) / 4, y0 - (y1 - y0) / 4, 1.5 * (x1 - x0), 1.5 * (y1 - y0))
            annotations.append({"image_id": seed, "category_id": 1, "bbox": bbox})
    coco = {
        "images": [{"id": seed, "file_name": f"{seed}.jpg"} for seed in range(4)],
        "categories": [{"id": 1, "name": "Moth"}],
        "annotations": [annotation for annotation in annotations if annotation["image_id"] < 4],
    }
    (tmp_path / "boxes.json").write_text(json.dumps(coco))
    invoke("train", tmp_path / "boxes.json", "--out", tmp_path / "out", "--epochs", 1)

    wanted = np.array([annotation["bbox"] for annotation in annotations if annotation["image_id"] == 4])
    wanted[:, 2:] += wanted[:, :2]
    picture = decode((tmp_path / "4.jpg").read_bytes())
    before, after = (
        ious(wanted, load_model(folder).detector.detect(picture).boxes).max(axis=1).mean()
        for folder in (None, tmp_path / "out")
    )
    assert after > before + 0.1
    assert load_model(tmp_path / "out").encoder.fingerprint == load_model().encoder.fingerprint
