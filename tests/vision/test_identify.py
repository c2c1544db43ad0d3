import io
import json
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image

import mothwatch
from mothwatch.pipeline.captures.pictures import encode_jpeg
from mothwatch.pipeline.simulation.drawn_moths import drawn_specimens
from mothwatch.pipeline.simulation.night import NightPlan, SimulatedNight
from mothwatch.pipeline.vision.boxes import ious
from mothwatch.storage.models import SHIPPED, load_model
from tests.commands import invoke
from tests.requirements import reference_data


@pytest.fixture(scope="module")
def night():
    return SimulatedNight(NightPlan(frames=1, in_view=4, seed=1), drawn_specimens(6, 1))


def finds_all(boxes, night):
    truth = np.array([box for _, box in night.boxes(0)])
    return len(truth) > 0 and (ious(truth, np.array(boxes)).max(axis=1) > 0.6).all()


def test_a_bad_file_is_named_and_the_others_are_identified_and_drawn(night, tmp_path):
    (tmp_path / "frame.jpg").write_bytes(encode_jpeg(night.render(0)))
    (tmp_path / "empty.jpg").touch()
    result = invoke(
        "identify", tmp_path / "empty.jpg", tmp_path / "frame.jpg", "--json", "--draw", tmp_path / "out"
    )
    (picture,) = json.loads(result.stdout)
    assert finds_all([found["box"] for found in picture["findings"] if found["kind"] == "moth"], night)
    assert (result.exit_code, "empty.jpg: the file is empty" in result.stderr) == (1, True)
    assert Image.open(tmp_path / "out" / "frame_overlay.jpg").size == (1280, 720)


def test_boxes_are_those_of_the_upright_picture(night, tmp_path):
    exif, buffer = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(night.render(0))).save(buffer, "JPEG", exif=exif)
    (tmp_path / "turned.jpg").write_bytes(buffer.getvalue())
    found = mothwatch.identify(tmp_path / "turned.jpg")
    assert (found.width, found.height) == (1280, 720)
    assert finds_all([finding.box for finding in found.findings], night)


def test_a_portrait_is_one_named_moth_with_parts_but_not_abroad():
    rows = reference_data("eu-moths/index.csv").read_text().splitlines()
    photo = reference_data("eu-moths") / next(
        row.split(",")[0] for row in rows if ",deilephila_elpenor,0," in row
    )
    (moth,) = mothwatch.identify(photo).findings
    assert moth.name.candidates[0].taxon == "Deilephila elpenor"
    assert moth.name.taxon.startswith("Deilephila")
    assert len(moth.parts) >= 2
    (abroad,) = mothwatch.identify(photo, locality=mothwatch.Locality(9.2, -79.8)).findings
    assert abroad.name.taxon == "Lepidoptera"


def test_a_moth_on_bark_is_named_and_an_empty_sheet_has_none():
    (moth,) = mothwatch.identify(reference_data("eu-moths/images/arctia_caja/02.jpg")).findings
    assert moth.name.taxon == "Arctia caja"
    abroad = mothwatch.identify(
        reference_data("eu-moths/images/arctia_caja/02.jpg"), locality=mothwatch.Locality(9, -80)
    )
    assert [(one.box, one.name.taxon) for one in abroad.findings] == [(moth.box, "Lepidoptera")]
    empty = mothwatch.identify(reference_data("backgrounds/empty-sheet.jpg"))
    assert not any(finding.name for finding in empty.findings)


@pytest.mark.parametrize("size", [(1, 1), (2000, 3), (40, 40)])
@pytest.mark.parametrize("portrait", [None, True])
def test_a_blank_picture_of_any_shape_gets_no_name(size, portrait, tmp_path):
    Image.new("RGB", size, "white").save(tmp_path / "blank.png")
    findings = mothwatch.identify(tmp_path / "blank.png", portrait=portrait).findings
    assert all(finding.name is None or finding.name.taxon == "Lepidoptera" for finding in findings)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("head.safetensors", "x", "head.safetensors is missing or damaged"),
        ("model.json", '{"format": 99}', "newer Mothwatch"),
        ("model.json", "{", "model.json"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(file, content, message, tmp_path):
    shutil.copytree(SHIPPED, tmp_path / "model")
    (tmp_path / "model" / file).write_text(content)
    with pytest.raises(mothwatch.MothwatchError, match=message):
        load_model(tmp_path / "model")
